import { codeOf } from '../core/base/errors.js';
import type { Pending } from '../core/contracts/outcome.js';
import type { Store } from '../core/contracts/store.js';
import type { State } from '../core/log/state.js';
import { awaitedRequests } from '../core/log/waiting.js';
import { mayApprove } from '../features/approval/effects.js';
import { requestIdIn } from '../features/jobs/parking.js';
import { Clock } from '../runtime/run/clock.js';
import type { Setup } from '../runtime/run/setup.js';
import { toolsetWithin } from './bounded-setup.js';
import { holderOf } from './request-holder.js';

/** Whether a reply by this person to this request would be taken now. A sub-agent's own run takes none. */
export async function mayDecide(
  { setup, store }: { setup: Setup; store: Store },
  state: State,
  { id, by, owner }: { id: string; by?: string; owner?: string },
  now: () => number,
): Promise<boolean> {
  if (state.calls.person?.id === id) return owner === undefined && state.header.parent === undefined;
  const request = awaitedRequests(state, now()).find((one) => one.id === requestIdIn(state, id));
  if (!request || state.header.parent !== undefined) return false;
  if (request.kind !== 'approval') return request.kind !== 'job' || mayGiveResult(request, owner);
  const clock = new Clock(now);
  try {
    const toolset = setup.toolsetFor && (await toolsetWithin(setup, state.header, clock, state.config.limits.time));
    const { holder, open } = await holderOf({ setup: { ...setup, ...toolset }, store, state, clock }, id);
    return (await mayApprove(holder, open.call, by)) === true;
  } catch (error) {
    if (codeOf(error) === 'BAD_REPLY') return false;
    throw error;
  } finally {
    clock.stop();
  }
}

/** The model trusts a job's result as it trusts a tool's, so a run's owner must not be able to make one up. */
export function mayGiveResult(
  { ownerMayReply }: Extract<Pending, { kind: 'job' }>,
  owner: string | undefined,
): boolean {
  return owner === undefined || ownerMayReply === true;
}
