import { HaltwiseError, memoryStore } from 'haltwise';
import { expect, test, vi } from 'vitest';
import {
  call,
  calling,
  calls,
  done,
  ending,
  expectWellFormed,
  finish,
  promptText,
  setUp,
  spy,
  told,
} from '../support/runs.js';

const logs = () => spy('read', () => 'Error: DATABASE_URL is not set');
const asking = [calling('logs'), calling('ask_user', { question: 'What is the DATABASE_URL?' })];

test('a question waits, invents no answer, and another agent object carries on with the reply as evidence', async () => {
  const { agent, model } = setUp([...asking, finish('Set it.', { done: [done('g1', 'db.internal')] })], {
    tools: { logs: logs() },
  });
  const waiting = await agent.run('Why did the deploy fail?', { goals: ['Find the address'] });
  expect(waiting).toMatchObject({
    status: 'waiting',
    reason: { code: 'question' },
    answer: 'What is the DATABASE_URL?',
  });
  expect(await agent.resume(waiting.runId, { autoApprove: true })).toEqual(waiting);
  expect(model.requests).toHaveLength(2);
  const outcome = await agent
    .with({})
    .resume(waiting.runId, { replies: [{ id: waiting.pending[0].id, answer: 'postgres://db.internal' }] });
  expect(outcome).toMatchObject({
    status: 'done',
    usage: { toolCalls: 1 },
    goals: [{ evidence: [{ tool: 'ask_user' }] }],
  });
});

test('unattended, the model cannot ask, and blocks the goal', async () => {
  const blocked = finish('I need the address.', { blocked: [{ id: 'g1', reason: 'DATABASE_URL is needed' }] });
  const { agent, model } = setUp([...asking, blocked], { tools: { logs: logs() }, askUser: false });
  expect(ending(await agent.run('Why did the deploy fail?'))).toBe('stopped: blocked');
  expect(model.requests[0].tools.map(({ name }) => name)).not.toContain('ask_user');
  expect(told(model, 3)).toContain('Nobody can be asked');
});

test('a message is the next turn, with its own goal, outcome and allowance, and streams like the first', async () => {
  const { agent, model } = setUp([calling('logs'), calling('logs', { n: 2 }), 'Ran out.', '不客气。'], {
    tools: { logs: logs() },
    limits: { steps: 3 },
  });
  const first = await agent.run('Why?', { goals: ['A', 'B'] });
  expect(ending(first)).toBe('stopped: steps');
  const stream = agent.resumeStream(first.runId, { message: '谢谢' });
  const types = [];
  for await (const { type } of stream) types.push(type);
  expect(types).toEqual([
    'resumed',
    'user_message',
    'delta',
    'model_replied',
    'answer_read',
    'goals_changed',
    'halted',
  ]);
  expect(await stream.outcome).toMatchObject({
    status: 'done',
    answer: '不客气。',
    goals: [{ id: 'g1', text: '谢谢' }],
    usage: { steps: 1, toolCalls: 0 },
  });
  expect(promptText(model.requests[3])).toContain('Ran out.');
});

test.each([[{ message: 'Try once more' }], [{ limits: { steps: 10 } }]])(
  'after a stuck verdict, %j gives a fresh allowance',
  async (options) => {
    const tools = { logs: logs() };
    const { agent } = setUp((step) => (step <= 6 ? calling('logs') : 'It is the address.'), { tools });
    const stuck = await agent.run('Why?');
    expect(ending(stuck)).toBe('stopped: repeat');
    expect(await agent.resume(stuck.runId)).toEqual(stuck);
    expect(ending(await agent.resume(stuck.runId, options))).toBe('done: complete');
    expect(tools.logs.seen).toHaveLength(3);
  },
);

