import { countByOwner, hasRoom, type Owner } from './line.js';
import type { AnyAgent, Settings } from './options.js';
import { queueFull, type Runner } from './runner.js';

const COUNT_FOR_MS = 1000;

/** For a store with workers of its own: requests are only stored, for as long as the store's queue has room. */
export function handOff({ name, store }: AnyAgent, { queue }: Settings): Runner {
  const most = Math.max(queue, 1);
  let count: { at: number; held: Promise<Map<Owner, number>> } | undefined;
  const countNow = async (): Promise<Map<Owner, number>> =>
    countByOwner((await store.list({ agent: name, status: 'queued', limit: most })).runs);

  return {
    async admit({ owner, isReply }, enqueue) {
      if (isReply) return await enqueue();
      if (!count || Date.now() - count.at > COUNT_FOR_MS) count = { at: Date.now(), held: countNow() };
      const held = await count.held;
      if (!hasRoom(held, owner, most)) throw queueFull(most);
      held.set(owner, (held.get(owner) ?? 0) + 1);
      return await enqueue().catch((error: unknown) => {
        held.set(owner, (held.get(owner) ?? 1) - 1);
        throw error;
      });
    },
    forget() {
      count = undefined;
    },
    stop: async () => {},
  };
}
