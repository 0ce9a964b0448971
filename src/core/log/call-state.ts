import type { CallResult } from '../contracts/events.js';
import type { ChangeState } from '../contracts/outcome.js';
import type { Effect } from '../contracts/tool.js';

/** Failures after which a change may still have happened. */
const UNEXPLAINED = new Set(['OUTCOME_UNKNOWN', 'TOOL_ERROR']);
const INTERRUPTED = new Set(['TIMEOUT', 'ABORTED']);
const REFUSED_BY_A_PERSON = new Set(['REJECTED', 'NOT_AUTHORIZED']);

/** The state with which a result was stored. A read that succeeded is `made` too. */
export function storedState(effect: Effect, { ok, attempts, pending, source, code = '' }: CallResult): ChangeState {
  if (attempts === 0) return REFUSED_BY_A_PERSON.has(code) ? 'rejected' : 'not_run';
  if (ok) return pending ? 'pending' : 'made';
  const mayHaveLanded = UNEXPLAINED.has(code) || (source === 'runtime' && INTERRUPTED.has(code));
  return effect !== 'read' && mayHaveLanded ? 'unknown' : 'failed';
}
