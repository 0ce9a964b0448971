import { dirname, join } from 'node:path';
import { checkSetup } from '../../agent/check-setup.js';
import { createAgent } from '../../agent/create-agent.js';
import { attemptCase } from '../../eval/attempt.js';
import { type Comparison, compare } from '../../eval/baseline.js';
import { readText } from '../../eval/document.js';
import { createJudge } from '../../eval/judge.js';
import { preflight } from '../../eval/preflight.js';
import { type PlacedCase, readCases } from '../../eval/read-cases.js';
import { buildReport, type Report } from '../../eval/report.js';
import { runAll } from '../../eval/run-all.js';
import { silent } from '../../eval/sub-agents.js';
import { loadAgent } from '../agent-file.js';
import { baselineFor, checkSave, saveBaseline } from '../baseline-file.js';
import { usage } from '../failure.js';
import { fromOrigin, type ModelFlags, type PlaceFlags, workingFolder } from '../flags.js';
import { modelOptions } from '../model.js';
import { print, printJson, reserveStdout } from '../output.js';
import { nearby, programWords, quote, withoutSecrets } from '../shell.js';
import { catchInterrupts } from '../signals.js';
import { findHome, openPlace } from '../store.js';
import { evalProgress } from '../view/eval-progress.js';
import { evalLines } from '../view/eval-report.js';
import { chooseLook, joined } from '../view/look.js';

export interface EvalFlags extends PlaceFlags, ModelFlags {
  repeat?: number;
  concurrency?: number;
  only?: string[];
  baseline?: string;
  save?: string;
  judge?: string;
  liveReads?: boolean;
  notify?: boolean;
  json?: boolean;
}

const EXIT_CODES = { passed: 0, incomplete: 1, failed: 3, interrupted: 130 };
export type EvalResult = keyof typeof EXIT_CODES;

export async function evalCommand(file: string, flags: EvalFlags): Promise<number> {
  if (flags.agent === undefined) throw usage('eval needs --agent, a module whose default export is the agent to test.');
  const { repeat = 3 } = flags;
  const all = readCases(await readText(fromOrigin(file), file), file, dirname(fromOrigin(file)));
  const cases = chosen(all, flags.only);
  const baseline = flags.baseline === undefined ? undefined : await baselineFor(cases, flags.baseline);
  if (flags.save !== undefined) {
    if (flags.only) throw usage('--save needs all the cases, so it cannot go with --only.');
    await checkSave(flags.save);
  }

  reserveStdout();
  process.chdir(workingFolder(flags));
  const own = await loadAgent(flags.agent);
  const tested = (flags.notify ? own : silent(own)).with(modelOptions(flags, own));
  await preflight(tested, cases);
  const judging = flags.judge ? createAgent(modelOptions({ model: flags.judge, baseUrl: flags.baseUrl })) : tested;
  // A judge that cannot be reached is found before the agent's runs are paid for.
  await checkSetup(judging);
  const judge = createJudge(judging.options);
  // Neither the agent's own store nor HALTWISE_STORE is used, since either may be production's.
  const store = flags.store ?? nearby(join(findHome(flags), 'evals.db'));
  const place = await openPlace({ ...flags, store }, own, 'create');
  const agent = tested.with({ store: place.store });

  const { signal } = catchInterrupts();
  const progress = evalProgress(process.stderr, cases.length * repeat);
  const attempts = await runAll({
    cases,
    repeat,
    // The embedded model writes one reply at a time.
    concurrency: flags.concurrency ?? (agent.options.model === undefined ? 1 : 4),
    signal,
    attempt: (one) => attemptCase(agent, { liveReads: flags.liveReads, ...one }, signal, judge),
    onAttempt: (one, attempt) => progress.add(one.name, attempt),
  }).finally(() => {
    progress.end();
    return place.store.close();
  });

  const report = buildReport(agent.name, cases, attempts, repeat);
  const comparison =
    baseline &&
    compare(
      baseline,
      report,
      all.map(({ name }) => name),
    );
  const result = signal.aborted && report.runs < report.planned ? 'interrupted' : decideResult(report, comparison);
  const show = (runId: string): string =>
    [...programWords(), 'show', runId, '--store', withoutSecrets(store)].map(quote).join(' ');
  if (flags.json) await printJson({ result, ...report, comparison, store: withoutSecrets(store) });
  else await print(joined(evalLines(chooseLook(process.stdout), { report, comparison, result, show })));
  if (flags.save !== undefined) await saveBaseline(flags.save, report, comparison);
  return EXIT_CODES[result];
}

/** A failure that was measured counts even if other runs were lost. */
function decideResult({ runs, solved, planned }: Report, comparison: Comparison | undefined): EvalResult {
  if (comparison ? comparison.regressions.length > 0 : solved < runs) return 'failed';
  return runs < planned ? 'incomplete' : 'passed';
}

function chosen(cases: PlacedCase[], only: string[] | undefined): PlacedCase[] {
  const unknown = only?.find((name) => !cases.some((one) => one.name === name));
  if (unknown === undefined) return cases.filter(({ name }) => only?.includes(name) ?? true);
  const names = cases.slice(0, 20).map(({ name }) => JSON.stringify(name));
  throw usage(`--only: there is no case ${JSON.stringify(unknown)}. The file begins with ${names.join(', ')}.`);
}
