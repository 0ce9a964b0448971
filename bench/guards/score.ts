import type { Guard, GuardRun } from '../../src/core/contracts/guard.js';
import { startWatch } from '../../src/guards/watch.js';
import type { Run } from './runs.js';

export interface Verdict {
  run: Run;
  /** The last call that would have run, if the rule ends the run. */
  stopAt?: number;
  warned: boolean;
}

export type Rule = (run: Run) => Verdict;

/**
 * Replays a run as the audit does, past each guard by itself, reading every result once.
 * The first refusal counts as a stop, though a live model may recover from it.
 */
export function replayEach(guards: readonly Guard[], run: Run): Verdict[] {
  const all = guards.map((guard) => ({ guard: guard.start(), verdict: { run, warned: false } as Verdict }));
  let going = all;
  const after: GuardRun['after'] = (call, result, gain) => {
    for (const { guard, verdict } of going) if (guard.after?.(call, result, gain)) verdict.warned = true;
    return undefined;
  };
  const watch = startWatch([{ name: 'each', start: () => ({ after }) }]);
  for (const { call, result, afterUser } of run.turns) {
    for (const { guard, verdict } of going) {
      if (afterUser) guard.note?.({ type: 'user' });
      if (guard.before?.(call)) verdict.stopAt = call.index - 1;
    }
    going = going.filter(({ verdict }) => verdict.stopAt === undefined);
    if (result) watch.after(call, result);
  }
  return all.map(({ verdict }) => verdict);
}

/** What guards would do together. They do not affect one another before the first refusal. */
export function together(run: Run, verdicts: readonly Verdict[]): Verdict {
  const stopAt = Math.min(...verdicts.map((verdict) => verdict.stopAt ?? Infinity));
  return { run, stopAt: stopAt === Infinity ? undefined : stopAt, warned: verdicts.some(({ warned }) => warned) };
}

/** Replays a run past one watch of all the guards. */
export function replay(guards: readonly Guard[]): Rule {
  return (run) => {
    const watch = startWatch(guards);
    let warned = false;
    for (const { call, result, afterUser } of run.turns) {
      if (afterUser) watch.note({ type: 'user' });
      if (watch.before(call)) return { run, stopAt: call.index - 1, warned };
      const finding = result && watch.after(call, result).finding;
      if (finding?.level === 'stop') return { run, stopAt: call.index, warned };
      warned ||= finding !== undefined;
    }
    return { run, stopAt: undefined, warned };
  };
}

export interface Score {
  good: number;
  /** Successful runs stopped before their last call. */
  falseStops: number;
  goodWarned: number;
  failed: number;
  cut: number;
  failedCalls: number;
  savedCalls: number;
}

export function score(verdicts: readonly Verdict[]): Score {
  const total = { good: 0, falseStops: 0, goodWarned: 0, failed: 0, cut: 0, failedCalls: 0, savedCalls: 0 };
  for (const { run, stopAt, warned } of verdicts) {
    const saved = run.turns.length - (stopAt ?? run.turns.length);
    if (run.success) {
      total.good++;
      if (saved > 0) total.falseStops++;
      if (warned) total.goodWarned++;
    } else {
      total.failed++;
      if (saved > 0) total.cut++;
      total.failedCalls += run.turns.length;
      total.savedCalls += saved;
    }
  }
  return total;
}
