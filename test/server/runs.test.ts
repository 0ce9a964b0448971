import { memoryStore } from 'haltwise';
import { describe, expect, test, vi } from 'vitest';
import { call, mount, refusal, testAgent } from './support.js';

const looking = (step) => call('look', { n: step });
const limitsOf = async ({ agent }, id) =>
  (await agent.store.read(id)).findLast((event) => event.config?.limits).config.limits;

test('a run is answered for at once, and goes on by itself', async () => {
  const scene = testAgent([call('hold'), 'Finished.']);
  const { operator } = mount(scene);
  const { status, body } = await operator.post('/v1/runs', { task: 'Do it', id: 'job/1' });
  expect([status, body.runId, body.status]).toEqual([202, 'job/1', 'queued']);
  await vi.waitUntil(() => scene.held.length === 1);
  expect((await operator.get('/v1/runs/job%2F1')).body).toMatchObject({ status: 'running', loopTerminated: false });
  scene.release();
  expect(await operator.until('job%2F1', 'done')).toEqual(await scene.agent.get('job/1'));
});

test('a start that is sent twice makes one run', async () => {
  const { alice, agent } = mount(testAgent(['Finished.']));
  const start = () => alice.post('/v1/runs', { task: 'Do it', id: 'once' });
  const [first, second] = await Promise.all([start(), start()]);
  expect(second.body.runId).toBe(first.body.runId);
  await alice.until('once', 'done');
  expect(await start()).toMatchObject({ status: 200, body: { status: 'done', usage: { steps: 1 } } });
  expect((await agent.store.list()).runs).toHaveLength(1);
});

test("an approval is recorded under the hook's name, and the tool gets the hook's context", async () => {
  const { alice, agent, paid } = mount(testAgent([call('pay'), 'Paid.']));
  const { runId, pending } = await alice.start('waiting');
  const reply = { replies: [{ id: pending[0].id, approved: true }] };
  expect((await alice.post(`/v1/runs/${runId}/resume`, reply)).status).toBe(202);
  await alice.until(runId, 'done');
  expect(await alice.post(`/v1/runs/${runId}/resume`, reply)).toMatchObject({ status: 200, body: { status: 'done' } });
  expect(paid).toEqual([{ plan: 'alice-gold' }]);
  expect((await agent.store.read(runId)).find(({ type }) => type === 'input_received').by).toBe('alice@shop');
});

test('a reply that fits no request is refused, and the run waits on', async () => {
  const { alice } = mount(testAgent([call('pay')]));
  const { runId } = await alice.start('waiting');
  const replies = [{ id: 'a9', approved: true }];
  expect(await alice.post(`/v1/runs/${runId}/resume`, { replies })).toMatchObject(refusal(400, 'BAD_REPLY'));
  expect((await alice.get(`/v1/runs/${runId}`)).body.status).toBe('waiting');
});

test.each([
  ['running', 'hold'],
  ['waiting', 'pay'],
])('a %s run is aborted, and can be resumed', async (status, name) => {
  const scene = testAgent([call(name), 'Finished.']);
  const { alice } = mount(scene);
  const { runId } = await alice.start(status);
  if (name === 'hold') await vi.waitUntil(() => scene.held.length === 1);
  expect((await alice.post(`/v1/runs/${runId}/abort`)).body).toMatchObject({ reason: { code: 'aborted' } });
  await alice.post(`/v1/runs/${runId}/resume`);
  // The model answers without the call that was aborted, so the gate does not let the run be done.
  expect(await alice.until(runId, 'stopped')).toMatchObject({ reason: { code: 'incomplete' }, text: 'Finished.' });
  expect(scene.paid).toEqual([]);
});

