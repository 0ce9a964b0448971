import { checkOptions, FLAG, LATER, misuse } from '../../core/base/options.js';
import { type Duration, parseDuration } from '../../core/contracts/limits.js';

export interface SuspendOptions {
  /** How long the run waits for the result. Default `'24h'`. */
  deadline?: Duration;
  /** Lets the run's owner give the result, as when their browser does the work. Otherwise only an operator may. */
  ownerMayReply?: boolean;
  /**
   * The tool has changed nothing yet, and needs the reply to go on, as with a form or a sign-in. It is then run again,
   * with the same arguments and key, and with `reply`.
   */
  again?: boolean;
  /** With `again`: the change may be under way, as for any job. The next run must then be safe to repeat after a crash. */
  begun?: boolean;
  /** With `again`: if no reply has come after this long, the tool is run again with the result `null`. So it can poll. */
  wakeAfter?: Duration;
}

export interface Suspension {
  readonly info: unknown;
  readonly deadlineMs: number;
  readonly ownerMayReply: boolean;
  readonly again: boolean;
  readonly begun: boolean;
  readonly wakeAfterMs: number | undefined;
}

const SUSPENSION = Symbol.for('haltwise.suspension');
export const DEFAULT_DEADLINE_MS = 86_400_000;

/** Return it from a tool that has started a job. The run waits, holding no worker, until it is given the result. */
export function suspend(info?: unknown, options: SuspendOptions = {}): Suspension {
  checkOptions(
    options,
    { deadline: LATER, ownerMayReply: FLAG, again: FLAG, begun: FLAG, wakeAfter: LATER },
    'suspend',
  );
  const { deadline = DEFAULT_DEADLINE_MS, ownerMayReply = false, again = false, begun = false, wakeAfter } = options;
  if (!again && (begun || wakeAfter !== undefined)) throw misuse('suspend: begun and wakeAfter need again: true.');
  const deadlineMs = parseDuration(deadline, 'suspend: deadline');
  const wakeAfterMs = wakeAfter === undefined ? undefined : parseDuration(wakeAfter, 'suspend: wakeAfter');
  const suspension = {
    info,
    deadlineMs,
    ownerMayReply,
    again,
    begun: begun || !again,
    wakeAfterMs,
    [SUSPENSION]: true,
  };
  return suspension;
}

export function isSuspension(returned: unknown): returned is Suspension {
  return typeof returned === 'object' && returned !== null && SUSPENSION in returned;
}
