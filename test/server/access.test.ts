import { HaltwiseError, memoryStore } from 'haltwise';
import { createHandler } from 'haltwise/server';
import { expect, test } from 'vitest';
import { fold } from '../../src/core/log/apply.js';
import { buildOutcome } from '../../src/core/outcome/report.js';
import { ROUTES } from '../../src/server/routes.js';
import { OLD, storeOldRun } from './old-run.js';
import { call, mount, refusal, TOKEN, testAgent } from './support.js';

const paying = (options) => testAgent([{ ...call('pay'), providerData: { signature: 'sealed' } }, 'Paid.'], options);
const approval = { replies: [{ id: 'a1', approved: true }] };
const named = (routes) => routes.map((route) => [`${route.method} ${route.path}`, route]);

async function ask(client, { method, path }, id, body) {
  const response = await client.raw(path.replace(':id', id), { method, body: method === 'POST' ? body : undefined });
  return { status: response.status, headers: [...response.headers], body: await response.text() };
}

test.each(named(ROUTES))('%s needs a valid token', async (_name, route) => {
  const { as, alice } = mount(paying());
  const { runId } = await alice.start('waiting');
  for (const token of [undefined, 'mallory', TOKEN.slice(0, -1), `${TOKEN}x`]) {
    const { status, headers } = await ask(as(token), route, runId, '{"task":"x"}');
    expect(status).toBe(401);
    expect(headers).toContainEqual(['www-authenticate', 'Bearer']);
  }
});

test.each(named(ROUTES.filter(({ path }) => path.includes(':id'))))(
  "%s answers for another owner's run exactly as for a missing one",
  async (_name, route) => {
    const { alice, bob, operator, agent, paid } = mount(paying());
    const runs = [
      await alice.start('waiting'),
      await alice.start('waiting', { id: 'hers' }),
      await operator.start('waiting'),
    ];
    const before = await agent.store.list();
    for (const body of ['{}', JSON.stringify(approval), '{"limits":{"steps":999}}', 'not json']) {
      const missing = await ask(bob, route, 'nothing', body);
      expect(missing.status).toBe(404);
      for (const id of ['hers', ...runs.map(({ runId }) => runId)])
        expect(await ask(bob, route, id, body)).toEqual(missing);
    }
    expect(await agent.store.list()).toEqual(before);
    expect(paid).toEqual([]);
  },
);

test("GET /v1/runs lists only the caller's own, whatever it asks for", async () => {
  const { alice, bob, operator } = mount(paying());
  for (const client of [alice, alice, bob, operator]) await client.start('waiting');
  const owners = async (client, query = '') =>
    (await client.get(`/v1/runs?${query}`)).body.runs.map((run) => run.owner);
  const { next } = (await alice.get('/v1/runs?limit=1')).body;
  for (const query of ['', 'owner=', 'owner=bob', 'status=waiting', 'reason=approval', 'agent=agent']) {
    expect(await owners(bob, query)).toEqual(['bob']);
  }
  expect(await owners(bob, 'owner=alice')).toEqual([]);
  expect(await owners(bob, `cursor=${next}`)).toEqual([]);
  expect(await owners(operator)).toEqual([undefined, 'bob', 'alice', 'alice']);
  expect(await owners(operator, 'owner=alice')).toEqual(['alice', 'alice']);
});

test("POST /v1/runs with another owner's id starts a run of one's own, as with an unused id", async () => {
  const { alice, bob, agent } = mount(paying());
  const hers = await alice.start('waiting', { id: 'order-1' });
  await agent.run('Made in code', { id: 'order-2', owner: 'alice' });
  for (const id of ['order-1', 'order-2', 'order-3']) {
    const { status, body } = await bob.post('/v1/runs', { task: 'His', id });
    expect([status, body.runId]).toEqual([202, expect.stringMatching(`^${id}~[0-9a-f]{16}$`)]);
    expect((await bob.until(id, 'waiting')).goals[0].text).toBe('His');
  }
  expect((await bob.post('/v1/runs', { task: 'His', id: hers.runId })).status).toBe(400);
  expect((await alice.get('/v1/runs/order-1')).body).toEqual(hers);
  expect((await alice.post('/v1/runs', { task: 'Made in code', id: 'order-2' })).body.runId).toBe('order-2');
});

