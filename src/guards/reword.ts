import type { Guard, GuardRun, TraceCall } from '../core/contracts/guard.js';
import { hasProse, rewords } from '../features/calls/rewording.js';
import { say } from './wording.js';

/** How many of the latest changes a new one is compared with. */
const COMPARED = 16;

/**
 * Warns of a change that only rewords an earlier one, such as one message sent again in other words.
 * It never refuses, since two texts may be alike and both be wanted. Its findings say `repeat`.
 */
export const rewordGuard: Guard = { name: 'reword', start };

function start(): GuardRun {
  let made: TraceCall[] = [];
  let warnedIn: number | undefined;
  return {
    after(call, result) {
      const isChange = call.effect !== undefined && call.effect !== 'read';
      if (!isChange || call.repeatable || result.skipped || result.ok === false) return undefined;
      const earlier =
        hasProse(call.args) && made.find(({ tool, args }) => tool === call.tool && rewords(args, call.args));
      if (made.push(call) > COMPARED) made.shift();
      if (!earlier || warnedIn === (call.step ?? call.index)) return undefined;
      warnedIn = call.step ?? call.index;
      return {
        guard: 'repeat',
        level: 'warn',
        call: call.index,
        calls: [earlier.index, call.index],
        message: say(call.locale).reworded(call, earlier.index),
      };
    },
    note(note) {
      if (note.type === 'user') made = [];
    },
  };
}