test('runs are paged newest first, and filtered by status and reason', async () => {
  const { operator } = mount(testAgent((step) => (step === 1 ? looking(1) : 'Finished.')));
  for (const id of ['a', 'b', 'c']) await operator.start('done', { id });
  await operator.start('stopped', { id: 'd', limits: { steps: 1 } });
  const ids = async (query) => (await operator.get(`/v1/runs?${query}`)).body.runs.map(({ runId }) => runId);
  const { body } = await operator.get('/v1/runs?limit=3');
  expect(await ids('limit=3&status=')).toEqual(['d', 'c', 'b']);
  expect(await ids(`limit=3&cursor=${body.next}`)).toEqual(['a']);
  expect(await ids('status=done')).toEqual(['c', 'b', 'a']);
  expect(await ids('reason=steps')).toEqual(['d']);
  for (const query of [
    'status=finished',
    'limit=0',
    'limit=201',
    'cursor=nonsense',
    'state=done',
    'status=done&status=stopped',
  ]) {
    expect((await operator.get(`/v1/runs?${query}`)).status, query).toBe(400);
  }
});

describe('limits', () => {
  const limits = { steps: 5, toolCalls: 9, time: '1m', failures: 3, tokens: 90_000, costUsd: 1 };
  const priced = { limits, price: { input: 1, output: 1 } };

  test.each([{ steps: 6 }, { toolCalls: 10 }, { time: '61s' }, { failures: 4 }, { tokens: 90_001 }, { costUsd: 1.5 }])(
    '%o is above the agent and is refused, at the start and on resume',
    async (raised) => {
      const { operator, agent } = mount(testAgent(looking, priced));
      const tooHigh = refusal(400, 'BAD_REQUEST', expect.stringContaining('cannot be above the agent'));
      expect(await operator.post('/v1/runs', { task: 'Do it', limits: raised })).toMatchObject(tooHigh);
      expect((await agent.store.list()).runs).toEqual([]);
      const { runId } = await operator.start('stopped');
      expect(await operator.post(`/v1/runs/${runId}/resume`, { limits: raised })).toMatchObject(tooHigh);
    },
  );

  test('a limit that was lowered stays so, and empty limits continue with a fresh allowance', async () => {
    const { operator } = mount(testAgent(looking, priced));
    const { runId, usage } = await operator.start('stopped', { limits: { steps: 3 } });
    expect(usage.steps).toBe(3);
    await operator.post(`/v1/runs/${runId}/resume`, { limits: {} });
    expect((await operator.until(runId, 'stopped')).usage.steps).toBe(6);
  });

  test("a run that was given less can be continued with as much as the agent's", async () => {
    const { alice } = mount(testAgent(looking, priced));
    const { runId } = await alice.start('stopped', { limits: { steps: 2 } });
    expect((await alice.post(`/v1/runs/${runId}/resume`, { limits: { steps: 5 } })).status).toBe(202);
    expect((await alice.until(runId, 'stopped')).usage.steps).toBe(7);
  });

  test.each([{ limits: {} }, { message: 'Again' }])("%o renews no limit that is above the agent's", async (body) => {
    const scene = mount(testAgent(looking, priced));
    const { runId } = await scene.agent.run('Do it', { limits: { steps: 8 } });
    await scene.operator.post(`/v1/runs/${runId}/resume`, body);
    expect((await limitsOf(scene, runId)).steps).toBe(5);
  });

  test("an operator who says so can go above the agent's limits, until the next allowance", async () => {
    const scene = mount(testAgent(looking, { limits: { steps: 2, total: { tokens: 50_000 } } }));
    const { runId } = await scene.alice.start('stopped');
    const path = `/v1/runs/${runId}/resume`;
    const body = { limits: { steps: 4, total: { tokens: 60_000 } }, aboveAgent: true };
    expect(await scene.alice.post(path, body)).toMatchObject(refusal(403, 'NOT_OPERATOR'));
    expect((await scene.operator.post(path, body)).status).toBe(202);
    expect((await scene.operator.until(runId, 'stopped')).usage.steps).toBe(6);
    await scene.alice.post(path, { limits: {} });
    expect(await limitsOf(scene, runId)).toMatchObject({ steps: 2, total: { tokens: 60_000 } });
  });

  test('a limit that the agent lacks can be set', async () => {
    const scene = mount(testAgent(['Finished.']));
    const { runId } = await scene.operator.start('done', { limits: { tokens: 50_000, time: '30s' } });
    expect(await limitsOf(scene, runId)).toMatchObject({ tokens: 50_000, time: 30_000, steps: 20 });
  });
});

