import type { LiveReply } from '../core/contracts/conversation.js';
import type { Store } from '../core/contracts/store.js';
import { liveAfter } from '../core/conversation/live.js';
import type { Run } from '../runtime/run/run.js';
import { liveChannelOf } from '../stores/live.js';

/** Shows the run's deltas to whoever follows it through the store. Call the result when the writer lets go. */
export function shareDeltas(run: Run, store: Store): () => void {
  const channel = liveChannelOf(store);
  const { onDelta } = run;
  let live: LiveReply | undefined;
  run.onDelta = (delta) => {
    onDelta?.(delta);
    const before = live;
    live = liveAfter(before, run.state, delta);
    if (live !== before) channel.publish(run.id, live);
  };
  return () => live && channel.publish(run.id, undefined);
}
