// The process that the benchmarks kill: a server, and on PostgreSQL a worker too. It prints its address, and then a line
// at each append.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Store } from 'haltwise';
import { postgresStore, startWorker } from 'haltwise/postgres';
import { serve } from 'haltwise/server';
import { sqliteStore } from 'haltwise/sqlite';
import { refundAgent } from './agent.js';

const [kind, ledger = '', path = ''] = process.argv.slice(2);
const real = kind === 'postgres' ? postgresStore(process.env.HALTWISE_TEST_POSTGRES ?? '') : sqliteStore(path);
const store = kind === 'broken' ? breakStore(real) : real;
let isListening = false;
const append: Store['append'] = (...args) => {
  if (isListening) console.log('append');
  return store.append(...args);
};
const agent = refundAgent({ ...store, append }, ledger, kind === 'postgres' ? 100 : 20);
const onError = (): void => {};
if (kind === 'postgres') await startWorker({ agents: [agent], concurrency: 20, onError });
const { url, token } = await serve({ agent, port: 0, onError });
console.log(url, token);
isListening = true;

/** The control. It acknowledges each append at once, and commits it a moment later if it still can. */
function breakStore(sound: Store): Store {
  let committed: Promise<unknown> = Promise.resolve();
  return {
    ...sound,
    async append(...args) {
      committed = Promise.all([committed, sleep(100)]).then(() => sound.append(...args).catch(() => {}));
    },
    async lock(runId) {
      const lease = await sound.lock(runId);
      return lease && { release: () => committed.then(lease.release) };
    },
  };
}
