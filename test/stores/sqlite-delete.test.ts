import { spawnSync } from 'node:child_process';
import { dirname } from 'node:path';
import Libsql from 'libsql';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openSqlite, put, said, scratchPath, startProcess, summaryAt } from './support.js';

/** Every look at the clock takes a millisecond, so that batches are short on any machine. */
function slowClock() {
  let now = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now++);
  onTestFinished(() => clock.mockRestore());
}

function rowsIn(path: string) {
  const connection = new Libsql(path);
  const counts = connection.prepare('SELECT (SELECT count(*) FROM runs), (SELECT count(*) FROM events)').raw().get();
  connection.close();
  return counts;
}

async function withLongRun() {
  const path = scratchPath();
  const store = openSqlite(path);
  const events = Array.from({ length: 1000 }, (_, n) => said(n + 1));
  await store.append('long', events, summaryAt('long', events.length));
  slowClock();
  return { path, store };
}

test('others write between the batches of a prune, and a run that gains an event meanwhile is kept', async () => {
  const path = scratchPath();
  const [store, other] = [openSqlite(path), openSqlite(path)];
  for (let n = 0; n < 60; n++) await put(store, `r${n}`);
  slowClock();
  const pruning = store.delete({ before: 2000 });
  while (await other.summary('r0')) await new Promise(setImmediate);
  await put(other, 'r59', 2, { updatedAt: 3000 });
  expect(await pruning).toBe(59);
  expect(await other.read('r59')).toHaveLength(2);
});

test('a prune looks past any number of runs that it keeps', async () => {
  const store = openSqlite();
  for (let n = 0; n < 1003; n++) await put(store, `r${n}`, 1, { owner: 'ann', updatedAt: n < 999 ? 3000 : 1000 });
  expect(await store.delete({ owner: 'ann', before: 2000 })).toBe(4);
});

test('a long run vanishes at once, and its id can be used while its events are still being deleted', async () => {
  const { path, store } = await withLongRun();
  const deleting = store.delete({ runId: 'long' });
  while (await store.summary('long')) await new Promise(setImmediate);
  expect([await store.read('long'), await store.list()]).toEqual([[], { runs: [] }]);
  await put(store, 'long', 1, {}, 'afresh');
  expect(await deleting).toBe(1);
  expect(await store.read('long')).toEqual([said(1, 'afresh')]);
  expect(rowsIn(path)).toEqual([1, 1]);
});

test('a deletion that was cut off is finished by the next one', async () => {
  const { path, store } = await withLongRun();
  const deleting = store.delete({ runId: 'long' }).catch((error) => error.code);
  while (await store.summary('long')) await new Promise(setImmediate);
  await store.close();
  expect(await deleting).toBe('STORE');
  expect(rowsIn(path)).not.toEqual([0, 0]);
  expect(await openSqlite(path).delete({ runId: 'another' })).toBe(0);
  expect(rowsIn(path)).toEqual([0, 0]);
});

const SMALL_DISK = ['bwrap', '--bind', '/', '/', '--dev', '/dev', '--size', '3000000', '--tmpfs'];
const hasSmallDisk = spawnSync('bwrap', [...SMALL_DISK.slice(1), '/mnt', 'true']).status === 0;

test.skipIf(!hasSmallDisk)('runs can be deleted on a full disk, which makes room for new ones', async () => {
  const path = scratchPath();
  const child = startProcess(new URL('./full-disk.ts', import.meta.url), [path], [...SMALL_DISK, dirname(path)]);
  expect(await child.ended).toBe(0);
  const { stored, deleted, after } = JSON.parse(child.lines.join());
  expect(stored).toBeGreaterThan(50);
  expect([deleted, after]).toEqual([stored, 20]);
});
