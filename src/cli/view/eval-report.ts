// An eval's report for people: the cases, why some failed, the totals, the comparison and the result.

import { compact, money, percent, plural } from '../../core/base/numbers.js';
import type { Attempt } from '../../eval/attempt.js';
import type { Comparison, Difference, Totals } from '../../eval/baseline.js';
import type { CaseReport, JudgeTotals, Report } from '../../eval/report.js';
import type { Interval } from '../../eval/statistics.js';
import { clip, measureWidth, pad } from '../../terminal/layout.js';
import { VERDICTS } from './eval-progress.js';
import { dotted } from './figures.js';
import type { Look, Tone } from './look.js';
import { inline } from './safe.js';

/** How many different failures of one case are explained. */
const MOST_FAILURES = 3;

export interface EvalView {
  report: Report;
  comparison: Comparison | undefined;
  result: 'passed' | 'failed' | 'incomplete' | 'interrupted';
  /** The command that opens a run. */
  show(runId: string): string;
}

export function evalLines(look: Look, view: EvalView): string[] {
  const { report, comparison, show } = view;
  const sections = [
    look.block('', dotted(report.agent, report.models.join(', '), plural(report.cases.length, 'case')), 'bold'),
    tableLines(look, report.cases),
    ...report.cases.map((one) => failureLines(look, one, show)),
    outageLines(look, report),
    totalLines(look, report),
    comparison ? comparisonLines(look, comparison) : [],
    look.block('', conclusion(view), view.result === 'passed' ? 'green' : 'red'),
  ];
  return sections.filter((lines) => lines.length > 0).flatMap((lines, index) => (index === 0 ? lines : ['', ...lines]));
}

const tokensEach = ({ inputTokens, outputTokens, runs }: Totals): string =>
  compact(Math.round((inputTokens + outputTokens) / runs));
const costEach = ({ costUsd, runs }: Totals): string => (costUsd === undefined ? '-' : money(costUsd / runs));

function tableLines(look: Look, cases: readonly CaseReport[]): string[] {
  const room = Math.max(12, Math.min(48, look.columns - 46));
  const rows = [
    ['Case', 'Solved', 'False done', 'Tokens/run', 'Cost/run'],
    ...cases.map((one) => [
      clip(inline(one.name), room),
      ...(one.runs === 0
        ? ['-', '-', '-', '-']
        : [`${one.solved}/${one.runs}`, String(one.falseDone), tokensEach(one), costEach(one)]),
    ]),
  ];
  const widths = [0, 1, 2, 3, 4].map((column) => Math.max(...rows.map((row) => measureWidth(row[column] ?? ''))));
  return rows.map((row, index) => {
    const one = cases[index - 1];
    const cells = row.map((cell, column) => pad(cell, widths[column] ?? 0, column === 0 ? 'left' : 'right'));
    return look.paint(one ? (one.solved < one.runs ? 'red' : 'plain') : 'dim', cells.join('  '));
  });
}

/** Runs that failed in the same way are explained once. */
function failureLines(look: Look, { name, attempts }: CaseReport, show: EvalView['show']): string[] {
  const groups = new Map<string, Attempt[]>();
  for (const attempt of attempts.filter(({ verdict }) => verdict === 'unsolved' || verdict === 'false_done')) {
    const key = JSON.stringify([attempt.verdict, attempt.problems]);
    groups.set(key, [...(groups.get(key) ?? []), attempt]);
  }
  const failures = [...groups.values()].slice(0, MOST_FAILURES).flatMap((group) => {
    const { verdict, problems, runId } = group[0] as Attempt;
    return [
      ...look.block('  ', `${plural(group.length, 'run')} ${VERDICTS[verdict]}:`, 'red'),
      ...problems.flatMap((problem) => look.block('    - ', problem)),
      // A command is not wrapped, so that it can be pasted.
      ...(runId ? [`    ${look.paint('cyan', show(runId))}`] : []),
    ];
  });
  const more = groups.size - MOST_FAILURES;
  const unrecorded = [...new Set(attempts.flatMap(({ unrecorded = [] }) => unrecorded))];
  // One reason for each criterion that was met. The others are among the failures.
  const passed = new Map(
    attempts.flatMap(({ judged = [] }) =>
      judged.filter(({ met }) => met).map((one) => [one.criterion, one.reason] as const),
    ),
  );
  const lines = [
    ...failures,
    ...(more > 0 ? look.block('  ', `${plural(more, 'other failure')}: --json lists every run.`, 'dim') : []),
    ...unrecorded.flatMap((call) => look.block('  ', `Not recorded, so not run: ${call}`, 'yellow')),
    ...(unrecorded.length > 0
      ? look.block('  ', 'With --live-reads, reads go to the real tools. Changes never do.', 'dim')
      : []),
    ...[...passed].flatMap(([criterion, why]) =>
      look.block('  ', `Judged met: ${JSON.stringify(criterion)}: ${why}`, 'dim'),
    ),
  ];
  return lines.length > 0 ? [...look.block('', name, 'bold'), ...lines] : [];
}

