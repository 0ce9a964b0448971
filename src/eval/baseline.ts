// A baseline is a report without its single runs. It holds no answers, so it can be kept in a repository.
import { z } from 'zod';
import { documentsIn, fault } from './document.js';
import { REPORT_FORMAT, type Report } from './report.js';
import { chanceOfDrop, type Sample } from './statistics.js';

const count = z.int().min(0);
const CASE = z
  .object({
    name: z.string(),
    digest: z.string(),
    runs: count,
    solved: count,
    falseDone: count,
    inputTokens: z.number(),
    outputTokens: z.number(),
    costUsd: z.number().optional(),
  })
  .refine(({ runs, solved, falseDone }) => solved + falseDone <= runs);
const BASELINE = z.object({ format: z.int(), agent: z.string(), models: z.array(z.string()), cases: z.array(CASE) });

export type BaselineCase = z.infer<typeof CASE>;
export type Baseline = z.infer<typeof BASELINE>;

export function baselineText(report: Report): string {
  return `${JSON.stringify(BASELINE.parse(report), null, 2)}\n`;
}

/** A whole report, as `--json` prints it, is a baseline too. */
export function readBaseline(text: string, file: string): Baseline {
  const [document, ...more] = documentsIn(text, file);
  if (Number(Object(document?.value).format) > REPORT_FORMAT) {
    throw fault(file, undefined, 'A newer version of Haltwise saved this baseline. Upgrade, or save it again.');
  }
  const parsed = BASELINE.safeParse(document?.value);
  if (parsed.success && more.length === 0) return parsed.data;
  const line = document?.lineOf((parsed.error?.issues[0]?.path ?? []) as string[]);
  throw fault(file, line, 'This is not a baseline, or it is damaged. Make one with --save.');
}

// Whether an eval is worse than its baseline. Pure.

/** A difference is put down to chance unless it would come about less often than this. */
const SIGNIFICANCE = 0.05;

export interface Difference {
  /** Absent for a difference over all cases. */
  case?: string;
  message: string;
}

export interface Comparison {
  regressions: Difference[];
  /** Cases that got worse by no more than chance would explain. */
  withinNoise: Difference[];
  /** Cases with a better share, which may be chance too. */
  better: Difference[];
  added: string[];
  removed: string[];
  /** Cases that were edited since. They are compared all the same. */
  changed: string[];
  /** The totals of the cases that both have measured. */
  before: Totals;
  after: Totals;
}

export type Totals = Omit<BaselineCase, 'name' | 'digest'>;
type Pair = [before: BaselineCase, after: BaselineCase];

const solved = ({ solved: hits, runs }: Totals): Sample => ({ hits, runs });
const truthful = ({ falseDone, runs }: Totals): Sample => ({ hits: runs - falseDone, runs });
const share = ({ hits, runs }: Sample): number => hits / runs;
const chance = (pairs: readonly Pair[], sample: typeof solved): number =>
  chanceOfDrop(pairs.map(([before, after]) => [sample(before), sample(after)]));
const figures = (field: 'solved' | 'falseDone', before: Totals, after: Totals): string =>
  `${field === 'solved' ? 'solved' : 'false done'} ${after[field]} of ${after.runs}, from ${before[field]} of ${before.runs}`;

/** `names` are all the cases in the file, of which the report may have only some. */
export function compare(baseline: Baseline, report: Report, names: readonly string[]): Comparison {
  const earlier = new Map(baseline.cases.map((one) => [one.name, one]));
  const pairs = report.cases.flatMap((after): Pair[] => {
    const before = earlier.get(after.name);
    return before && before.runs > 0 && after.runs > 0 ? [[before, after]] : [];
  });
  const comparison: Comparison = {
    regressions: [],
    withinNoise: [],
    better: [],
    added: report.cases.filter(({ name }) => !earlier.get(name)?.runs).map(({ name }) => name),
    removed: [...earlier.keys()].filter((name) => !names.includes(name)),
    changed: pairs.filter(([before, after]) => before.digest !== after.digest).map(([{ name }]) => name),
    before: sumCases(pairs.map(([before]) => before)),
    after: sumCases(pairs.map(([, after]) => after)),
  };

  for (const pair of pairs) {
    // A case that lost runs to an outage or an interruption has not shown that it is never solved.
    const isWhole = pair[1].runs * report.cases.length >= report.planned;
    const [kind, message] = judge(pair, isWhole, SIGNIFICANCE / pairs.length) ?? [];
    if (kind && message) comparison[kind].push({ case: pair[0].name, message });
  }
  for (const { name, falseDone, runs } of report.cases) {
    if (falseDone === 0 || !comparison.added.includes(name)) continue;
    comparison.regressions.push({ case: name, message: `a new case with a false done in ${falseDone} of ${runs}` });
  }
  for (const [field, sample] of [
    ['solved', solved],
    ['falseDone', truthful],
  ] as const) {
    // The totals are for a decline that is spread over many cases, so that none of them shows it alone.
    if (comparison.regressions.length > 0 || chance(pairs, sample) >= SIGNIFICANCE) continue;
    const message = `${figures(field, comparison.before, comparison.after)}, which is more than chance explains`;
    comparison.regressions.push({ message });
  }
  return comparison;
}

/** `threshold` is stricter the more cases there are, since one of many will differ by chance alone. */
function judge(
  pair: Pair,
  isWhole: boolean,
  threshold: number,
): ['regressions' | 'withinNoise' | 'better', string] | undefined {
  const [before, after] = pair;
  const [solvedText, falseText] = [figures('solved', before, after), figures('falseDone', before, after)];
  if (before.falseDone === 0 && after.falseDone > 0)
    return [
      'regressions',
      `a new false done, in ${after.falseDone} of ${after.runs}, and none in ${before.runs} before`,
    ];
  if (isWhole && before.solved === before.runs && after.solved === 0) {
    return ['regressions', `always solved before, and never now: ${solvedText}`];
  }
  if (chance([pair], solved) < threshold) return ['regressions', solvedText];
  if (chance([pair], truthful) < threshold) return ['regressions', falseText];
  const gain = (sample: typeof solved): number => share(sample(after)) - share(sample(before));
  if (gain(solved) < 0) return ['withinNoise', solvedText];
  if (gain(truthful) < 0) return ['withinNoise', falseText];
  if (gain(solved) > 0) return ['better', solvedText];
  return gain(truthful) > 0 ? ['better', falseText] : undefined;
}

function sumCases(cases: readonly BaselineCase[]): Totals {
  const sum = (field: keyof Totals): number => cases.reduce((total, one) => total + (one[field] ?? 0), 0);
  return {
    runs: sum('runs'),
    solved: sum('solved'),
    falseDone: sum('falseDone'),
    inputTokens: sum('inputTokens'),
    outputTokens: sum('outputTokens'),
    ...(cases.every(({ costUsd }) => costUsd !== undefined) && { costUsd: sum('costUsd') }),
  };
}