test('GET /v1/me tells a caller of themselves, without their context', async () => {
  const { bob, agent } = mount(paying());
  const me = { by: 'bob@shop', owner: 'bob', operator: false, agent: { name: 'agent', limits: agent.limits } };
  expect((await bob.get('/v1/me')).body).toEqual(me);
});

test("an operator acts on anyone's run, which keeps its owner and context", async () => {
  const { alice, operator, paid } = mount(paying());
  const { runId } = await alice.start('waiting');
  await operator.post(`/v1/runs/${runId}/resume`, approval);
  await alice.until(runId, 'done');
  expect(paid).toEqual([{ plan: 'alice-gold' }]);
});

test.each([
  ['running', 'hold'],
  ['waiting', 'pay'],
])("an abort of a %s run records who made it, and an owner cannot undo an operator's", async (status, name) => {
  const { alice, operator } = mount(testAgent([call(name), 'Finished.']));
  const path = `/v1/runs/${(await alice.start(status)).runId}`;
  expect((await alice.post(`${path}/abort`)).body.aborter).toEqual({ role: 'owner', by: 'alice@shop' });
  expect((await operator.post(`${path}/abort`)).body.aborter).toEqual({ role: 'operator', by: 'operator' });
  await alice.post(`${path}/abort`);
  for (const body of [{}, { limits: {} }, { message: 'Go on' }]) {
    expect(await alice.post(`${path}/resume`, body)).toMatchObject(refusal(403, 'ABORTED_BY_OPERATOR'));
  }
  expect((await operator.post(`${path}/resume`)).status).toBe(202);
});

test.each(['by', 'owner', 'context'])('%s is never taken from a body', async (field) => {
  const { alice } = mount(paying());
  const fromHook = refusal(400, 'BAD_REQUEST', expect.stringContaining('authenticate hook'));
  expect(await alice.post('/v1/runs', { task: 'x', [field]: 'bob' })).toMatchObject(fromHook);
  const { runId } = await alice.start('waiting');
  expect(await alice.post(`/v1/runs/${runId}/resume`, { [field]: 'bob' })).toMatchObject(fromHook);
  const replies = [{ id: 'a1', approved: true, [field]: 'bob' }];
  expect((await alice.post(`/v1/runs/${runId}/resume`, { replies })).status).toBe(400);
});

test("only an operator's events hold the context, instructions, tool definitions, keys and provider data", async () => {
  const { alice, operator, agent } = mount(paying({ instructions: 'House rules.' }));
  const { runId } = await alice.start('waiting');
  await alice.post(`/v1/runs/${runId}/resume`, approval);
  const [hers, all] = [await alice.events(runId), await operator.events(runId)];
  for (const secret of ['alice-gold', 'House rules.', 'house account', 'sealed']) {
    expect(JSON.stringify(all)).toContain(secret);
    expect(JSON.stringify(hers)).not.toContain(secret);
  }
  expect(all).toEqual(await agent.store.read(runId));
  const { status, answer, changes, usage } = await agent.get(runId);
  expect(buildOutcome(fold(hers))).toMatchObject({ status, answer, changes, usage });
});

/** All that a caller is sent about how a run ended, route by route. */
async function endingsFor(client, id) {
  const paths = [`runs/${id}`, `runs/${id}/turns`, `runs/${id}/messages`, `chat/${id}/messages`, `chat/${id}/stream`];
  const texts = await Promise.all(paths.map(async (path) => (await client.raw(`/v1/${path}`)).text()));
  const events = (await client.events(id)).filter(({ type }) => ['halted', 'answer_read', 'doubted'].includes(type));
  const posted = [await client.post(`/v1/runs/${id}/resume`, {}), await client.post(`/v1/runs/${id}/abort`, {})];
  return [...texts, ...[events, ...posted].map((value) => JSON.stringify(value))];
}

