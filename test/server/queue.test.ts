import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { memoryStore } from 'haltwise';
import { sqliteStore } from 'haltwise/sqlite';
import { expect, onTestFinished, test, vi } from 'vitest';
import { runnable } from '../support/compiled.js';
import { call, clientOf, eventsIn, mount, refusal, TOKEN, testAgent } from './support.js';

const holding = (options) => testAgent([call('hold'), 'Finished.'], options);
const statuses = async ({ agent }) => (await agent.store.list()).runs.map(({ status }) => status).reverse();

test('runs past the concurrency wait their turn, and those past the queue are refused', async () => {
  const scene = holding();
  const { operator } = mount({ ...scene, concurrency: 2, queue: 1 });
  const start = (id) => operator.post('/v1/runs', { task: 'Do it', id });
  const answers = await Promise.all(['a', 'b', 'c', 'd'].map(start));
  expect(answers).toMatchObject([{ status: 202 }, { status: 202 }, { status: 202 }, refusal(429, 'QUEUE_FULL')]);
  await vi.waitUntil(() => scene.held.length === 2);
  expect(await statuses(scene)).toEqual(['running', 'running', 'queued']);
  expect((await start('c')).status).toBe(200);

  await operator.post('/v1/runs/c/abort');
  expect((await start('d')).status).toBe(202);
  scene.release();
  await vi.waitUntil(() => scene.held.length === 1);
  scene.release();
  await operator.until('d', 'done');
  expect(await statuses(scene)).toEqual(['done', 'done', 'stopped', 'done']);
});

test('closing lets the step finish and ends the streams, and the next server carries on', async () => {
  const scene = holding();
  const first = mount({ ...scene, concurrency: 1 });
  for (const id of ['a', 'b']) await first.operator.post('/v1/runs', { task: 'Do it', id });
  await vi.waitUntil(() => scene.held.length === 1);
  const stream = (await first.operator.raw('/v1/runs/a/events')).text();

  const closed = first.handler.close();
  expect(await first.operator.post('/v1/runs', { task: 'x' })).toMatchObject(refusal(503, 'DRAINING'));
  expect((await first.operator.get('/healthz')).status).toBe(503);
  scene.release();
  await closed;
  expect(eventsIn(await stream).slice(-2)).toMatchObject([{ content: 'released' }, { type: 'queued' }]);
  expect(await statuses(scene)).toEqual(['queued', 'queued']);

  const second = mount(scene);
  expect((await second.operator.until('a', 'done')).usage.toolCalls).toBe(1);
  await second.operator.until('b', 'running');
  await second.operator.post('/v1/runs/b/abort');
});

test('the run of a server that was killed is carried on by another', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'haltwise-server-'));
  const path = join(folder, 'runs.db');
  const child = spawn(process.execPath, [runnable(new URL('./victim.ts', import.meta.url)), path, TOKEN], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const [url] = await once(child.stdout, 'data');
  const store = sqliteStore(path);
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await store.close();
    rmSync(folder, { recursive: true });
  });
  await clientOf(fetch, String(url).trim(), TOKEN).start('running', { id: 'r' });

  const { operator, errors } = mount(testAgent(['Finished by the second.'], { store }));
  expect(await operator.post('/v1/runs/r/resume')).toMatchObject(refusal(409, 'RUN_BUSY'));
  child.kill('SIGKILL');
  expect((await operator.until('r', 'done')).answer).toBe('Finished by the second.');
  expect(errors).toEqual([]);
});

test('an approval lapses by itself, whether it was asked for before the start or after', async () => {
  const scene = testAgent([call('pay'), 'Nobody approved.'], { approval: { expires: '300ms' } });
  await scene.agent.run('Pay', { id: 'before' });
  const { operator } = mount(scene);
  await operator.post('/v1/runs', { task: 'Pay', id: 'after' });
  for (const id of ['before', 'after']) {
    expect((await operator.events(id)).find(({ type }) => type === 'call_finished').content).toMatch(/expired/i);
  }
  expect(scene.paid).toEqual([]);
});

test('a run that cannot go on is reported, and holds up no other', async () => {
  let works = true;
  const instructions = ({ bad }) => (works || !bad ? 'Rules.' : Promise.reject(new Error('No rules to be had.')));
  const scene = testAgent(['Finished.'], { instructions });
  await scene.agent.enqueue('Do it', { id: 'bad', context: { bad: true } });
  works = false;
  const { operator, errors } = mount({ ...scene, concurrency: 1 });
  await operator.start('done');
  await vi.waitUntil(() => errors.length > 0);
  expect(errors).toEqual([expect.stringMatching(/"bad" could not go on.*No rules to be had/)]);
});

test('with a store that has workers, the server only enqueues, up to the limit', async () => {
  const scene = testAgent(['Finished.'], { store: { ...memoryStore(), queues: true } });
  await scene.agent.enqueue('Earlier', { id: 'a' });
  const { operator, handler } = mount({ ...scene, queue: 2 });
  expect((await operator.post('/v1/runs', { task: 'Do it', id: 'b' })).status).toBe(202);
  expect(await operator.post('/v1/runs', { task: 'Do it' })).toMatchObject(refusal(429, 'QUEUE_FULL'));
  await handler.close();
  expect(await statuses(scene)).toEqual(['queued', 'queued']);
});

test('a server takes up stored runs while the scan of waiting runs waits for the index', async () => {
  const inner = memoryStore();
  let release = () => {};
  const indexed = new Promise<void>((resolve) => {
    release = resolve;
  });
  const list = async (query) => {
    if (query?.wakeBefore !== undefined) await indexed;
    return inner.list(query);
  };
  const { agent } = testAgent(['Finished.'], { store: { ...inner, list } });
  await agent.enqueue('Do it', { id: 'left' });
  expect(await statuses({ agent })).toEqual(['queued']);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const { operator } = mount({ agent, release });
  await operator.until('left', 'done');
  await agent.enqueue('Do it', { id: 'later' });
  await vi.advanceTimersByTimeAsync(1000);
  await operator.until('later', 'done');
});
