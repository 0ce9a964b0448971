// A job's result comes from another system, which may send it early or twice, or while the run is busy.

import { setTimeout as sleep } from 'node:timers/promises';
import { findLast } from '../core/base/chain.js';
import type { Lease, Store } from '../core/contracts/store.js';
import type { State } from '../core/log/state.js';
import { checkReply, type GivenReply, isJobReply, isNew } from '../features/mailbox/replies.js';
import { readState } from '../runtime/run/fold-cache.js';
import type { Setup } from '../runtime/run/setup.js';
import { withRedactedWords } from './replies.js';

const LOOK_AGAIN_MS = 20;
/** Long enough for a tool to return and its call to be parked, and shorter than a webhook's usual time-out. */
const BUSY_WAIT_MS = 3000;

/**
 * Waits for the lock of a busy run, if the replies are results of jobs. Gives the run's state instead if it has them
 * all already, and undefined if it stays busy.
 */
export async function awaitTurn(
  store: Store,
  setup: Setup,
  id: string,
  replies: readonly GivenReply[] = [],
): Promise<{ lease: Lease } | { state: State } | undefined> {
  if (replies.length === 0 || !replies.every(isJobReply)) return undefined;
  for (const until = performance.now() + BUSY_WAIT_MS; performance.now() < until; await sleep(LOOK_AGAIN_MS)) {
    const lease = await store.lock(id);
    if (lease) return { lease };
    const state = await readState(store, id);
    const isKnown = (reply: GivenReply): boolean =>
      findLast(state.calls.inputs, (input) => input.id === reply.id) !== undefined &&
      !isNew(state, checkReply(state, withRedactedWords(setup, reply)), [], state.at);
    if (replies.every(isKnown)) return { state };
  }
  return undefined;
}
