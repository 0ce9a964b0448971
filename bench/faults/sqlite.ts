// Runs agents with writes, approvals, jobs and sub-agents on two servers that share a SQLite file, while customers write
// to the runs. Sends SIGKILL to the servers at random moments, and checks what is left.
//
//   npx tsx bench/faults/sqlite.ts [--kills 100] [--control 8]
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { sqliteStore } from 'haltwise/sqlite';
import { placeOrder, startServer, type World } from './customers.js';
import { scratch } from './processes.js';
import { isClean, judge, print, readLedger, type Verdict } from './verdict.js';

const { values } = parseArgs({
  options: { kills: { type: 'string', default: '100' }, control: { type: 'string', default: '8' } },
});
const CONTROL_KILLS = Number(values.control);
const CUSTOMERS = 6;
/** About two runs' worth. Counting appends spreads the kills over a run on a machine of any speed. */
const MOST_APPENDS = 100;

/** `graceMs` is how long the runs have to end after the last kill. */
async function trial(kind: 'sound' | 'broken', kills: number, graceMs: number): Promise<Verdict> {
  const [path, ledger] = [join(scratch, `${kind}.db`), join(scratch, `${kind}.ledger`)];
  const giveUp = new AbortController();
  const world: World = { servers: new Set(), ledger, pauseMs: 600, giveUp: giveUp.signal };
  let killsLeft = kills;
  let orders = 0;

  async function keepServing(): Promise<void> {
    while (killsLeft > 0) {
      killsLeft--;
      const due = new AbortController();
      let appendsLeft = 1 + Math.floor(Math.random() * MOST_APPENDS);
      const server = await startServer([kind, ledger, path], () => --appendsLeft === 0 && due.abort());
      world.servers.add(server);
      if (!due.signal.aborted) await Promise.race([once(due.signal, 'abort'), server.ended]);
      // Within 5 ms, and finer than a timer, so that kills also fall inside commits.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Math.random() * 5);
      server.signal('SIGKILL');
      world.servers.delete(server);
      if ((await server.ended) !== 'SIGKILL') throw new Error('A server ended by itself.');
    }
    world.servers.add(await startServer([kind, ledger, path]));
  }

  let isKilling = true;
  const customers = Array.from({ length: CUSTOMERS }, async () => {
    // A broken store can leave a run stuck, so nobody waits for one for long before the next order.
    const placed = [];
    while (isKilling) {
      placed.push(placeOrder(world, String(++orders)));
      await Promise.race([placed.at(-1), sleep(graceMs, undefined, { ref: false })]);
    }
    await Promise.all(placed);
  });
  await Promise.all([keepServing(), keepServing()]);
  isKilling = false;
  setTimeout(() => giveUp.abort(), graceMs).unref();
  await Promise.all(customers);
  for (const server of world.servers) server.signal('SIGKILL');
  const store = sqliteStore(path);
  const verdict = await judge(store, readLedger(ledger));
  await store.close();
  return verdict;
}

const sound = await trial('sound', Number(values.kills), 60_000);
print(`Done, through ${values.kills} kills`, sound.counts);
print('Faults', sound.faults);
if (CONTROL_KILLS === 0) process.exit(isClean(sound) ? 0 : 1);

const { faults } = await trial('broken', CONTROL_KILLS, 4000);
print(`Control: ${CONTROL_KILLS} kills on a store broken on purpose`, faults);
const caught = faults['writes that ran twice'] && faults['acknowledged messages lost or heard twice'];
if (!caught) console.log('\nThe control was not caught, so this trial shows nothing. Run it again.');
process.exitCode = isClean(sound) && caught ? 0 : 1;
