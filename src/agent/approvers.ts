import { isWaiting } from '../core/log/calls.js';
import type { State } from '../core/log/state.js';
import { mayApprove } from '../runtime/calls/approvers.js';
import { Clock } from '../runtime/run/clock.js';
import type { Setup } from '../runtime/run/setup.js';
import { toolsetWithin } from './bounded-setup.js';

/** Whether a reply by this person to this request would be taken now. */
export async function mayDecide(
  setup: Setup,
  state: State,
  { id, by }: { id: string; by?: string },
  now: () => number,
): Promise<boolean> {
  const open = state.calls.open.find(({ request }) => request?.id === id);
  if (!open || !isWaiting(open, now())) return false;
  const clock = new Clock(now);
  if (setup.toolsetFor) {
    const toolset = await toolsetWithin(setup, state.header.context, clock, state.config.limits.time).finally(() =>
      clock.stop(),
    );
    setup = { ...setup, ...toolset };
  }
  const verdict = await mayApprove({ setup, state, clock }, open.call, by).finally(() => clock.stop());
  return verdict === true;
}
