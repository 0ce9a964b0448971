// The figures of an eval. Pure, except for hashing.
import { createHash } from 'node:crypto';
import { canonical, toJson } from '../core/base/json.js';
import type { Attempt, Verdict } from './attempt.js';
import type { Case } from './case.js';
import type { Judgement } from './judge.js';
import { type Interval, interval } from './statistics.js';

export const REPORT_FORMAT = 1;

/** What some runs used in all. */
export interface Spent {
  inputTokens: number;
  outputTokens: number;
  /** Absent unless every run has a price. */
  costUsd?: number;
  estimated?: true;
}

/** Only the measured runs count in what was spent. */
export interface Tally extends Spent {
  /** The sample size: the runs that were measured. */
  runs: number;
  solved: number;
  falseDone: number;
  /** Runs that an outage or an interruption spoiled. They are in none of the counts above. */
  unmeasured: number;
}

export interface CaseReport extends Tally {
  name: string;
  /** It changes when the case does. */
  digest: string;
  attempts: Attempt[];
}

export interface Report extends Tally {
  format: number;
  agent: string;
  models: string[];
  /** How many runs were to be made. If `runs` is lower, the eval is incomplete. */
  planned: number;
  /** 95% intervals of the two shares. */
  solvedInterval: Interval;
  falseDoneInterval: Interval;
  cases: CaseReport[];
  /** What `expect.judge` used. It is in none of the figures above. */
  judge?: JudgeTotals;
}

export interface JudgeTotals extends Spent {
  models: string[];
  verdicts: number;
}

export function tally(attempts: readonly Attempt[]): Tally {
  const measured = attempts.filter(({ verdict }) => verdict !== 'unmeasured');
  const count = (wanted: Verdict): number => attempts.filter(({ verdict }) => verdict === wanted).length;
  return {
    runs: measured.length,
    solved: count('solved'),
    falseDone: count('false_done'),
    unmeasured: count('unmeasured'),
    ...addUp(measured),
  };
}

function addUp(runs: readonly Pick<Judgement, keyof Spent>[]): Spent {
  const sum = (field: 'inputTokens' | 'outputTokens' | 'costUsd'): number =>
    runs.reduce((total, run) => total + (run[field] ?? 0), 0);
  const isPriced =
    runs.length > 0 && runs.every(({ costUsd, inputTokens }) => costUsd !== undefined || inputTokens === 0);
  return {
    inputTokens: sum('inputTokens'),
    outputTokens: sum('outputTokens'),
    ...(isPriced && { costUsd: sum('costUsd') }),
    ...(runs.some(({ estimated }) => estimated) && { estimated: true }),
  };
}

/** `attempts` has a list for each case. */
export function buildReport(agent: string, cases: readonly Case[], attempts: Attempt[][], repeat: number): Report {
  const reports = cases.map((one, index): CaseReport => {
    const own = attempts[index] ?? [];
    return { name: one.name, digest: digestCase(one), ...tally(own), attempts: own };
  });
  const total = tally(attempts.flat());
  // Runs of one case tend to end alike, so each case counts once in the size of the sample.
  const size = reports.filter(({ runs }) => runs > 0).length;
  const judged = attempts.flat().flatMap((attempt) => attempt.judged ?? []);
  const judge = {
    models: [...new Set(judged.flatMap(({ model }) => model ?? []))].sort(),
    verdicts: judged.filter(({ met }) => met !== undefined).length,
    ...addUp(judged),
  };
  return {
    format: REPORT_FORMAT,
    agent,
    models: [...new Set(attempts.flat().flatMap(({ models = [] }) => models))].sort(),
    planned: cases.length * repeat,
    ...total,
    solvedInterval: interval(total.solved / total.runs, size),
    falseDoneInterval: interval(total.falseDone / total.runs, size),
    cases: reports,
    ...(judged.length > 0 && { judge }),
  };
}

function digestCase(one: Case): string {
  return createHash('sha256')
    .update(canonical(toJson(one)))
    .digest('hex')
    .slice(0, 16);
}
