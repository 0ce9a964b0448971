import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sqliteStore } from 'haltwise/sqlite';
import Libsql from 'libsql';
import { describe, expect, test, vi } from 'vitest';
import { conformance } from './conformance.js';
import { eventually, openSqlite, put, said, scratchPath, seeded, startProcess } from './support.js';

const PROCESS = new URL('./process.ts', import.meta.url);
const NAMESPACE = ['unshare', '--pid', '--fork', '--kill-child'];

function execute(path: string, sql: string) {
  const connection = new Libsql(path);
  connection.exec(sql);
  connection.close();
}

/** A copy of a closed store of 20 runs, which no connection has ever had open. */
async function usedStore() {
  const [original, path] = [scratchPath(), scratchPath()];
  const store = sqliteStore(original);
  for (let n = 0; n < 60; n++) await put(store, `r${n % 20}`, 1 + Math.floor(n / 20), {}, 'x'.repeat(500));
  await store.close();
  writeFileSync(path, readFileSync(original));
  return path;
}

test('appends that share a transaction fail or succeed each on its own, and closing waits for them', async () => {
  const path = scratchPath();
  const store = sqliteStore(path);
  for (const id of ['a', 'b']) await store.lock(id);
  await put(store, 'a', 1);
  const exec = vi.spyOn(Libsql.prototype, 'exec');
  await Promise.all([put(store, 'a', 2), put(store, 'b', 1), put(store, 'c', 1)]);
  const commits = exec.mock.calls.filter(([sql]) => sql === 'COMMIT');
  exec.mockRestore();
  expect(commits).toHaveLength(1);

  const appends = Promise.allSettled([put(store, 'a', 3), put(store, 'a', 3), put(store, 'd', 2), put(store, 'b', 2)]);
  await store.close();
  expect((await appends).map(({ reason }) => reason?.code)).toEqual([undefined, 'CONFLICT', 'CONFLICT', undefined]);
  const { runs } = await openSqlite(path).list();
  expect(Object.fromEntries(runs.map(({ runId, seq }) => [runId, seq]))).toEqual({ a: 3, b: 2, c: 1 });
});

test('a new store and its journal can be read only by their user', async () => {
  const path = scratchPath();
  const store = sqliteStore(path);
  await put(store, 'r', 1);
  expect([path, `${path}-wal`].map((file) => statSync(file).mode & 0o777)).toEqual([0o600, 0o600]);
  await store.close();
});

describe('conformance', () => {
  conformance(() => {
    const path = scratchPath();
    return [openSqlite(path), openSqlite(path)];
  });
});

describe('the file', () => {
  test('is created with its folders, and holds the runs after closing', async () => {
    const path = scratchPath('新的 folder/deeper/runs #1?.db');
    const store = sqliteStore(path);
    await put(store, 'r');
    await store.close();
    await expect(store.read('r')).rejects.toThrow(/has been closed/);
    expect(await openSqlite(path).read('r')).toEqual([said(1)]);
  });

  test.each(['', ':memory:', 'postgres://ann:hunter2@db/runs', undefined])('cannot be %o', (path) => {
    expect(() => sqliteStore(path as string)).toThrow(/^sqliteStore needs the path of a file[^@]*$/);
  });

  test('cannot be a folder, or lie under a file', () => {
    const path = scratchPath();
    writeFileSync(path, '');
    for (const bad of [dirname(path), join(path, 'runs.db')]) expect(() => sqliteStore(bad)).toThrow(/Give the path/);
  });

  test.each([
    ['a newer store', 'FORMAT', /format 2.*haltwise@latest/, (path) => execute(path, 'PRAGMA user_version = 2')],
    ['a text file', 'STORE', /not a Haltwise store/, (path) => writeFileSync(path, 'My notes.\n'.repeat(200))],
    ['a file of one byte', 'STORE', /not a Haltwise store/, (path) => writeFileSync(path, 'x')],
    ['a store cut short', 'STORE', /damaged/, (path) => writeFileSync(path, readFileSync(path).subarray(0, 9000))],
    [
      'another program’s database',
      'STORE',
      /not a Haltwise store/,
      (path) => {
        writeFileSync(path, '');
        execute(path, 'CREATE TABLE runs (miles)');
      },
    ],
  ] as [string, string, RegExp, (path: string) => void][])(
    '%s is refused and left as it was',
    async (_, code, words, spoil) => {
      const path = await usedStore();
      spoil(path);
      const before = readFileSync(path);
      expect(() => sqliteStore(path)).toThrow(expect.objectContaining({ code, message: expect.stringMatching(words) }));
      expect(readFileSync(path).equals(before)).toBe(true);
    },
  );

  test('whichever page is wiped, a run is read whole or refused as damaged', async () => {
    const whole = readFileSync(await usedStore());
    const log = [1, 2, 3].map((seq) => said(seq, 'x'.repeat(500)));
    const errors = new Set<string>();
    for (let page = 0; page < whole.length; page += 1024) {
      const path = scratchPath();
      writeFileSync(path, Buffer.from(whole).fill(0, page, page + 1024));
      const readAll = async () => {
        const store = openSqlite(path);
        const { runs } = await store.list();
        return Promise.all(runs.map(({ runId }) => store.read(runId)));
      };
      await readAll().then(
        (logs) => expect(logs).toEqual(Array(20).fill(log)),
        (error) => errors.add(`${error.code} ${/damaged/.test(error.message) || error.message}`),
      );
    }
    expect([...errors]).toEqual(['STORE true']);
  });

  test('a log that has lost its last event is refused', async () => {
    const path = await usedStore();
    execute(path, 'DELETE FROM events WHERE seq = 3');
    await expect(openSqlite(path).read('r0')).rejects.toThrow(/damaged/);
  });

  test.skipIf(process.platform === 'win32')('that cannot grow gets a clear error and loses nothing', async () => {
    const path = scratchPath();
    const filler = startProcess(PROCESS, ['fill', path], ['sh', '-c', 'ulimit -f 2000 && exec "$@"', 'sh']);
    expect(await filler.ended).toBe(0);
    const { code, message, stored, read } = JSON.parse(filler.lines.join());
    expect([code, message, read]).toEqual(['STORE', expect.stringMatching(/disk .*full/), stored]);
    expect(stored).toBeGreaterThan(10);
    const store = openSqlite(path);
    expect(await store.read('r')).toHaveLength(stored);
    await put(store, 'r', stored + 1);
  });

  test('keeps no trace of a deleted run, however its events lay among others’', async () => {
    const path = scratchPath();
    const store = openSqlite(path);
    const runs = Array.from({ length: 60 }, (_, n) => ({ mark: `secret${n}!`, seq: 0 }));
    const below = seeded(3);
    for (let appends = 0; appends < 1200; appends++) {
      const [run, length] = [runs[below(runs.length)], below(120)];
      const text = run.mark.repeat(1 + (length % 3 ? length % 12 : length));
      await put(store, run.mark, ++run.seq, { owner: run.mark, task: text.slice(0, 200) }, text);
    }
    // Another process reads the files: closing one here would drop this process's locks on it.
    const marksOnDisk = () =>
      spawnSync('grep', ['-rhoaE', 'secret[0-9]+!', dirname(path)], { encoding: 'utf8', maxBuffer: Infinity }).stdout;
    const left = [];
    let onDisk = marksOnDisk();
    for (const { mark } of runs) {
      expect(onDisk.includes(mark)).toBe(true);
      await store.delete({ owner: mark });
      onDisk = marksOnDisk();
      if (onDisk.includes(mark)) left.push(mark);
    }
    expect(left).toEqual([]);
  });
});

