import { memoryStore, suspend } from 'haltwise';
import { afterEach, expect, test, vi } from 'vitest';
import { call, calling, calls, ending, expectWellFormed, setUp, spy, told } from '../support/runs.js';

afterEach(() => void vi.useRealTimers());

const DAY = 86_400_000;
const later = (ms) => vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + ms });
const job = (effect = 'write', options = undefined, more = {}) =>
  spy(effect, (_args, { job }) => suspend({ ticket: job.id }, options), { approval: false, ...more });
const states = (outcome) => outcome.changes.map(({ tool, state }) => `${tool}: ${state}`);

async function parked(deploy = job(), options = {}, run = {}) {
  const made = setUp((step) => (step === 1 ? calling('deploy', { app: 'web' }) : 'It is live.'), {
    tools: { deploy },
    ...options,
  });
  const outcome = await made.agent.run('Go', { id: 'r', ...run });
  const reply = (fields, more = {}) => made.agent.resume('r', { replies: [{ id: 'j1', ...fields }], ...more });
  return { ...made, deploy, outcome, reply };
}

test('a job parks the run without its lock, and its result is the result of the call', async () => {
  const { agent, model, deploy, outcome, reply } = await parked();
  expect(ending(outcome)).toBe('waiting: job');
  expect(outcome.pending).toEqual([
    {
      id: 'j1',
      kind: 'job',
      tool: 'deploy',
      args: { app: 'web' },
      info: { ticket: expect.stringMatching(/^j1-/) },
      expiresAt: expect.any(Number),
    },
  ]);
  expect(states(outcome)).toEqual(['deploy: pending']);
  expect(outcome.account).toBe('deploy has started, and its result has not come yet.');
  expect((await agent.store.summary('r')).wakeAt).toBe(outcome.pending[0].expiresAt);
  expect(await agent.resume('r')).toEqual(outcome);

  later(DAY / 2);
  const done = await reply({ result: { url: 'web.example' } });
  expect(ending(done)).toBe('done: complete');
  expect(states(done)).toEqual(['deploy: made']);
  expect(told(model, 2)).toBe('{"url":"web.example"}');
  expect(deploy.seen).toHaveLength(1);
  expect(done.usage).toMatchObject({ toolCalls: 1, ms: expect.toSatisfy((ms) => ms < 60_000) });
});

test.each([
  [{ error: 'No capacity' }, 'JOB_FAILED'],
  [{ error: new Error('No capacity') }, 'JOB_FAILED'],
  [{ error: { code: 'QUOTA', message: 'No capacity' }, result: null }, 'QUOTA'],
  [{ result: { status: 'failed', message: 'No capacity' } }, 'FAILED'],
])('the reply %o fails the change', async (fields, code) => {
  const { model, reply } = await parked();
  const outcome = await reply(fields);
  expect(ending(outcome)).toBe('stopped: incomplete');
  expect(states(outcome)).toEqual(['deploy: failed']);
  expect(JSON.parse(told(model, 2))).toMatchObject({ error_code: code, message: 'No capacity' });
});

test.each([{}, { approved: true }, { answer: 'yes' }, { result: 1, error: 'no' }, { error: 5 }])(
  'the reply %o is refused, and the job goes on waiting',
  async (fields) => {
    const { agent, reply } = await parked();
    await expect(reply(fields)).rejects.toMatchObject({
      code: 'BAD_REPLY',
      message: expect.stringContaining('is a job'),
    });
    expect(ending(await agent.get('r'))).toBe('waiting: job');
  },
);

test('a result that is sent twice counts once, and another result is refused', async () => {
  const { agent, reply } = await parked();
  const [first, second] = await Promise.all([reply({ result: 'ok' }), reply({ result: 'ok' })]);
  expect([first.status, second.status]).toEqual(['done', 'done']);
  await expect(reply({ result: 'other' })).rejects.toMatchObject({ code: 'BAD_REPLY' });
  expect((await agent.store.read('r')).filter(({ type }) => type === 'input_received')).toHaveLength(1);
});

