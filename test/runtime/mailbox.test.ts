import { createAgent, suspend, turnsOf } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { expect, test } from 'vitest';
import { call, calling, calls, ending, expectWellFormed, reads, setUp, spy, told } from '../support/runs.js';

const after = (sending, value) => Promise.resolve(sending).then(() => value);
const approve = (id) => ({ replies: [{ id, approved: true }] });

test('a message sent while a tool runs is stored at once, and heard before the next model call', async () => {
  const look = spy('read', async () => {
    expect((await agent.send('r', 'Use my other card.', { messageId: 'm' })).status).toBe('running');
    await agent.send('r', 'Use my other card.', { messageId: 'm' });
    expect(JSON.stringify(await agent.store.read('r'))).toContain('other card');
    return 'found';
  });
  const heard = [];
  const onEvent = ({ seq }) => heard.push(seq);
  const { agent, model, events } = setUp([calling('look'), 'Done.'], { tools: { look }, onEvent });
  const outcome = await agent.run('Refund A1.', { id: 'r' });
  expect(ending(outcome)).toBe('done: complete');
  expect(told(model, 2)).toBe('found\nUse my other card.');
  expect(heard).toEqual((await events(outcome)).map(({ seq }) => seq));
});

test.each(['model', 'reader'])(
  'a message sent while the %s works on the answer gets an answer of its own',
  async (who) => {
    const send = (here) => here === who && agent.send('r', 'And B2?', { messageId: 'm' });
    const { agent, events } = setUp(async (step) => (step === 1 ? after(send('model'), 'A1 is sent.') : 'B2 too.'), {
      reader: async () => after(send('reader'), { ending: 'done' }),
    });
    const turns = turnsOf(await events(await agent.run('A1?', { id: 'r' })));
    expect(turns.map(({ task, status, answer }) => [task, status, answer])).toEqual([
      ['A1?', 'done', 'A1 is sent.'],
      ['And B2?', 'done', 'B2 too.'],
    ]);
  },
);

test.each([
  ['a question', calling('ask_user', { question: 'Close your account too?' }), 'waiting: question'],
  ['an approval', calling('refund'), 'waiting: approval'],
])('an early message does not settle %s', async (_name, reply, waits) => {
  const { agent, events } = setUp(async () => after(agent.send('r', 'yes please'), reply), {
    tools: { refund: spy('write', () => 'ok') },
    askUser: true,
  });
  const outcome = await agent.run('Refund A1.', { id: 'r' });
  expect(ending(outcome)).toBe(waits);
  expect(await events(outcome, 'input_received')).toEqual([]);
});

test('the model is told that an early message does not answer its plain question', async () => {
  const script = async (step) => (step === 1 ? after(agent.send('r', 'yes please'), 'Close it too?') : 'So, close it?');
  const { agent, model, events } = setUp(script, { reader: reads('asks') });
  const outcome = await agent.run('Refund A1.', { id: 'r' });
  expect(outcome.pending).toMatchObject([{ question: 'So, close it?' }]);
  expect(told(model, 2)).toMatch(/^yes please\n.*before they saw your question/);
  expect(await events(outcome, 'input_received')).toEqual([]);
});

test('a model that takes an early message for its answer all the same makes no change unasked', async () => {
  const close = spy('write', () => 'closed', { approval: false });
  const script = (step) => (step === 1 ? after(agent.send('r', 'yes please'), 'Close it too?') : calling('close'));
  const { agent } = setUp(script, { reader: reads('asks'), tools: { close } });
  expect(ending(await agent.run('Refund A1.', { id: 'r', autoApprove: true }))).toBe('waiting: approval');
  expect(close.seen).toEqual([]);
});

test('a message that the model has not heard is no reason to repeat a change', async () => {
  const refund = spy('write', () => 'ok', { approval: false });
  const script = (step) => after(step === 2 && agent.send('r', 'thanks'), step < 3 ? calling('refund') : 'Done.');
  const { agent } = setUp(script, { tools: { refund } });
  await agent.run('Refund A1.', { id: 'r' });
  expect(refund.seen).toHaveLength(1);
});

test.each([false, true])('a second approval is taken while the first call runs (in a sub-agent: %s)', async (below) => {
  const prefix = below ? 'c1.' : '';
  const refund = spy('write', async (_args, _info, count) => {
    if (count === 1) await agent.with({}).resume('r', approve(`${prefix}a2`));
    return 'ok';
  });
  const model = scriptedModel([calls(call('refund', { id: 'A' }), call('refund', { id: 'B' })), 'Refunded.']);
  const worker = createAgent({ model, tools: { refund } });
  const tools = { billing: worker.asTool({ description: 'Refunds.' }) };
  const agent = below ? setUp([calling('billing', { task: 'Both' }), 'Refunded.'], { tools }).agent : worker;
  await agent.run('Refund both.', { id: 'r' });
  expect(ending(await agent.resume('r', approve(`${prefix}a1`)))).toBe('done: complete');
  expect(refund.seen).toHaveLength(2);
  expectWellFormed(model.requests[1].messages);
});