test('a message that is sent again under its id starts no second turn', async () => {
  const { agent, model } = setUp((step) => `Reply ${step}.`);
  const { runId } = await agent.run('Hi');
  const first = await agent.resume(runId, { message: 'Yes', messageId: 'm1' });
  expect(await agent.resume(runId, { message: 'Yes', messageId: 'm1' })).toEqual(first);
  expect((await agent.resume(runId, { message: 'Yes', messageId: 'm2' })).answer).toBe('Reply 3.');
  expect(model.requests).toHaveLength(3);
});

test('a message that is sent again while its turn waits cancels nothing', async () => {
  const { agent } = setUp(['Hello.', calling('refund')], { tools: { refund: spy('write', () => 'ok') } });
  const { runId } = await agent.run('Hi');
  const waiting = await agent.resume(runId, { message: 'Refund me' });
  expect(await agent.resume(runId, { message: 'Refund me' })).toEqual(waiting);
});

test('"never mind" cancels the approval, and a late yes runs nothing', async () => {
  const refund = spy('write', () => 'refunded');
  const { agent, model } = setUp([calls(call('refund', { n: 1 }), call('refund', { n: 2 })), 'All right.'], {
    tools: { refund },
  });
  const { runId, pending } = await agent.run('Refund me');
  expect(await agent.resume(runId, { message: 'Never mind', autoApprove: true })).toMatchObject({
    status: 'done',
    pending: [],
  });
  await expect(agent.resume(runId, { replies: [{ id: pending[0].id, approved: true }] })).rejects.toMatchObject({
    code: 'BAD_REPLY',
  });
  expect(refund.seen).toEqual([]);
  expectWellFormed(model.requests[1].messages);
});

test('aborting a run that waits cancels its approval', async () => {
  const { agent } = setUp([calling('refund')], { tools: { refund: spy('write', () => 'refunded') } });
  expect(await agent.abort((await agent.run('Refund me')).runId)).toMatchObject({
    reason: { code: 'aborted' },
    pending: [],
  });
});

test('a busy run refuses a second writer, and a second run with its id joins it', async () => {
  let release = () => {};
  const { agent, model } = setUp(
    () =>
      new Promise((resolve) => {
        release = () => resolve('Hello.');
      }),
  );
  const runs = [agent.run('Hi', { id: 'r' }), agent.run('Hi', { id: 'r' })];
  await vi.waitFor(() => expect(model.requests).toHaveLength(1));
  await expect(agent.resume('r')).rejects.toMatchObject({
    name: 'HaltwiseError',
    code: 'RUN_BUSY',
  });
  release();
  const [first, second] = await Promise.all(runs);
  expect(second).toEqual(first);
  expect(await agent.run('Hi', { id: 'r' })).toEqual(first);
  expect(model.requests).toHaveLength(1);
});

test("another agent's, another owner's and an unknown run are refused with typed errors", async () => {
  const { agent } = setUp(['Hello.'], { name: 'refunds' });
  await agent.run('Hi', { id: 'r', owner: 'a' });
  await expect(agent.with({ name: 'deploys' }).resume('r')).rejects.toMatchObject({ code: 'WRONG_AGENT' });
  await expect(agent.run('Hi', { id: 'r', owner: 'b' })).rejects.toMatchObject({ code: 'CONFLICT' });
  await expect(agent.resume('nope')).rejects.toMatchObject({ code: 'RUN_NOT_FOUND' });
  await expect(agent.get('nope')).rejects.toBeInstanceOf(HaltwiseError);
});

test('a queued run is driven by a later resume, and handed over at the end of a step', async () => {
  const drain = new AbortController();
  const tools = { logs: spy('read', () => drain.abort()) };
  const { agent } = setUp([calling('logs'), 'Done.'], { tools });
  const { runId, status } = await agent.enqueue('Go');
  expect(status).toBe('queued');
  expect(await agent.resume(runId, { drain: drain.signal })).toMatchObject({
    status: 'queued',
    usage: { steps: 1, toolCalls: 1 },
  });
  expect((await agent.resume(runId, { onlyIfDue: true })).status).toBe('done');
});