test('a result that comes before the tool has returned is taken once the call is parked', async () => {
  let early: Promise<unknown> | undefined;
  const render = spy('read', async (_args, { job }) => {
    early = agent.resume(job.runId, { replies: [{ id: job.id, result: 'quick' }] });
    await new Promise((resolve) => setImmediate(resolve));
    return suspend();
  });
  const { agent, model } = setUp([calling('render'), 'Rendered.'], { tools: { render } });
  expect(ending(await agent.run('Go'))).toBe('done: complete');
  expect((await early).status).toBe('running');
  expect(told(model, 2)).toBe('quick');
});

test('a result is taken although the process died before the call was parked', async () => {
  const memory = memoryStore();
  const state = { dies: true };
  const append = (id, events, summary) =>
    state.dies && events[0].type === 'call_parked'
      ? Promise.reject(new Error('gone'))
      : memory.append(id, events, summary);
  const { outcome, reply, deploy } = await parked(job(), { store: { ...memory, append } });
  expect(states(outcome)).toEqual(['deploy: unknown']);
  state.dies = false;
  expect(states(await reply({ result: 'ok' }))).toEqual(['deploy: made']);
  expect(deploy.seen).toHaveLength(1);
});

test.each(['write', 'idempotent'])('past its deadline, the job of a %s tool is unknown', async (effect) => {
  const { agent, model, deploy, reply } = await parked(job(effect, { deadline: '1h' }));
  later(3_599_000);
  expect(ending(await agent.resume('r', { onlyIfDue: true }))).toBe('waiting: job');
  later(2000);
  const outcome = await agent.resume('r', { onlyIfDue: true });
  expect(ending(outcome)).toBe('stopped: incomplete');
  expect(states(outcome)).toEqual(['deploy: unknown']);
  expect(deploy.seen).toHaveLength(1);
  expect(outcome.answer).toContain('May or may not');

  const corrected = await reply({ result: 'release 77' });
  expect(states(corrected)).toEqual(['deploy: made']);
  expect(corrected.doubts).toEqual([]);
  expect(corrected.answer).not.toContain('May or may not');
  expect(await reply({ result: 'release 77' })).toEqual(corrected);
  await agent.resume('r', { message: 'And now?' });
  expect(told(model, 3)).toContain('release 77');
  expect(model.requests[2].messages.find(({ role }) => role === 'tool')).toMatchObject({
    ok: true,
    content: 'release 77',
  });
});

test('past its deadline, the job of a read has timed out', async () => {
  const { agent, model } = await parked(job('read'));
  later(DAY + 1000);
  expect(ending(await agent.resume('r'))).toBe('stopped: incomplete');
  expect(told(model, 2)).toContain('TIMEOUT');
});

test('a result is still taken after the deadline if the run has not given the job up', async () => {
  const { reply } = await parked();
  later(2 * DAY);
  expect(states(await reply({ result: 'ok' }))).toEqual(['deploy: made']);
});

test("the run's owner gives a result only if the tool allows it", async () => {
  const closed = await parked(job(), {}, { owner: 'ann' });
  await expect(closed.reply({ result: 'paid' }, { owner: 'ann' })).rejects.toMatchObject({ code: 'NOT_APPROVER' });
  expect(await closed.agent.mayDecide('r', { id: 'j1', owner: 'ann' })).toBe(false);
  expect(await closed.agent.mayDecide('r', { id: 'j1' })).toBe(true);
  const open = await parked(job('write', { ownerMayReply: true }), {}, { owner: 'ann' });
  expect(ending(await open.reply({ result: 'paid' }, { owner: 'ann' }))).toBe('done: complete');
});

test('a message does not give up a job, and is heard with its result', async () => {
  const kept = await parked();
  expect(ending(await kept.agent.resume('r', { message: 'Hello?' }))).toBe('waiting: job');
  expect(states(await kept.reply({ result: 'ok' }))).toEqual(['deploy: made']);
  expect(told(kept.model, 2)).toBe('ok\nHello?');
});