test("a sub-agent's job may call back before its tool has returned", async () => {
  const deploy = spy('write', async (_args, { job }) => {
    await agent.resume(job.runId, { replies: [{ id: job.id, result: 'live' }] });
    return suspend();
  });
  const child = setUp([calling('deploy'), 'Live.'], { tools: { deploy } });
  const tools = { ops: child.agent.asTool({ description: 'Deploys.' }) };
  const { agent } = setUp([calling('ops', { task: 'Deploy' }), 'Live.'], { tools });
  expect(ending(await agent.run('Go', { id: 'r', autoApprove: true }))).toBe('done: complete');
  expect(told(child.model, 2)).toBe('live');
});

test('two messages to a run that nobody drives are both heard', async () => {
  const { agent, model, events } = setUp(() => 'Noted.');
  await agent.run('Hello', { id: 'r' });
  await Promise.all([agent.send('r', 'first'), agent.send('r', 'second')]);
  const turns = turnsOf(await events(await agent.resume('r')));
  expect(turns.map(({ status }) => status)).toEqual(['done', 'done']);
  expect(told(model, 2)).toBe('first\nsecond');
});

test('other content under a known id is a conflict', async () => {
  const { agent } = setUp(() => 'Noted.');
  const file = (text) => [{ type: 'file', mediaType: 'text/plain', data: Buffer.from(text) }];
  await agent.run('red', { id: 'r' });
  await expect(agent.run('green', { id: 'r' })).rejects.toMatchObject({ code: 'CONFLICT' });
  await agent.resume('r', { message: file('one'), messageId: 'm' });
  await agent.resume('r', { message: file('one'), messageId: 'm' });
  await expect(agent.send('r', file('two'), { messageId: 'm' })).rejects.toMatchObject({ code: 'CONFLICT' });
});

test('an owner that is undefined is refused by every method', async () => {
  const { agent } = setUp(() => 'Noted.');
  await agent.run('Hi', { id: 'r', owner: 'ann' });
  const slip = { owner: undefined };
  const tries = [
    ...['run', 'get', 'resume', 'abort', 'messages'].map((method) => agent[method]('r', slip)),
    agent.send('r', 'Hi', slip),
    agent.file('r', 'digest', slip),
    agent.mayDecide('r', { id: 'a1', ...slip }),
  ];
  await Promise.all(tries.map((tried) => expect(tried).rejects.toThrow('owner is undefined')));
});

test.each([
  ['Close it too?', 'waiting: question'],
  [calling('refund'), 'waiting: approval'],
])('a message that a slow guardrail holds until the run waits settles nothing: %j', async (reply, waits) => {
  let sent: Promise<unknown> | undefined;
  let checks = 0;
  const beforeMessage = async ({ text }) => void (text === 'yes please' && ++checks && (await running));
  const script = () => {
    sent ??= agent.resume('r', { message: 'yes please' });
    return reply;
  };
  const { agent, events } = setUp(script, {
    hooks: { beforeMessage },
    reader: reads('asks'),
    tools: { refund: spy('write', () => 'ok') },
  });
  const running = agent.run('Refund A1.', { id: 'r' });
  await running;
  const outcome = await sent;
  expect([ending(outcome), checks]).toEqual([waits, 1]);
  expect([...(await events(outcome, 'input_received')), ...(await events(outcome, 'call_finished'))]).toEqual([]);
});

test("a job's early result stands although its tool then throws", async () => {
  const deploy = spy('write', async (_args, { job }) => {
    await agent.resume(job.runId, { replies: [{ id: job.id, result: 'live' }] });
    throw new Error('socket hang up');
  });
  const { agent } = setUp([calling('deploy'), 'Live.'], { tools: { deploy } });
  expect((await agent.run('Go', { autoApprove: true })).changes).toMatchObject([{ state: 'made' }]);
});

test('a message that joins a turn lets a write run again only if a person approves', async () => {
  const tools = { refund: spy('write', () => 'ok', { approval: false }), check: spy('read', () => suspend()) };
  const { agent } = setUp([calling('refund'), calling('check'), calling('refund')], { tools });
  await agent.run('Refund A1.', { id: 'r' });
  await agent.resume('r', { message: 'How long?' });
  expect(ending(await agent.resume('r', { replies: [{ id: 'j2', result: 'ok' }] }))).toBe('waiting: approval');
  expect(tools.refund.seen).toHaveLength(1);
});

test('a known id with another context is a conflict', async () => {
  const { agent } = setUp(() => 'Noted.');
  await agent.run('Hi', { id: 'r', context: { shop: 'a' } });
  await agent.run('Hi', { id: 'r', context: { shop: 'a' } });
  await expect(agent.run('Hi', { id: 'r', context: { shop: 'b' } })).rejects.toMatchObject({ code: 'CONFLICT' });
});
