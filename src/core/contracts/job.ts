import { HaltwiseError } from '../base/errors.js';
import { isObject } from '../base/json.js';
import { type Duration, parseDuration } from './limits.js';

/** Where a job's result must be sent: `agent.resume(runId, { replies: [{ id, result }] })`. */
export interface JobAddress {
  /** The run that takes the reply. In a sub-agent, that is the run at the top. */
  runId: string;
  id: string;
}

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
}

export interface Suspension {
  readonly info: unknown;
  readonly deadlineMs: number;
  readonly ownerMayReply: boolean;
  readonly again: boolean;
}

const SUSPENSION = Symbol.for('haltwise.suspension');
export const DEFAULT_DEADLINE_MS = 86_400_000;

/** Return it from a tool that has started a job. The run waits, holding no worker, until it is given the result. */
export function suspend(info?: unknown, options: SuspendOptions = {}): Suspension {
  const isKnown = (name: string): boolean => ['deadline', 'ownerMayReply', 'again'].includes(name);
  if (!isObject(options) || !Object.keys(options).every(isKnown))
    throw new HaltwiseError('CONFIG', 'The options of suspend are { deadline, ownerMayReply, again }.');
  const { deadline = DEFAULT_DEADLINE_MS, ownerMayReply, again }: SuspendOptions = options;
  const deadlineMs = parseDuration(deadline, 'suspend: deadline');
  const suspension = {
    info,
    deadlineMs,
    ownerMayReply: ownerMayReply === true,
    again: again === true,
    [SUSPENSION]: true,
  };
  return suspension;
}

export function isSuspension(returned: unknown): returned is Suspension {
  return typeof returned === 'object' && returned !== null && SUSPENSION in returned;
}