test('a late failure corrects an aborted job, and passes afterCall', async () => {
  const afterCall = ({ ok }) => (ok ? undefined : { result: { message: 'hidden' } });
  const { agent, reply } = await parked(job(), { hooks: { afterCall } });
  await agent.abort('r');
  const outcome = await reply({ error: 'card 4111' });
  expect([ending(outcome), ...states(outcome)]).toEqual(['stopped: aborted', 'deploy: failed']);
  expect(outcome.account).toContain('hidden');
  expect(outcome.account).not.toContain('4111');
});

test("a deleted run's job cannot settle the job of a new run with its id", async () => {
  const { agent, outcome } = await parked();
  await agent.store.delete({ runId: 'r' });
  const again = await agent.run('Go', { id: 'r' });
  const callBack = ({ pending }) => agent.resume('r', { replies: [{ id: pending[0].info.ticket, result: 'ok' }] });
  await expect(callBack(outcome)).rejects.toThrow('earlier run');
  expect(ending(await callBack(again))).toBe('done: complete');
});

test('a tool that asks to run again gets the reply, under one key and one approval', async () => {
  const book = spy('write', (_args, { reply }) =>
    reply?.result === 'yes' ? 'booked' : suspend('Sure?', { again: true }),
  );
  const { agent, outcome } = await parked(book);
  const answer = async ({ pending }, fields) => agent.resume('r', { replies: [{ id: pending[0].id, ...fields }] });
  const first = await answer(outcome, { approved: true });
  const second = await answer(first, { result: 'what?' });
  expect([first, second].map(({ pending }) => pending[0].id)).toEqual(['j1', 'j1-2']);
  expect(states(await answer(second, { result: 'yes' }))).toEqual(['deploy: made']);
  expect(new Set(book.seen.map(({ key }) => key)).size).toBe(1);
});

test.each([
  [false, 'not_run'],
  [true, 'unknown'],
])('with begun: %s, a tool that polls and is aborted is %s', async (begun, state) => {
  const { agent, deploy } = await parked(job('write', { again: true, begun, wakeAfter: '1m' }));
  later(61_000);
  expect(ending(await agent.resume('r', { onlyIfDue: true }))).toBe('waiting: job');
  expect(deploy.seen).toHaveLength(2);
  expect(states(await agent.abort('r'))).toEqual([`deploy: ${state}`]);
});

test('an abort gives up a job that waits, and keeps a result that has come', async () => {
  expect(states(await (await parked()).agent.abort('r'))).toEqual(['deploy: unknown']);

  const { agent, model } = await parked();
  await agent.enqueueResume('r', { replies: [{ id: 'j1', result: 'ok' }] });
  expect((await agent.abort('r')).account).toContain('Still pending:\n- deploy(app: "web")');
  expect(states(await agent.resume('r'))).toEqual(['deploy: made']);
  expect(told(model, 2)).toBe('ok');
});

test('jobs of one tool run side by side, and another change keeps its place behind them', async () => {
  const tools = { deploy: job(), mail: spy('write', () => 'sent') };
  const first = calls(call('deploy', { app: 'web' }), call('deploy', { app: 'api' }), call('mail'));
  const { agent, model } = setUp([first, 'Both are live.'], { tools });
  const ids = (outcome) => outcome.pending.map(({ id }) => id);
  expect(ids(await agent.run('Go', { id: 'r' }))).toEqual(['j1', 'j2']);
  const half = await agent.resume('r', { replies: [{ id: 'j2', result: 'api is live' }] });
  expect(ids(half)).toEqual(['j1']);
  expect(states(half)).toEqual(['deploy: made', 'deploy: pending', 'mail: pending']);
  const asks = await agent.resume('r', { replies: [{ id: 'j1', result: 'web is live' }] });
  expect(ending(asks)).toBe('waiting: approval');
  expect(ending(await agent.resume('r', { replies: [{ id: ids(asks)[0], approved: true }] }))).toBe('done: complete');
  expectWellFormed(model.requests.at(-1).messages);
});

