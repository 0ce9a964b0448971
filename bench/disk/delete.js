// How long deleting from a SQLite store holds up the deleting process, and a writer in another process.
//
//   npm run build && node bench/disk/delete.js [runs to prune]
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { sqliteStore } from 'haltwise/sqlite';
import Libsql from 'libsql';

const EVENTS_PER_RUN = 8;

/** Appends an event every 20 ms until it is told to stop, and reports its slowest append. */
async function write(path) {
  const store = sqliteStore(path);
  let stopped = false;
  let slowest = 0;
  process.once('message', () => {
    stopped = true;
  });
  process.send('ready');
  for (let seq = 1; !stopped; seq++) {
    const [at, began] = [Date.now(), performance.now()];
    const summary = { runId: 'live', agent: 'agent', status: 'running', createdAt: at, updatedAt: at, seq };
    await store.append('live', [{ type: 'resumed', seq, at }], summary);
    slowest = Math.max(slowest, performance.now() - began);
    await sleep(20);
  }
  await store.close();
  process.send(slowest, () => process.disconnect());
}

/** Filled with SQL, because an append waits for the disk. */
async function fill(path, runs, events, eventBytes) {
  await sqliteStore(path).close();
  const count = (name, to) => `${name}(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ${name} WHERE n < ${to})`;
  const db = new Libsql(path);
  db.exec(`
    WITH RECURSIVE ${count('r', runs)}
    INSERT INTO runs (id, run_id, agent, owner, status, reason, created_at, updated_at, seq, summary)
    SELECT n, 'r' || n, 'agent', 'o' || (n % 1000), 'done', 'complete', n, n, ${events}, hex(randomblob(120)) FROM r;
    WITH RECURSIVE ${count('e', events)}
    INSERT INTO events SELECT id, n, hex(randomblob(${eventBytes / 2})) FROM runs CROSS JOIN e;
    PRAGMA wal_checkpoint(TRUNCATE)`);
  db.close();
}

async function measure(what, [runs, events, eventBytes], filter) {
  const folder = mkdtempSync(join(tmpdir(), 'haltwise-delete-'));
  const path = join(folder, 'runs.db');
  await fill(path, runs, events, eventBytes);
  const megabytes = Math.round(statSync(path).size / 1e6);
  const store = sqliteStore(path);
  const writer = fork(fileURLToPath(import.meta.url), ['write', path]);
  await once(writer, 'message');
  const delay = monitorEventLoopDelay({ resolution: 1 });
  delay.enable();
  await sleep(50);
  const began = performance.now();
  const deleted = await store.delete(filter);
  const ms = Math.round(performance.now() - began);
  await sleep(50);
  delay.disable();
  writer.send('stop');
  const [slowest] = await once(writer, 'message');
  await store.close();
  rmSync(folder, { recursive: true });
  return { what, megabytes, deleted, ms, blockedMs: Math.round(delay.max / 1e6), slowestAppendMs: Math.round(slowest) };
}

if (process.argv[2] === 'write') {
  await write(process.argv[3]);
} else {
  const runs = Number(process.argv[2] ?? 30_000);
  console.table([
    await measure('prune', [runs, EVENTS_PER_RUN, 300], { before: runs + 1 }),
    await measure('one short run', [14_000, EVENTS_PER_RUN, 300], { runId: 'r1' }),
    await measure('one long run', [1, 1000, 50_000], { runId: 'r1' }),
  ]);
}