test('the log records what changed in the agent between resumes, and only that', async () => {
  const { agent, events } = setUp(() => 'Hello.', { instructions: 'Be brief.', locale: 'zh' });
  const first = await agent.run('Hi');
  await agent.resume(first.runId, { message: 'Again' });
  await agent.with({ instructions: 'Be kind.', locale: undefined }).resume(first.runId, { message: 'Once more' });
  expect((await events(first, 'configured')).slice(1).map(({ config, unset }) => ({ config, unset }))).toEqual([
    { config: { instructions: 'Be kind.' }, unset: ['locale'] },
  ]);
});

test('with redact, a password reaches neither the store nor the model, wherever it turns up', async () => {
  const secret = 'hun"ter2';
  const store = memoryStore();
  const tools = {
    leak: spy('read', () => ({ url: `db://${secret}` })),
    fail: spy('read', () => Promise.reject(new Error(`bad login ${secret}`))),
    lose: spy('write', () => Promise.reject(new Error(`lost ${secret}`)), { approval: false }),
    save: spy('write', () => 'ok', { approval: { impact: () => ({ set: secret }) } }),
  };
  const script = [
    calls(call('leak'), call('fail'), call('ask_user', { question: 'Password?' }), call('save'), call('lose')),
    'Done.',
    'Done.',
    'Done.',
    'Bye.',
  ];
  const checks = { c: () => ({ ok: false, message: secret }) };
  const { agent, model } = setUp(script, { tools, store, checks, redact: (text) => text.replaceAll(secret, '***') });
  const { runId } = await agent.run(`Use ${secret}`, {
    history: [{ role: 'user', content: secret }],
    goals: [{ text: secret, check: 'c' }],
  });
  await agent.resume(runId, { replies: [{ id: 'q1', answer: secret }] });
  await agent.resume(runId, { replies: [{ id: 'a2', approved: false, reason: secret }] });
  expect((await agent.resume(runId, { message: secret })).answer).toBe('Bye.');
  expect(JSON.stringify([await store.read(runId), await store.list(), model.requests])).not.toContain('ter2');
});

test('a greedy redact pattern takes the secret and leaves the fields beside it', async () => {
  const result = { dsn: 'password=abc', pin: 4321, rows: [{ token: 't0p' }], cause: 'CARD_EXPIRED' };
  const redact = (text) => text.replace(/password=\S+/g, 'password=***').replace(/"(token|pin)":\S+/g, '"$1":"***"');
  const tools = {
    look: spy('read', () => result),
    fail: spy('read', () => ({ ok: false, error_code: 'password=abc' })),
  };
  const { agent, model, events } = setUp([calling('look'), calling('fail'), 'Done.'], { tools, redact });
  const log = await events(await agent.run('Go'));
  expect(JSON.parse(told(model, 2))).toEqual({
    dsn: 'password=***',
    pin: '***',
    rows: [{ token: '***' }],
    cause: 'CARD_EXPIRED',
  });
  expect(JSON.stringify(log)).not.toContain('=abc');
});

test("a wrap-up's answer is not made a success by an abort and a fresh allowance", async () => {
  const controller = new AbortController();
  const { agent } = setUp(['I ran out of steps.', 'It is the address.'], {
    tools: { logs: logs() },
    limits: { steps: 1 },
  });
  const onEvent = ({ type }) => type === 'model_replied' && controller.abort();
  const { runId } = await agent.run('Why?', { signal: controller.signal, onEvent });
  expect((await agent.resume(runId, { limits: { steps: 20 } })).answer).toBe('It is the address.');
});

test('the same words after a question are a new turn', async () => {
  const { agent } = setUp([calling('ask_user', { question: 'Sure?' }), 'Done.'], { tools: { logs: logs() } });
  expect((await agent.resume((await agent.run('yes')).runId, { message: 'yes' })).status).toBe('done');
});
