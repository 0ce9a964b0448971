import { exportRuns, importRuns, memoryStore, type Store } from 'haltwise';
import { expect, test } from 'vitest';
import { refunds } from '../worker/agent.js';
import { collect, openSqlite, put, said, summaryAt } from './support.js';

async function twoRuns() {
  const agent = refunds(memoryStore(), { approval: true });
  await agent.run('退款\u2028\0\ud800\ufffd', { id: 'first', owner: 'ann', autoApprove: true });
  const { pending } = await agent.run('Refund it.', { id: 'second' });
  const lines = await collect(exportRuns(agent.store));
  const second = lines.findIndex((line) => line.includes('"second"'));
  return { agent, lines, second, approve: { replies: [{ id: pending[0].id, approved: true }] } };
}

async function runIds(store: Store) {
  return (await store.list()).runs.map((run) => run.runId);
}

test('an export is an event a line, run after run, each beginning with its start', async () => {
  const { agent, lines } = await twoRuns();
  const expected = [];
  for (const runId of ['first', 'second']) {
    const [start, ...rest] = await agent.store.read(runId);
    expected.push({ ...start, events: rest.length + 1 }, ...rest.map((event) => ({ ...event, runId })));
  }
  expect(lines.map((line) => JSON.parse(line))).toEqual(expected);
  expect(lines.join('')).not.toMatch(/[\n\u2028]/);
});

test('an export holds every match unless it is limited', async () => {
  const store = memoryStore();
  for (let n = 0; n < 1201; n++) await put(store, `r${n}`, 1, { owner: n % 2 ? 'ann' : 'bo' });
  const queries = [{}, { owner: 'ann' }, { limit: 501 }, { runId: 'r7' }, { owner: 'nobody' }];
  const exports = await Promise.all(queries.map((query) => collect(exportRuns(store, query))));
  expect(exports.map((lines) => lines.length)).toEqual([1201, 600, 501, 1, 0]);
  await expect(collect(exportRuns(store, { runId: 'typo' }))).rejects.toMatchObject({ code: 'RUN_NOT_FOUND' });
});

test('imported runs are the same runs, and can be resumed', async () => {
  const { agent, lines, approve } = await twoRuns();
  const store = openSqlite();
  expect(await importRuns(store, lines)).toEqual({ imported: 2, skipped: 0 });
  expect(await store.list()).toEqual(await agent.store.list());
  expect(await store.read('first')).toEqual(await agent.store.read('first'));
  expect((await agent.with({ store }).resume('second', approve)).status).toBe('done');
});

test('importing again adds only what is new, and never winds a run back', async () => {
  const { agent, lines, approve } = await twoRuns();
  const store = memoryStore();
  await importRuns(store, lines);
  expect(await importRuns(store, lines)).toEqual({ imported: 0, skipped: 2 });
  await agent.resume('second', approve);
  expect(await importRuns(store, exportRuns(agent.store))).toEqual({ imported: 1, skipped: 1 });
  expect(await importRuns(store, lines)).toEqual({ imported: 0, skipped: 2 });
  expect(await store.read('second')).toEqual(await agent.store.read('second'));
});

test('a different run of the same id, or one that is being written, is left alone', async () => {
  const { agent, lines } = await twoRuns();
  const store = memoryStore();
  const lease = await store.lock('first');
  await expect(importRuns(store, lines)).rejects.toMatchObject({ code: 'RUN_BUSY' });
  await lease?.release();
  await agent.with({ store }).run('Something else.', { id: 'first' });
  await expect(importRuns(store, lines)).rejects.toThrow(/^Line 1: the store has a different run "first"/);
  expect((await store.summary('first'))?.task).toBe('Something else.');
});

test('a byte order mark, Windows line ends and blank lines make no difference', async () => {
  const { lines } = await twoRuns();
  const store = memoryStore();
  await importRuns(store, `\ufeff${lines.join('\r\n\r\n')}\r\n`);
  expect(await collect(exportRuns(store))).toEqual(lines);
});

test.each<[string, (run: string[]) => string[], number, string]>([
  ['cut off between lines', (run) => run.slice(0, -1), 1, 'cut off'],
  ['cut off within a line', (run) => [run[0], run[1].slice(0, 30)], 2, 'not whole JSON'],
  ['missing a line', (run) => run.toSpliced(2, 1), 3, 'event 3 was due, not 4'],
  ['with a line of another run', (run) => run.with(2, run[2].replace('second', 'other')), 3, 'run_started'],
  ['with a line that is no event', (run) => run.with(1, '{"role":"user"}'), 2, '"runId" is missing'],
  ['in another encoding', (run) => run.with(2, run[2].replace('Refund', 'R\ufffdfund')), 3, 'not UTF-8'],
  ['of a newer format', (run) => run.with(0, run[0].replace(/"format":\d+/, '"format":99')), 1, 'format 99'],
  ['with an unknown event', (run) => run.with(2, run[2].replace('user_message', 'dreamt')), 1, '"dreamt"'],
  ['with an incomplete event', (run) => run.with(2, run[2].replace('content', 'other')), 1, 'incomplete'],
  ['without its agent', (run) => run.with(0, run[0].replace('"agent"', '"other"')), 1, '"agent" is missing'],
])('a run %s is refused by its line, and only the runs before it are imported', async (_, spoil, line, words) => {
  const { lines, second } = await twoRuns();
  const store = memoryStore();
  const importing = importRuns(store, [...lines.slice(0, second), ...spoil(lines.slice(second))]);
  await expect(importing).rejects.toThrow(new RegExp(`^Line ${second + line}: .*${words}.*imported before this: 1`));
  expect(await runIds(store)).toEqual(['first']);
});

test('an export by id is never widened: not by an undefined id or owner, nor to another owner’s run', async () => {
  const store = memoryStore();
  await store.append('r', [said(1)], summaryAt('r', 1, { owner: 'bob' }));
  for (const query of [{ runId: undefined }, { owner: undefined }, { runId: 'r', status: 'failed' as const }]) {
    await expect(collect(exportRuns(store, query))).rejects.toMatchObject({ code: 'CONFIG' });
  }
  await expect(collect(exportRuns(store, { runId: 'r', owner: 'ann' }))).rejects.toMatchObject({
    code: 'RUN_NOT_FOUND',
  });
});
