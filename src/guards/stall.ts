import type { Finding, Guard, GuardRun, TraceCall } from '../core/contracts/guard.js';
import { hashStep } from './digest.js';
import { say } from './wording.js';

export interface StallSettings {
  /** A warning comes each time the stretch has grown by this many calls. */
  warnEvery: number;
  /** Reads past this many are refused. */
  refuseAfter: number;
}

/** Finds a long stretch of reading that changes nothing and closes no goal. A call of unknown effect may be a write. */
export function stallGuard(settings: StallSettings): Guard {
  return { name: 'stall', start: () => start(settings) };
}

function start({ warnEvery, refuseAfter }: StallSettings): GuardRun {
  /** The first call of the stretch. */
  let from = Infinity;
  let polls = 0;
  let warnings = 0;
  let warnedIn = Infinity;
  let refusedIn = Infinity;

  function reset(): void {
    from = Infinity;
    polls = warnings = 0;
    warnedIn = refusedIn = Infinity;
  }

  // By index, not by count, so that the calls of one parallel batch are told apart before any has run.
  const lengthAt = (call: TraceCall): number => call.index - from + 1 - polls;

  function finding(level: Finding['level'], call: TraceCall, message: string): Finding {
    const first = Math.max(from, call.index - refuseAfter);
    const calls = Array.from({ length: call.index - first + 1 }, (_, offset) => first + offset);
    return { guard: 'stall', level, call: call.index, calls, message };
  }

  return {
    before(call) {
      if (call.effect !== 'read' || lengthAt(call) <= refuseAfter || hashStep(call) <= warnedIn) return undefined;
      return finding(hashStep(call) > refusedIn ? 'stop' : 'refuse', call, say(call.locale).stallsAgain(call, from));
    },
    after(call, result) {
      from = Math.min(from, call.index);
      if (result.refusedBy === 'stall') refusedIn = Math.min(refusedIn, hashStep(call));
      if (result.skipped) return undefined;
      if (call.effect === undefined || (call.effect !== 'read' && result.ok !== false)) reset();
      else if (result.pending) polls++;
      else if (lengthAt(call) >= warnEvery * (warnings + 1)) {
        warnings = Math.floor(lengthAt(call) / warnEvery);
        warnedIn = Math.min(warnedIn, hashStep(call));
        return finding('warn', call, say(call.locale).stalled(from, call.index));
      }
      return undefined;
    },
    note(note) {
      if (note.type !== 'forgotten') reset();
    },
  };
}
