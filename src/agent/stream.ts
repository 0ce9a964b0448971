import type { StreamItem } from '../core/contracts/events.js';
import type { Outcome } from '../core/contracts/outcome.js';
import type { RunStream } from './types.js';

/** Starts `work` at once, and holds what it pushes until that is read. */
export function streamOf<Output>(
  work: (push: (item: StreamItem) => void) => Promise<Outcome<Output>>,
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
  return { outcome, [Symbol.asyncIterator]: () => items };
}
