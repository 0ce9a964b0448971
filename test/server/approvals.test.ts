import { expect, onTestFinished, test, vi } from 'vitest';
import { deskAgent } from '../browser/desk.js';
import { call, mount, refusal, testAgent } from './support.js';

const approve = (fields = {}) => ({ replies: [{ id: 'a1', approved: true, ...fields }] });
const requestsOf = async (client, id) => (await client.get(`/v1/runs/${id}/requests`)).body.requests;

function freezeClock() {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
}

test('an edit is validated, paid and shown, and a different edit is not taken for a retry', async () => {
  const { operator, paid, ask } = mount(deskAgent());
  await ask('A1');
  const send = (args) => operator.post('/v1/runs/A1/resume', approve({ args }));
  expect(await send({ amount: -5 })).toMatchObject(refusal(400, 'BAD_REPLY', expect.stringContaining('amount')));
  expect((await send({ amount: 50 })).status).toBe(202);
  await operator.until('A1', 'done');
  expect((await send({ amount: 50 })).status).toBe(200);
  expect(await send({ amount: 60 })).toMatchObject(refusal(400, 'BAD_REPLY'));
  expect(paid).toEqual([{ order: 'A1', amount: 50 }]);
  expect(await requestsOf(operator, 'A1')).toMatchObject([
    { state: 'approved', by: 'operator', edits: { amount: 50 } },
  ]);
});

test('while the run is busy, the same reply is a retry, and one with another edit is not accepted', async () => {
  const scene = testAgent([call('pay', { amount: 129 }), call('hold'), 'Paid.']);
  const { operator } = mount(scene);
  await operator.start('waiting', { id: 'r' });
  const send = async (args) => (await operator.post('/v1/runs/r/resume', approve({ args }))).status;
  await send({ amount: 50 });
  await vi.waitUntil(() => scene.held.length === 1);
  expect([await send({ amount: 50 }), await send({ amount: 60 })]).toEqual([202, 400]);
});

test('a request carries its warnings wherever the API shows it', async () => {
  const scene = testAgent([
    call('pay', { amount: 1 }),
    'The payment was rejected, so it was not made.',
    call('pay', { amount: 1 }),
  ]);
  const { operator } = mount(scene);
  await scene.agent.run('Pay', { id: 'r' });
  await scene.agent.resume('r', approve({ approved: false }));
  await operator.post('/v1/runs/r/resume', { message: 'Try again' });
  const warned = { warnings: [expect.stringContaining('rejected earlier')] };
  expect((await operator.until('r', 'waiting')).pending).toMatchObject([warned]);
  expect((await operator.get('/v1/inbox')).body.runs[0].pending).toMatchObject([warned]);
  expect((await requestsOf(operator, 'r')).at(-1)).toMatchObject(warned);
});

test('someone who may not decide is told so and refused, and the request goes on waiting', async () => {
  const { alice, operator, paid, ask } = mount(deskAgent({ approvers: (_args, { by }) => by === 'operator' }));
  await ask('A1', { owner: 'alice' });
  expect(await requestsOf(alice, 'A1')).toMatchObject([{ state: 'waiting', canDecide: false }]);
  for (const approved of [true, false]) {
    expect(await alice.post('/v1/runs/A1/resume', approve({ approved }))).toMatchObject(refusal(403, 'NOT_APPROVER'));
  }
  expect(await requestsOf(operator, 'A1')).toMatchObject([{ state: 'waiting', canDecide: true }]);
  await operator.post('/v1/runs/A1/resume', approve());
  await alice.until('A1', 'done');
  expect(paid).toHaveLength(1);
});

test('a request that has expired says so, and a reply to it is refused', async () => {
  freezeClock();
  const { operator, paid, ask } = mount(deskAgent({ expires: '1h' }));
  await ask('A1');
  vi.setSystemTime(Date.now() + 3_600_000);
  expect(await requestsOf(operator, 'A1')).toMatchObject([{ state: 'expired', canDecide: false }]);
  expect(await operator.post('/v1/runs/A1/resume', approve())).toMatchObject(refusal(410, 'APPROVAL_EXPIRED'));
  expect(paid).toEqual([]);
});

test('a message cancels a request, unless it comes with keepPending', async () => {
  const { operator, ask } = mount(deskAgent());
  await ask('A1');
  await operator.post('/v1/runs/A1/resume', { message: 'Thanks', keepPending: true });
  await operator.until('A1', 'waiting');
  expect(await requestsOf(operator, 'A1')).toMatchObject([{ state: 'waiting' }]);
  await operator.post('/v1/runs/A1/resume', { message: 'Never mind' });
  expect(await requestsOf(operator, 'A1')).toMatchObject([{ state: 'cancelled' }]);
  expect(await operator.post('/v1/runs/A1/resume', { keepPending: true })).toMatchObject(refusal(400, 'BAD_REQUEST'));
});

test("a viewer lists a run's requests, and nobody can decide them there", async () => {
  const { agent, ask } = deskAgent();
  await ask('A1 and A2');
  await agent.resume('A1 and A2', approve({ approved: false, by: 'mei', reason: 'Paid by hand' }));
  expect(await requestsOf(mount({ store: agent.store }).operator, 'A1 and A2')).toMatchObject([
    { id: 'a1', state: 'rejected', by: 'mei', reason: 'Paid by hand' },
    { id: 'a2', state: 'waiting', canDecide: false, args: { order: 'A2' } },
  ]);
});

test("the inbox has the longest waits first, and only the caller's own", async () => {
  freezeClock();
  const { agent, ask } = deskAgent();
  await agent.enqueue('Refund A0', { id: 'A0', owner: 'bob' });
  for (let order = 1; order <= 510; order++) await ask(`A${order}`, { owner: order === 7 ? 'bob' : 'alice' });
  vi.setSystemTime(Date.now() + 1000);
  await agent.resume('A0');
  const { operator, bob } = mount({ store: agent.store });
  async function inbox(client, query = '') {
    const { runs, total } = (await client.get(`/v1/inbox?${query}`)).body;
    return [total, ...runs.map(({ runId }) => runId)];
  }
  expect(await inbox(operator, 'limit=3')).toEqual([511, 'A1', 'A2', 'A3']);
  expect(await inbox(operator, 'owner=bob')).toEqual([2, 'A7', 'A0']);
  expect(await inbox(bob)).toEqual([2, 'A7', 'A0']);
  expect(await inbox(bob, 'owner=alice')).toEqual([0]);
});
