// A request that a run shows may be a sub-agent's. A reply to it is checked with the tools of the agent that made it.

import type { OpenCall } from '../core/log/calls.js';
import { chainHooks } from '../features/hooks/effects.js';
import { badReply } from '../features/mailbox/replies.js';
import { idInChild } from '../features/sub-agents/delegation.js';
import { readState } from '../runtime/run/fold-cache.js';
import type { Run } from '../runtime/run/run.js';
import type { Setup } from '../runtime/run/setup.js';
import { toolsetWithin } from './bounded-setup.js';

/** A run as a reply is checked against it. */
export type Holder = Pick<Run, 'setup' | 'state' | 'clock' | 'store'>;

/** The parent's `redact` and its hooks on calls bind a child too. */
export function setupBelow(parent: Setup, child: Setup): Setup {
  const [inner, outer] = [child.redact, parent.redact];
  const redact = inner && outer ? (text: string): string => outer(inner(text)) : (inner ?? outer);
  return { ...child, redact, hooks: chainHooks(parent.hooks, child.hooks) };
}

/** The run and the call that asked for the approval `id`, however far down. Throws if they cannot be reached. */
export async function holderOf(holder: Holder, id: string, shownId = id): Promise<{ holder: Holder; open: OpenCall }> {
  const { setup, state, clock, store } = holder;
  const own = state.calls.open.find(({ request }) => request?.id === id);
  if (own) return { holder, open: own };

  const open = state.calls.open.find(({ parked }) => parked?.requests.some((request) => request.id === id));
  const subAgent = open && setup.tools.get(open.call.tool)?.subAgent;
  if (!open?.started?.child || !subAgent) {
    throw badReply(
      `The sub-agent that asked "${shownId}" can no longer take a reply. Send a message, or abort the run.`,
    );
  }
  const child = await readState(store, open.started.child);
  const toolset = await toolsetWithin(subAgent.setup, state.header, clock, state.config.limits.time);
  const below = { ...holder, state: child, setup: setupBelow(setup, { ...subAgent.setup, ...toolset }) };
  return await holderOf(below, idInChild(id), shownId);
}
