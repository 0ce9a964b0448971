import { findLast } from '../core/base/chain.js';
import type { StreamItem } from '../core/contracts/events.js';
import type { Outcome } from '../core/contracts/outcome.js';
import type { Store } from '../core/contracts/store.js';
import { Conversation } from '../core/conversation/conversation.js';
import { keep, takeKept } from '../runtime/run/kept-conversations.js';
import type { RunStream } from './types.js';

/** Where a stream's run is stored. A new run has no id yet, unless the caller chose one. */
interface Source {
  store: Store;
  runId: string | undefined;
}

/** Registered, so that a second installed copy of the package can read it too. */
const SOURCE = Symbol.for('haltwise.streamSource');

function readSource(stream: RunStream): Partial<Source> {
  return (stream as { [SOURCE]?: Source })[SOURCE] ?? {};
}

/** The conversation as it was stored before a stream began: that of the first `count` events, or else of all. */
export async function conversationBefore(stream: RunStream, count = Number.POSITIVE_INFINITY): Promise<Conversation> {
  const { store, runId } = readSource(stream);
  if (!store || !runId || count === 0) return new Conversation();
  const conversation = (await takeKept(store, { runId, seq: count })) ?? new Conversation();
  for (const event of await store.read(runId, conversation.state.seq)) if (event.seq <= count) conversation.add(event);
  return conversation;
}

/** Keeps a conversation for the run's next stream. The caller must not use it again. */
export function keepConversation(stream: RunStream, conversation: Conversation): void {
  const { store } = readSource(stream);
  // A stream gives a file without its bytes, and whoever takes the conversation next may need them.
  const hasBytes = !findLast(conversation.state.files.stored, ({ data }) => data === undefined);
  if (store && hasBytes) keep(store, conversation);
}

/** Starts `work` at once, and holds what it pushes until that is read. */
export function startStream<Output>(
  work: (push: (item: StreamItem) => void) => Promise<Outcome<Output>>,
  source?: Source,
): RunStream<Output> {
  let waiting: StreamItem[] | undefined = [];
  let wake: (() => void) | undefined;
  let ended = false;
  const outcome = work((item) => {
    waiting?.push(item);
    wake?.();
  });
  const end = (): void => {
    ended = true;
    wake?.();
  };
  outcome.then(end, end);

  async function* read(): AsyncGenerator<StreamItem> {
    try {
      while (waiting?.length || !ended) {
        if (waiting?.length) yield* waiting.splice(0);
        else
          await new Promise<void>((resolve) => {
            wake = resolve;
          });
      }
      await outcome;
    } finally {
      waiting = undefined;
    }
  }
  const items = read();
  return Object.defineProperty({ outcome, [Symbol.asyncIterator]: () => items }, SOURCE, { value: source });
}
