import type { RunEvent, StreamItem } from '../core/contracts/events.js';
import type { Outcome } from '../core/contracts/outcome.js';
import type { Store } from '../core/contracts/store.js';
import type { RunStream } from './types.js';

/** Where a stream's run is stored. A new run has no id yet, unless the caller chose one. */
interface Source {
  store: Store;
  runId: string | undefined;
}

/** Registered, so that a second installed copy of the package can read it too. */
const SOURCE = Symbol.for('haltwise.streamSource');

/** The events that were stored before a stream began: the first `count`, or else all. */
export async function logOf(stream: RunStream, count?: number): Promise<RunEvent[]> {
  const { store, runId } = (stream as { [SOURCE]?: Source })[SOURCE] ?? {};
  return store && runId && count !== 0 ? (await store.read(runId)).slice(0, count) : [];
}

/** Starts `work` at once, and holds what it pushes until that is read. */
export function streamOf<Output>(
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
