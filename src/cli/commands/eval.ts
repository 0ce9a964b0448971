import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf } from '../../core/base/errors.js';
import { attemptCase } from '../../eval/attempt.js';
import { type Baseline, baselineText, readBaseline } from '../../eval/baseline.js';
import { type Comparison, compare } from '../../eval/compare.js';
import { readText } from '../../eval/document.js';
import { preflight } from '../../eval/preflight.js';
import { type PlacedCase, readCases } from '../../eval/read-cases.js';
import { type Report, reportOf } from '../../eval/report.js';
import { runAll } from '../../eval/run-all.js';
import { silent } from '../../eval/silent.js';
import { loadAgent } from '../agent-file.js';
import { usage } from '../failure.js';
import { fromOrigin, type ModelFlags, type PlaceFlags, wholeNumber, workingFolder } from '../flags.js';
import { modelOptions } from '../model.js';
import { print, printJson, reserveStdout } from '../output.js';
import { nearby, programWords, quote, withoutSecrets } from '../shell.js';
import { catchInterrupts } from '../signals.js';
import { homeOf, openPlace } from '../store.js';
import { evalProgress } from '../view/eval-progress.js';
import { evalLines } from '../view/eval-report.js';
import { joined, lookOf } from '../view/look.js';
import { safe } from '../view/safe.js';

export interface EvalFlags extends PlaceFlags, ModelFlags {
  repeat?: string;
  concurrency?: string;
  only?: string[];
  baseline?: string;
  save?: string;
  notify?: boolean;
  json?: boolean;
}

const EXIT_CODES = { passed: 0, incomplete: 1, failed: 3, interrupted: 130 };
export type EvalResult = keyof typeof EXIT_CODES;

export async function evalCommand(file: string, flags: EvalFlags): Promise<number> {
  if (flags.agent === undefined) throw usage('eval needs --agent, a module whose default export is the agent to test.');
  const repeat = wholeNumber('--repeat', flags.repeat) ?? 3;
  const atOnce = wholeNumber('--concurrency', flags.concurrency);
  const all = readCases(await readText(fromOrigin(file), file), file, dirname(fromOrigin(file)));
  const cases = chosen(all, flags.only);
  const baseline = flags.baseline === undefined ? undefined : await baselineFor(cases, flags.baseline);
  if (flags.save !== undefined) await checkSave(flags.save, flags);

  reserveStdout();
  process.chdir(workingFolder(flags));
  const own = await loadAgent(flags.agent);
  const tested = (flags.notify ? own : silent(own)).with(modelOptions(flags, own));
  await preflight(tested, cases);
  // Neither the agent's own store nor HALTWISE_STORE is used, since either may be production's.
  const store = flags.store ?? nearby(join(homeOf(flags), 'evals.db'));
  const place = await openPlace({ ...flags, store }, own, 'create');
  const agent = tested.with({ store: place.store });

  const { signal } = catchInterrupts();
  const progress = evalProgress(process.stderr, cases.length * repeat);
  const attempts = await runAll({
    cases,
    repeat,
    // The embedded model writes one reply at a time.
    concurrency: atOnce ?? (agent.options.model === undefined ? 1 : 4),
    signal,
    attempt: (one) => attemptCase(agent, one, signal),
    onAttempt: (one, attempt) => progress.add(one.name, attempt),
  }).finally(() => {
    progress.end();
    return place.store.close();
  });

  const report = reportOf(agent.name, cases, attempts, repeat);
  const comparison =
    baseline &&
    compare(
      baseline,
      report,
      all.map(({ name }) => name),
    );
  const result = signal.aborted && report.runs < report.planned ? 'interrupted' : resultOf(report, comparison);
  const show = (runId: string): string =>
    [...programWords(), 'show', runId, '--store', withoutSecrets(store)].map(quote).join(' ');
  if (flags.json) await printJson({ result, ...report, comparison, store: withoutSecrets(store) });
  else await print(joined(evalLines(lookOf(process.stdout), { report, comparison, result, show })));
  if (flags.save !== undefined) await save(flags.save, report, comparison);
  return EXIT_CODES[result];
}

/** A failure that was measured counts even if other runs were lost. */
function resultOf({ runs, solved, planned }: Report, comparison: Comparison | undefined): EvalResult {
  if (comparison ? comparison.regressions.length > 0 : solved < runs) return 'failed';
  return runs < planned ? 'incomplete' : 'passed';
}

function chosen(cases: PlacedCase[], only: string[] | undefined): PlacedCase[] {
  const unknown = only?.find((name) => !cases.some((one) => one.name === name));
  if (unknown === undefined) return cases.filter(({ name }) => only?.includes(name) ?? true);
  const names = cases.slice(0, 20).map(({ name }) => JSON.stringify(name));
  throw usage(`--only: there is no case ${JSON.stringify(unknown)}. The file begins with ${names.join(', ')}.`);
}

async function baselineFor(cases: readonly PlacedCase[], file: string): Promise<Baseline> {
  if (!existsSync(fromOrigin(file))) throw usage(`There is no baseline ${file}. Make it with --save ${quote(file)}.`);
  const baseline = readBaseline(await readText(fromOrigin(file), file), file);
  if (baseline.cases.some(({ name, runs }) => runs > 0 && cases.some((one) => one.name === name))) return baseline;
  throw usage(`The baseline ${file} has none of these cases, so nothing can be compared. Make a new one with --save.`);
}

/** Refuses now what could not be saved after the money is spent. Only an earlier baseline is ever replaced. */
async function checkSave(file: string, { only }: EvalFlags): Promise<void> {
  if (only) throw usage('--save needs all the cases, so it cannot go with --only.');
  const path = fromOrigin(file);
  try {
    await mkdir(dirname(path), { recursive: true });
    accessSync(existsSync(path) ? path : dirname(path), constants.W_OK);
  } catch (error) {
    throw usage(`--save cannot write ${file}: ${messageOf(error)}`);
  }
  try {
    if (existsSync(path) && statSync(path).size > 0) readBaseline(await readText(path, file), file);
  } catch {
    throw usage(`--save would replace ${file}, which is not a baseline. Name another file, or delete that one.`);
  }
}

/** An eval that is incomplete, or that has regressed, is kept beside the baseline and does not replace it. */
async function save(file: string, report: Report, comparison: Comparison | undefined): Promise<void> {
  const flaw = report.runs < report.planned ? 'partial' : comparison?.regressions.length ? 'regressed' : undefined;
  const target = flaw ? `${file.replace(/\.json$/i, '')}.${flaw}.json` : file;
  if (report.runs > 0) await writeFile(fromOrigin(target), baselineText(report));
  const kept = report.runs > 0 ? `The ${flaw} figures are in ${target}.` : 'Nothing was measured.';
  process.stderr.write(`${safe(flaw ? `${file} was not written. ${kept}` : `Saved the baseline ${file}.`)}\n`);
}
