import type { Finding, Guard, TraceCall, TraceNote, TraceResult } from '../core/contracts/guard.js';
import { startWatch } from '../guards/watch.js';
import type { Score } from './types.js';

/** Replays one run before the guards and keeps the score. */
export interface Scorer {
  /** The refusal or stop that a call would meet now. */
  ask(call: TraceCall): Finding | undefined;
  /** A call, the refusal that it met, and what the trace says came of it. */
  call(call: TraceCall, refusal: Finding | undefined, result: TraceResult | undefined): void;
  note(note: TraceNote): void;
  /** The tokens of one reply. */
  spend(step: number, tokens: number, estimated: boolean): void;
  score(): Score;
}

export function startScorer(guards: readonly Guard[]): Scorer {
  const watch = startWatch(guards);
  const gains: (number | null)[] = [];
  const findings: Score['findings'] = [];
  /** The replies that a stop may yet come before. Their tokens are in `tokens` already. */
  let recent: { step: number; tokens: number }[] = [];
  let tokens = 0;
  let tokensAfter = 0;
  let estimated = false;
  let stop: { at: number; step: number; finding: Finding } | undefined;
  /** The guards would have changed the run's course and did not, so what they find from here on never happened. */
  let diverged = false;
  let stopped = false;
  let lastStep: number | undefined;

  function record(finding: Finding, call: TraceCall, at: number): void {
    if (diverged) return;
    findings.push({ ...finding, tool: call.tool });
    if (finding.level !== 'warn') stop ??= { at, step: call.step ?? 0, finding };
    stopped ||= finding.level === 'stop';
  }

  /** Lets go of the replies whose side of the stop is known. */
  function settle(lastChecked: number): void {
    for (const reply of recent) if (stop && reply.step > stop.step) tokensAfter += reply.tokens;
    recent = stop ? [] : recent.filter(({ step }) => step > lastChecked);
  }

  return {
    ask: (call) => (diverged ? undefined : watch.before(call)),
    call(call, refusal, result) {
      // In our own loop, which knows effects, the reads of a step run together and finish even after a stop.
      diverged ||= stopped && !result?.skipped && (call.effect === undefined || call.step !== lastStep);
      lastStep = call.step;
      if (refusal) record(refusal, call, call.index - 1);
      diverged ||= refusal !== undefined && !result?.skipped;
      const seen = result && watch.after(call, result);
      if (seen?.finding) record(seen.finding, call, call.index);
      settle(call.step ?? 0);
      while (gains.length < call.index) gains.push(null);
      gains[call.index - 1] = seen?.gain ?? null;
    },
    note(note) {
      watch.note(note);
      if (note.type === 'user') stopped = false;
    },
    spend(step, spent, isEstimate) {
      tokens += spent;
      recent.push({ step, tokens: spent });
      estimated ||= isEstimate;
    },
    score() {
      const cause = stop?.finding ?? findings[0];
      settle(0);
      return {
        toolCalls: gains.length,
        gains,
        findings,
        loopFrom: cause ? cause.calls.reduce((a, b) => Math.min(a, b), cause.call) : null,
        stopAt: stop?.at ?? null,
        callsAfter: stop ? gains.length - stop.at : 0,
        tokens,
        tokensAfter,
        estimated,
      };
    },
  };
}
