import { afterEach, expect, test, vi } from 'vitest';
import { call, eventsIn, mount, refusal, testAgent } from './support.js';

afterEach(() => vi.useRealTimers());

const textOf = (response) => response.body.pipeThrough(new TextDecoderStream()).getReader();

async function readUntil(reader, wanted) {
  let text = '';
  while (!text.includes(wanted)) {
    const { done, value } = await reader.read();
    if (done) break;
    text += value;
  }
  return text;
}

test('a stream follows a run through its approval, and ends with it', async () => {
  const { operator, agent } = mount(testAgent([call('pay'), 'Paid.']));
  await operator.post('/v1/runs', { task: 'Pay', id: 'r' });
  const response = await operator.raw('/v1/runs/r/events');
  expect(response.headers.get('content-type')).toMatch(/^text\/event-stream/);
  const reader = textOf(response);
  const first = await readUntil(reader, '"status":"waiting"');
  await operator.post('/v1/runs/r/resume', { replies: [{ id: 'a1', approved: true }] });
  const text = first + (await readUntil(reader, 'the end of the stream'));
  const log = await agent.store.read('r');
  expect(log.at(-1).status).toBe('done');
  expect(eventsIn(text)).toEqual(log);
  expect(text.match(/^id: .*/gm)).toEqual(log.map(({ seq }) => `id: ${seq}`));
});

test('Last-Event-ID resumes after any event, and at the end tells a client to stop', async () => {
  const { operator, agent } = mount(testAgent([call('look', { n: 'two\nlines' }), 'Seen.']));
  await operator.start('done', { id: 'r' });
  const log = await agent.store.read('r');
  for (let seen = 0; seen < log.length; seen++) {
    expect(await operator.events('r', { 'last-event-id': String(seen) })).toEqual(log.slice(seen));
  }
  const status = async (id) =>
    (await operator.raw('/v1/runs/r/events?after=1', { headers: { 'last-event-id': id } })).status;
  expect([await status(`${log.length}`), await status(`${log.length + 1}`), await status('-1')]).toEqual([
    204, 400, 400,
  ]);
  expect(eventsIn(await (await operator.raw('/v1/runs/r/events?after=2')).text())).toEqual(log.slice(2));
});

const bulky = (step) => (step <= 15 ? call('look', { n: step, size: 20_000 }) : 'Seen.');

test('a stream reads a page of the log for each chunk that its client takes, and keeps none', async () => {
  const { agent } = testAgent(bulky);
  await agent.run('Look', { id: 'r' });
  const log = await agent.store.read('r');
  const sizes = [];
  async function read(runId, after, limit) {
    const page = await agent.store.read(runId, after, limit);
    sizes.push(page.length);
    return page;
  }
  const { operator } = mount({ store: { ...agent.store, read } });
  const reader = textOf(await operator.raw('/v1/runs/r/events'));
  const chunks = [];
  for (let next = await reader.read(); !next.done; next = await reader.read()) chunks.push(next.value);
  expect(eventsIn(chunks.join(''))).toEqual(log);
  expect(sizes).toHaveLength(chunks.filter((chunk) => chunk.startsWith('id:')).length);
  expect(Math.max(...sizes)).toBeLessThan(log.length * 0.6);
});

test('a quiet stream is kept alive, until its run is deleted', async () => {
  const { operator, agent } = mount(testAgent([call('pay')]));
  await operator.start('waiting', { id: 'r' });
  vi.useFakeTimers();
  const reader = textOf(await operator.raw('/v1/runs/r/events'));
  await readUntil(reader, '"halted"');
  await vi.advanceTimersByTimeAsync(15_000);
  expect((await reader.read()).value).toBe(': keep-alive\n\n');
  await agent.store.delete({ runId: 'r' });
  await vi.advanceTimersByTimeAsync(15_000);
  expect((await reader.read()).done).toBe(true);
});

test('open streams are limited, and a client that leaves frees its place', async () => {
  const { alice } = mount({ ...testAgent([call('pay')]), streams: 1 });
  const path = `/v1/runs/${(await alice.start('waiting')).runId}/events`;
  expect((await alice.raw(path, { method: 'HEAD' })).status).toBe(200);
  const first = await alice.raw(path);
  expect(await alice.get(path)).toMatchObject(refusal(429, 'TOO_MANY_STREAMS'));
  await first.body.cancel();
  expect((await alice.raw(path, { signal: AbortSignal.abort() })).status).toBe(200);
  expect((await alice.raw(path)).status).toBe(200);
});