describe('bad input', () => {
  test.each([
    ['', 'task is required'],
    ['{"task":', 'must be JSON'],
    ['[]', 'must be a JSON object'],
    ['{"task":"  "}', 'task: must not be blank'],
    ['{"task":"x","goal":"y"}', '"goal" is not a field'],
    ['{"task":"x","autoApprove":true}', '"autoApprove" is not a field'],
    ['{"task":"x","goals":[7]}', 'goals.0'],
    ['{"task":"x","goals":[{"text":"y","check":"none"}]}', 'no check "none"'],
    ['{"task":"x","id":".."}', 'id:'],
    ['{"task":"x","limits":{"steps":null}}', 'limits.steps'],
    ['{"task":"x","limits":{"time":"soon"}}', 'positive duration'],
    ['{"task":"x","limits":{"costUsd":1}}', 'needs a price'],
    [new Uint8Array([0x7b, 0xb6, 0xa9, 0x7d]), 'UTF-8'],
  ])('%s is refused with its cause, and nothing is stored', async (body, cause) => {
    const { alice, agent } = mount(testAgent([]));
    const response = await alice.raw('/v1/runs', { method: 'POST', body });
    expect([response.status, (await response.json()).error.message]).toEqual([400, expect.stringContaining(cause)]);
    expect((await agent.store.list()).runs).toEqual([]);
  });

  test.each([
    { goals: ['One'] },
    { limits: { time: 'soon' } },
    { message: 'Hi', replies: [{ id: 'a1', approved: true }] },
  ])("%j on resume is the caller's fault, and is not logged", async (body) => {
    const { alice, errors } = mount(testAgent([call('pay')]));
    const { runId } = await alice.start('waiting');
    expect(await alice.post(`/v1/runs/${runId}/resume`, body)).toMatchObject(refusal(400, 'BAD_REQUEST'));
    expect(errors).toEqual([]);
  });

  test('a body with a byte order mark is read', async () => {
    const { alice } = mount(testAgent(['好。']));
    expect((await alice.raw('/v1/runs', { method: 'POST', body: '\ufeff{"task":"你好"}' })).status).toBe(202);
  });

  test('a body over the limit is refused, even one that never ends', async () => {
    const { alice } = mount({ ...testAgent([]), bodyBytes: 100 });
    expect(await alice.post('/v1/runs', { task: 'x'.repeat(100) })).toMatchObject(refusal(413, 'TOO_LARGE'));
    const body = new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(10)) });
    expect((await alice.raw('/v1/runs', { method: 'POST', body, duplex: 'half' })).status).toBe(413);
  });

  test('an unknown path or method is named as such', async () => {
    const { alice } = mount(testAgent([]));
    expect(await alice.get('/v2/runs')).toMatchObject(refusal(404, 'NOT_FOUND'));
    const response = await alice.raw('/v1/runs', { method: 'DELETE' });
    expect([response.status, response.headers.get('allow')]).toEqual([405, 'POST, GET, HEAD']);
  });
});

test('a viewer shows the store, drives nothing and changes nothing', async () => {
  const { agent } = testAgent(['Finished.']);
  await agent.enqueue('Do it', { id: 'r' });
  const { operator } = mount({ store: agent.store });
  expect((await operator.get('/v1/me')).body).toEqual({ by: 'operator', operator: true });
  expect(await operator.post('/v1/runs', { task: 'x' })).toMatchObject(refusal(403, 'READ_ONLY'));
  for (const action of ['resume', 'abort']) {
    expect(await operator.post(`/v1/runs/r/${action}`)).toMatchObject(refusal(403, 'READ_ONLY'));
  }
  expect((await operator.get('/v1/runs/r')).body.status).toBe('queued');
});

test("a store that is given replaces the agent's, and other agents' runs in it are shown but left alone", async () => {
  const store = memoryStore();
  await testAgent([], { name: 'other', store }).agent.enqueue('Do it', { id: 'theirs' });
  const { operator } = mount({ ...testAgent(['Finished.']), store });
  await operator.start('done', { id: 'ours' });
  expect((await store.list()).runs.map(({ status }) => status)).toEqual(['done', 'queued']);
  expect(await operator.post('/v1/runs/theirs/abort')).toMatchObject(refusal(409, 'WRONG_AGENT'));
});