describe('between processes', () => {
  const canUnshare = spawnSync('unshare', [...NAMESPACE.slice(1), 'true']).status === 0;

  test.for([
    ['a process', []],
    ['a process with process ids of its own, as in a container', NAMESPACE],
  ] as [string, string[]][])('%s keeps its run while it lives, and not after', async ([, wrapper], { skip }) => {
    skip(wrapper.length > 0 && !canUnshare, 'This user may not create a pid namespace.');
    const path = scratchPath();
    const store = openSqlite(path);
    const watcher = vi.fn();
    store.watch('r', watcher);
    const holder = startProcess(PROCESS, ['hold', path], wrapper);
    await eventually(() => expect([holder.lines, watcher.mock.calls.length]).toEqual([['holding'], 1]));
    expect(await store.lock('r')).toBeUndefined();
    expect(await store.interrupt('r')).toBe(true);
    await eventually(() => expect(holder.lines).toEqual(['holding', 'interrupted']));

    holder.signal('SIGKILL');
    await holder.ended;
    const lease = await store.lock('r');
    expect(lease).toBeDefined();
    await lease?.release();
    expect(readdirSync(dirname(path)).filter((name) => name.includes('lock'))).toEqual([]);
  });

  test('processes that create one store at once and fight over a run never write it together', async () => {
    const path = scratchPath();
    const fighters = [1, 2, 3].map(() => startProcess(PROCESS, ['takeTurns', path]));
    expect(await Promise.all(fighters.map((fighter) => fighter.ended))).toEqual([0, 0, 0]);
    expect(await openSqlite(path).read('r')).toHaveLength(300);
  });

  test.skipIf(process.platform === 'win32')(
    'a process that lost its locks by reading the file acknowledges nothing that others cannot see',
    async () => {
      const path = scratchPath();
      const store = openSqlite(path);
      await put(store, 'ours');
      readFileSync(path);
      expect(await startProcess(PROCESS, ['leaveOpen', path]).ended).toBe(0);
      await expect(put(store, 'ours', 2)).rejects.toThrow(/was removed.*Restart this process/);
      await store.close();
      const reader = startProcess(PROCESS, ['list', path]);
      await reader.ended;
      expect(reader.lines.sort()).toEqual(['ours 1', 'r 1']);
    },
  );

  test('a second store on the same path, once closed, leaves the first its locks', async () => {
    const path = scratchPath();
    const [first, second] = [openSqlite(path), sqliteStore(path)];
    await first.lock('r');
    expect(await second.lock('r')).toBeUndefined();
    await second.close();
    const reader = startProcess(PROCESS, ['list', path]);
    await put(first, 'r');
    await reader.ended;
    await put(first, 'r', 2);
    const rival = startProcess(PROCESS, ['list', path]);
    await rival.ended;
    expect(rival.lines).toEqual(['r 2 busy']);
  });

  test('a link to the store shares its locks', async () => {
    const [path, link] = [scratchPath(), scratchPath('link.db')];
    await openSqlite(path).lock('r');
    symlinkSync(path, link);
    expect(await openSqlite(link).lock('r')).toBeUndefined();
  });

  test('an append waits for another’s transaction while the event loop goes on', async () => {
    const path = scratchPath();
    const store = openSqlite(path);
    const blocker = new Libsql(path);
    blocker.exec('BEGIN IMMEDIATE');
    const appending = put(store, 'r');
    await sleep(100);
    expect(await store.read('r')).toEqual([]);
    blocker.exec('COMMIT');
    blocker.close();
    await appending;
    expect(await store.read('r')).toEqual([said(1)]);
  });

  test('neither a lock nor a watch keeps a process alive', async () => {
    expect(await startProcess(PROCESS, ['leaveOpen', scratchPath()]).ended).toBe(0);
  });
});
