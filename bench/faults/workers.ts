// Runs agents with writes, approvals, jobs and sub-agents on three servers that each have a worker, while customers write
// to the runs. Kills and freezes the servers, stops and starts PostgreSQL, and checks what is left.
//
//   .ci/postgres.sh npx tsx bench/faults/workers.ts [--runs 120]
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { postgresStore } from 'haltwise/postgres';
import { percentile, pgCtl, url } from '../workers/database.js';
import type { Entry } from './agent.js';
import { pickAny, placeOrder, type Server, startServer, type World } from './customers.js';
import { scratch } from './processes.js';
import { isClean, judge, print, readLedger } from './verdict.js';

interface Fault {
  kind: 'kill' | 'freeze' | 'restart' | 'crash';
  pid?: number;
  at: number;
}

const { values } = parseArgs({ options: { runs: { type: 'string', default: '120' } } });
const RUNS = Number(values.runs);
const RUNS_A_SECOND = 2;
const FREEZE_MS = 16_000;
const GIVE_UP_MS = 120_000;
const ROTA: Fault['kind'][] = ['kill', 'freeze', 'kill', 'kill', 'crash', 'kill', 'freeze', 'kill', 'kill', 'restart'];

const ledger = join(scratch, 'ledger');
const awake = new Set<Server>();
const giveUp = new AbortController();
const world: World = { servers: awake, ledger, pauseMs: 2000, giveUp: giveUp.signal };
const faults: Fault[] = [];
let ownDeaths = 0;
let arriving = true;

async function addWorker(): Promise<void> {
  const worker = await startServer(['postgres', ledger]);
  void worker.ended.then((end) => end !== 'SIGKILL' && ownDeaths++);
  awake.add(worker);
}

async function placeOrders(): Promise<void> {
  const placed = [];
  for (let order = 1; order <= RUNS; order++) {
    placed.push(placeOrder(world, String(order)));
    await sleep(1000 / RUNS_A_SECOND);
  }
  arriving = false;
  setTimeout(() => giveUp.abort(), GIVE_UP_MS).unref();
  await Promise.all(placed);
}

async function causeFaults(): Promise<void> {
  for (await sleep(4000); arriving; await sleep(2000 + Math.random() * 3000)) {
    const kind = ROTA[faults.length % ROTA.length] ?? 'kill';
    if (kind === 'restart' || kind === 'crash') {
      faults.push({ kind, at: Date.now() });
      await pgCtl('stop', '-m', kind === 'crash' ? 'immediate' : 'fast');
      await sleep(Math.random() * 3000);
      await pgCtl('start');
      continue;
    }
    const worker = pickAny(awake) as Server;
    awake.delete(worker);
    worker.signal(kind === 'kill' ? 'SIGKILL' : 'SIGSTOP');
    faults.push({ kind, pid: worker.pid, at: Date.now() });
    if (kind === 'kill') await addWorker();
    else setTimeout(thaw, FREEZE_MS, worker);
  }
}

function thaw(worker: Server): void {
  worker.signal('SIGCONT');
  awake.add(worker);
}

/** For each run that a fault caught in a worker's hands, the seconds until another went on with it. */
function takeOvers(entries: Entry[]): { seconds: number; outage: boolean }[] {
  const stored = entries.filter((entry) => entry.kind === 'event').filter(({ isMail }) => !isMail);
  return faults.flatMap(({ pid, at }) => {
    const before = stored.findLast((entry) => entry.at <= at);
    const after = stored.find((entry) => entry.at > at && entry.pid !== pid);
    if (!before || !after || before.pid !== pid || before.type === 'halted' || before.type === 'queued') return [];
    const outage = faults.some((other) => other.pid === undefined && other.at > at && other.at < after.at);
    return { seconds: (after.at - at) / 1000, outage };
  });
}

await Promise.all([addWorker(), addWorker(), addWorker()]);
await Promise.all([placeOrders(), causeFaults()]);
// A worker that is still frozen may yet do harm, and must get its chance.
while (awake.size < 3) await sleep(200);
await sleep(2000);

const entries = readLedger(ledger);
const verdict = await judge(postgresStore(url), entries);
const count = (kind: Fault['kind']): number => faults.filter((fault) => fault.kind === kind).length;
print('Caused', {
  'workers killed': count('kill'),
  [`workers frozen for ${FREEZE_MS / 1000} s`]: count('freeze'),
  'database restarts': count('restart'),
  'database crashes': count('crash'),
});
print('Done', verdict.counts);
const all = [...entries.values()].flatMap(takeOvers);
for (const outage of [false, true]) {
  const seconds = all.filter((each) => each.outage === outage).map((each) => each.seconds);
  if (seconds.length === 0) continue;
  print(outage ? 'Take-overs across a database outage' : 'Take-overs', {
    runs: seconds.length,
    'seconds, median': percentile(seconds, 0.5).toFixed(1),
    'seconds, longest': percentile(seconds, 1).toFixed(1),
    'over 15 seconds': seconds.filter((each) => each > 15).length,
  });
}
print('Faults', { ...verdict.faults, 'workers that died by themselves': ownDeaths });
process.exit(isClean(verdict) && verdict.counts.runs === RUNS && all.length > 0 && ownDeaths === 0 ? 0 : 1);