test.each([
  ['a withheld claim', 'stopped', 'I paid you', () => ({ ending: 'claims', about: 'I paid you' })],
  ["a reader's problem", 'done', 'gpu-7 is down', () => Promise.reject(new Error('gpu-7 is down'))],
])('only an operator is sent %s', async (_what, status, secret, reader) => {
  const { alice, operator } = mount(testAgent(() => 'I paid you.', { reader }));
  const { runId } = await alice.start(status);
  expect(JSON.stringify(await operator.get(`/v1/runs/${runId}`))).toContain(secret);
  for (const text of await endingsFor(alice, runId)) expect(text).not.toContain(secret);
});

test('an owner gets the answer and the reading, and only an operator gets the account', async () => {
  const reader = () => ({ ending: 'failed' });
  const { alice, operator } = mount(testAgent([call('look', { n: 'fraud' }), 'I cannot help.'], { reader }));
  const { runId, ...outcome } = await alice.start('stopped');
  expect(outcome).toMatchObject({ answer: 'I cannot help.', text: 'I cannot help.', reading: { ending: 'failed' } });
  for (const text of await endingsFor(alice, runId)) expect(text).not.toContain('Found so far');
  const [turn] = (await operator.get(`/v1/runs/${runId}/turns`)).body.turns;
  expect(turn.account).toContain('saw fraud');
  expect(turn.sections).toContainEqual(expect.objectContaining({ kind: 'found', title: 'Found so far' }));
});

test('nor does an owner get the account that an older format stored in the answer', async () => {
  const { alice, operator, agent } = mount(paying());
  await storeOldRun(agent.store, 'old', 'alice');
  expect((await operator.get('/v1/runs/old')).body.account).toContain('Stopped: ');
  for (const text of await endingsFor(alice, 'old')) expect(text).not.toContain('Stopped: ');
  expect((await alice.events('old')).at(-1).answer).toBe(OLD.text);
});

test.each([
  [{}],
  [{ by: 'alice' }],
  [{ owner: '' }],
  [{ owner: 7 }],
  [{ operator: 'yes' }],
  [true],
  [{ owner: undefined, operator: true }],
  [{ ownerId: 'a', operator: true }],
])('a hook that returns %o lets nobody in', async (caller) => {
  const { alice, errors } = mount({ ...paying(), authenticate: () => caller });
  expect(await alice.get('/v1/runs')).toMatchObject(refusal(500, 'INTERNAL'));
  expect(errors).toEqual([expect.stringContaining('authenticate must return')]);
});

test("the server's own faults are logged, and their text is kept from the caller", async () => {
  const store = { ...memoryStore(), list: () => Promise.reject(new HaltwiseError('STORE', 'db.internal is down')) };
  const { operator, alice, errors } = mount({ store, authenticate: () => Promise.reject('sso.internal is down') });
  const answers = [await operator.get('/v1/runs'), await alice.get('/v1/runs')];
  expect(answers).toMatchObject([refusal(503, 'STORE'), refusal(500, 'INTERNAL')]);
  expect(JSON.stringify(answers)).not.toContain('.internal');
  expect(errors).toEqual(['db.internal is down', 'sso.internal is down']);
});

test("with cookies for authentication, another site's form cannot act on a run", async () => {
  const { as } = mount({ ...paying(), authenticate: (request) => ({ owner: request.headers.get('cookie') }) });
  const post = (type) =>
    as(undefined).raw('/v1/runs', {
      method: 'POST',
      body: '{"task":"x"}',
      headers: { cookie: 'a', 'content-type': type },
    });
  expect((await post('text/plain; x=application/json')).status).toBe(415);
  expect((await post('application/json; charset=utf-8')).status).toBe(202);
});

test('a handler with neither a token nor a hook is refused', () => {
  expect(() => createHandler({ store: memoryStore() })).toThrow(/never open to all/);
});
