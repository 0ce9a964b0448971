import type { Aborter } from '../contracts/outcome.js';
import type { Lifecycle } from './state.js';

/** Only an operator may resume such a run. */
export function abortedByOperator({ halt }: Lifecycle): boolean {
  return halt?.aborter?.role === 'operator';
}

/**
 * Whether an abort has anything to store. A run that has ended stays as it is, with one exception: an abort is stored
 * again if the first one names nobody, or if it was an owner's and this one is an operator's.
 */
export function abortApplies({ halt }: Lifecycle, aborter: Aborter): boolean {
  if (!halt || halt.status === 'waiting') return true;
  if (halt.reason.code !== 'aborted') return false;
  return !halt.aborter || (halt.aborter.role === 'owner' && aborter.role === 'operator');
}
