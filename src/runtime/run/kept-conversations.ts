// The conversations that requests have folded, so that the next message of a long chat reads only the new events.
// A conversation changes in place, so a request takes it out, and puts it back when it has finished with it.
import type { RunSummary, Store } from '../../core/contracts/store.js';
import type { Conversation } from '../../core/conversation/conversation.js';
import { begins, FEWEST_EVENTS } from './fold-cache.js';

const MOST_BYTES = 32 * 2 ** 20;
const KEPT_MS = 10 * 60_000;

/** By run. The one that was put back longest ago comes first. */
type Shelf = Map<string, { conversation: Conversation; at: number }>;
const SHELVES = new WeakMap<Store, Shelf>();

export async function takeKept(
  store: Store,
  { runId, seq }: Pick<RunSummary, 'runId' | 'seq'>,
): Promise<Conversation | undefined> {
  const shelf = SHELVES.get(store);
  const conversation = shelf?.get(runId)?.conversation;
  shelf?.delete(runId);
  if (!conversation || conversation.state.seq > seq) return undefined;
  // The run may have been deleted, and its id used again.
  const { state } = conversation;
  const [last] = await store.read(runId, state.seq - 1, 1);
  return last?.at === state.at && begins(state, (await store.read(runId, 0, 1))[0]) ? conversation : undefined;
}

export function keep(store: Store, conversation: Conversation): void {
  const { seq, header } = conversation.state;
  if (seq < FEWEST_EVENTS || conversation.bytes > MOST_BYTES) return;
  const shelf: Shelf = SHELVES.get(store) ?? new Map();
  SHELVES.set(store, shelf);
  shelf.delete(header.runId);
  shelf.set(header.runId, { conversation, at: performance.now() });
  let bytes = [...shelf.values()].reduce((sum, kept) => sum + kept.conversation.bytes, 0);
  for (const [runId, kept] of shelf) {
    if (bytes <= MOST_BYTES && performance.now() - kept.at < KEPT_MS) return;
    bytes -= kept.conversation.bytes;
    shelf.delete(runId);
  }
}