test.each([
  ['the same arguments', { app: 'web' }, {}],
  ['the same key', { app: 'web', again: true }, { key: ({ app }) => app }],
])('a second call with %s does not start the job again', async (_what, args, more) => {
  const deploy = job('write', undefined, more);
  const { agent } = setUp(
    (step) => (step === 1 ? calls(call('deploy', { app: 'web' }), call('deploy', args)) : 'Live.'),
    {
      tools: { deploy },
    },
  );
  await agent.run('Go', { id: 'r' });
  await agent.resume('r', { replies: [{ id: 'j1', result: 'ok' }] });
  expect(deploy.seen).toHaveLength(1);
});

test('reads go on beside a job, and jobs that wait count against the limit on calls', async () => {
  const tools = { render: job('read'), look: spy('read', () => 'seen') };
  const first = calls(call('render', { n: 1 }), call('look'), call('render', { n: 2 }), call('render', { n: 3 }));
  const { agent } = setUp([first], { tools, limits: { toolCalls: 3 }, parallelReads: 1 });
  expect((await agent.run('Go')).pending.map(({ id }) => id)).toEqual(['j1', 'j3']);
  expect(tools.look.seen).toHaveLength(1);
});

test('an approved job starts once, with the edited arguments', async () => {
  const { agent, deploy, model, reply } = await parked(job('write', undefined, { approval: true }));
  const waiting = await agent.resume('r', { replies: [{ id: 'a1', approved: true, args: { app: 'api' } }] });
  expect(waiting.pending).toMatchObject([{ kind: 'job', args: { app: 'api' } }]);
  expect(ending(await reply({ result: 'ok' }))).toBe('done: complete');
  expect(told(model, 2)).toContain('The approver changed');
  expect(deploy.seen).toHaveLength(1);
});

test("a job's info and result are redacted, and the result passes afterCall", async () => {
  const deploy = spy('write', () => suspend({ token: 'sk-1' }), { approval: false });
  const hooks = { beforeCall: vi.fn(), afterCall: ({ result }) => ({ result: `checked: ${result.note}` }) };
  const { agent, model, reply } = await parked(deploy, { redact: (text) => text.replace(/sk-\d/g, '[KEY]'), hooks });
  await reply({ result: { note: 'used sk-2' } });
  await reply({ result: { note: 'used sk-2' } });
  expect(told(model, 2)).toBe('checked: used [KEY]');
  expect(JSON.stringify(await agent.store.read('r'))).not.toContain('sk-');
  expect(hooks.beforeCall).toHaveBeenCalledTimes(1);
});

test("a file in a job's result is stored once and reaches the model", async () => {
  const { agent, model, reply } = await parked(job('read'));
  const data = Buffer.from('a report of the deployment');
  await reply({ result: [{ type: 'file', mediaType: 'application/pdf', data }] });
  expect(model.requests[1].messages.at(-1).files).toMatchObject([{ data: data.toString('base64') }]);
  expect(JSON.stringify(await agent.store.read('r')).split(data.toString('base64'))).toHaveLength(2);
});

test("a copy of a tool's suspension parks the run too, as when a wrapper adds a field", async () => {
  const deploy = spy('write', () => ({ ...suspend(), traced: true }), { approval: false });
  const { agent } = setUp([calling('deploy', {}), 'It is deployed.'], { tools: { deploy } });
  expect(ending(await agent.run('Deploy it.'))).toBe('waiting: job');
});

test('suspend refuses options that it cannot use', () => {
  expect(() => suspend({}, { deadline: 'soon' })).toThrow('suspend: deadline must be a positive duration');
  expect(() => suspend({}, { timeout: '1h' })).toThrow('has no option "timeout"');
});

test('a tool that runs again gets its info and the reply as they were, and nobody else does', async () => {
  const form = spy('read', (_args, { reply }) =>
    reply ? `${reply.info}${reply.result}`.length : suspend('secret 1', { again: true }),
  );
  const heard = [];
  const { reply, model } = await parked(form, {
    redact: (text) => text.replaceAll('secret', '*'),
    onEvent: (event) => heard.push(event),
  });
  await reply({ result: 'secret 2' });
  expect(told(model, 2)).toBe('16');
  expect(JSON.stringify(heard)).not.toContain('secret');
});
