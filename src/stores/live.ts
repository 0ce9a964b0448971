import type { LiveChannel, LiveReply } from '../core/contracts/conversation.js';
import type { Store } from '../core/contracts/store.js';

/** Registered, because the writer and the server may each have a copy of this module, as they do in the built package. */
const CHANNELS = Symbol.for('haltwise.liveChannels');

/** The store's own channel, or else one that reaches the readers in this process. */
export function getLiveChannel(store: Store): LiveChannel {
  if (store.live) return store.live;
  const shared = globalThis as { [CHANNELS]?: WeakMap<Store, LiveChannel> };
  shared[CHANNELS] ??= new WeakMap();
  const channel = shared[CHANNELS].get(store) ?? createLocalChannel();
  shared[CHANNELS].set(store, channel);
  return channel;
}

export function createLocalChannel(): LiveChannel {
  const replies = new Map<string, LiveReply>();
  const readers = new Map<string, Set<(reply: LiveReply) => void>>();
  return {
    publish(runId, reply) {
      if (!reply) return void replies.delete(runId);
      replies.set(runId, reply);
      for (const onReply of readers.get(runId) ?? []) onReply(reply);
    },
    watch(runId, onReply) {
      const ofRun = readers.get(runId) ?? new Set();
      readers.set(runId, ofRun.add(onReply));
      const reply = replies.get(runId);
      if (reply) onReply(reply);
      return () => {
        if (ofRun.delete(onReply) && ofRun.size === 0) readers.delete(runId);
      };
    },
  };
}