function outageLines(look: Look, { cases, unmeasured }: Report): string[] {
  if (unmeasured === 0) return [];
  const lost = cases.flatMap(({ attempts }) => attempts.filter(({ verdict }) => verdict === 'unmeasured'));
  const causes = [...new Set(lost.flatMap(({ problems }) => problems))].slice(0, MOST_FAILURES);
  return [
    ...look.block('', `${plural(unmeasured, 'run')} not measured, and left out of the figures:`, 'yellow'),
    ...causes.flatMap((cause) => look.block('  - ', cause)),
  ];
}

function totalLines(look: Look, report: Report): string[] {
  const { runs, inputTokens, outputTokens, costUsd, estimated } = report;
  if (runs === 0) return [];
  const share = (count: number, [low, high]: Interval): string =>
    `${count} of ${plural(runs, 'run')}, ${percent(count / runs)} (95% interval ${percent(low)} to ${percent(high)})`;
  const used = `${compact(inputTokens)} in, ${compact(outputTokens)} out, ${tokensEach(report)} a run`;
  const cost =
    costUsd === undefined ? 'not known; give --price IN,OUT' : `${money(costUsd)}, ${costEach(report)} a run`;
  const size = plural(report.cases.filter((one) => one.runs > 0).length, 'case');
  return [
    ...look.block('Solved      ', share(report.solved, report.solvedInterval)),
    ...look.block('False done  ', share(report.falseDone, report.falseDoneInterval)),
    ...look.block('Tokens      ', `${used}${estimated ? ' (estimated)' : ''}`),
    ...look.block('Cost        ', cost),
    ...(report.judge ? look.block('Judge       ', describeJudge(report.judge)) : []),
    ...look.block('', `The intervals rest on ${size}, since runs of one case tend to end alike.`, 'dim'),
  ];
}

function describeJudge({ models, verdicts, inputTokens, outputTokens, costUsd, estimated }: JudgeTotals): string {
  const tokens = `${compact(inputTokens)} tokens in, ${compact(outputTokens)} out${estimated ? ' (estimated)' : ''}`;
  const cost = costUsd === undefined ? 'cost not known' : `${money(costUsd)} more`;
  return dotted(models.join(', '), plural(verdicts, 'verdict'), tokens, cost);
}

function comparisonLines(look: Look, comparison: Comparison): string[] {
  const { before, after } = comparison;
  const differences = (title: string, list: readonly Difference[], tone: Tone): string[] =>
    list.flatMap(({ case: name = 'All cases', message }) => look.block('  ', `${title}: ${name}: ${message}`, tone));
  const names = (title: string, list: readonly string[]): string[] =>
    list.length > 0 ? look.block('  ', `${title}: ${list.map((name) => JSON.stringify(name)).join(', ')}`) : [];
  const figures = [
    `Solved ${after.solved} of ${after.runs}, from ${before.solved} of ${before.runs}`,
    `False done ${after.falseDone}, from ${before.falseDone}`,
    `Tokens a run ${tokensEach(after)}, from ${tokensEach(before)}`,
    ...((after.costUsd ?? before.costUsd) === undefined
      ? []
      : [`Cost a run ${costEach(after)}, from ${costEach(before)}`]),
  ];
  return [
    ...look.block('', 'Against the baseline', 'bold'),
    ...(after.runs > 0 ? figures.flatMap((line) => look.block('  ', line)) : []),
    ...differences('Regression', comparison.regressions, 'red'),
    ...differences('Worse, but it may be chance', comparison.withinNoise, 'yellow'),
    ...differences('Better', comparison.better, 'green'),
    ...names('Added since, so not compared', comparison.added),
    ...names('Removed since', comparison.removed),
    ...names('Changed since, and compared all the same', comparison.changed),
  ];
}

function conclusion({ report: { runs, solved, planned }, comparison, result }: EvalView): string {
  const measured = `${runs} of ${plural(planned, 'run')} measured`;
  if (result === 'interrupted') return `Interrupted, with ${measured}.`;
  if (result === 'incomplete') return `Incomplete, with ${measured}. That is neither a pass nor a regression.`;
  if (result === 'failed') {
    const why = comparison
      ? plural(comparison.regressions.length, 'regression')
      : `${plural(runs - solved, 'run')} not solved`;
    return `Failed: ${why}${runs < planned ? `, with ${measured}` : ''}.`;
  }
  if (!comparison) return 'Passed: every run was solved.';
  return `Passed: no regression was shown.${comparison.withinNoise.length > 0 ? ' A higher --repeat can tell a drop from chance.' : ''}`;
}
