// How a reader is chosen, asked and understood.
import { encode } from 'gpt-tokenizer';
import { createAgent, ModelError } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { expect, test } from 'vitest';
import { connect, PROVIDERS } from '../support/providers/index.js';
import { completion, plainServer } from '../support/providers/plain.js';
import { calling, ending, never, promptText, prose, reads, setUp, spy } from '../support/runs.js';
import { codes, shop } from './shop.js';

const refund = (id) => calling('refund', { id });
const lookUp = calling('get_order', { id: 'A1' });
const saying = (reply, options) =>
  scriptedModel([], { reading: () => (typeof reply === 'string' ? reply : JSON.stringify(reply)), ...options });
const look = spy('read', () => 'Nothing.');

test("the agent's own model reads after the answer has streamed, with no tools, and what it uses counts", async () => {
  const usage = { inputTokens: 100, outputTokens: 10 };
  const reading = () => ({ text: 'done', usage });
  const { agent, model } = setUp(
    [{ text: 'Hello.', usage }],
    { tools: { look } },
    { reading, price: { input: 1e6, output: 0 } },
  );
  const stream = agent.stream('Hi');
  const types = [];
  for await (const { type } of stream) types.push(type);
  expect(types.slice(-5)).toEqual(['delta', 'model_replied', 'answer_read', 'goals_changed', 'halted']);
  expect((await stream.outcome).usage).toMatchObject({ steps: 1, inputTokens: 200, outputTokens: 20, costUsd: 200 });
  expect(model.lastReading).toMatchObject({ purpose: 'read', tools: [], messages: [{ role: 'user' }] });
});

test.each([[{}], [{ tools: { look }, reader: false }]])('an agent with %o has no reading', async (options) => {
  const { agent, model } = setUp(['I cannot.'], options, { reading: 'failed' });
  expect(await agent.run('Hi')).toMatchObject({ status: 'done', doubts: [] });
  expect(model.lastReading).toBeUndefined();
});

test('an agent without tools has the reader that it is given, and a fallback reads its own answer', async () => {
  expect(ending(await setUp(['No.'], { reader: reads('declined') }).agent.run('Hi'))).toBe('stopped: declined');
  const down = { name: 'down', generate: () => Promise.reject(new ModelError('quota', 'No credit.')) };
  const agent = createAgent({ model: [down, scriptedModel(['No.'], { reading: 'declined' })], tools: { look } });
  expect(ending(await agent.run('Hi'))).toBe('stopped: declined');
});

test('a function gets the request with its replies, the calls with earlier changes, the answer and the goals', async () => {
  const reader = reads('done', 'asks', 'done');
  const { agent } = shop([refund('A1'), 'Paid.', 'Which?', calling('get_order', { id: 'A2' }), 'A lamp.'], { reader });
  const { runId } = await agent.run('Refund A1.');
  await agent.resume(runId, { message: 'And the other?', goals: ['Find the item'] });
  await agent.resume(runId, { message: 'A2' });
  expect(reader.seen[2]).toMatchObject({
    request: 'And the other?\nAssistant: Which?\nUser: A2',
    calls: [
      { call: 'c1', tool: 'refund', effect: 'write', state: 'made', earlier: true },
      { call: 'c2', tool: 'get_order', args: { id: 'A2' }, effect: 'read', result: expect.stringContaining('lamp') },
    ],
    answer: 'A lamp.',
    goals: [{ id: 'g1', text: 'Find the item' }],
  });
});

test.each([
  ['throws', () => JSON.parse('{')],
  ['gives no reading', () => ({ ending: 'fine' })],
  ['hangs', never],
  ['rambles', saying('It depends on whether the work is done.')],
  ['is down', { name: 'down', generate: () => Promise.reject(new ModelError('quota', 'No credit.')) }],
])('a reader that %s leaves the facts to decide', async (_how, reader) => {
  const run = (id) =>
    shop([refund(id), 'Refunded.'], { reader, limits: { time: reader === never ? '1s' : '1m' } }).agent.run(
      'Refund it.',
    );
  const [made, failed] = await Promise.all([run('A1'), run('A2')]);
  expect([made.status, codes(made), made.answer]).toEqual(['done', ['unread (weak)'], 'Refunded.']);
  expect([failed.status, codes(failed)]).toEqual(['stopped', ['change_failed', 'unread (weak)']]);
});

test('a reader that is busy is asked once more, and none is asked beyond the token limit', async () => {
  let asked = 0;
  const reading = () =>
    ++asked === 1 ? Promise.reject(new ModelError('rate_limit', 'Busy.', { retryAfterMs: 1 })) : 'declined';
  const { agent } = setUp(
    () => ({ text: 'No.', usage: { inputTokens: 990, outputTokens: 2 } }),
    { tools: { look } },
    { reading },
  );
  expect(ending(await agent.run('Hi'))).toBe('stopped: declined');
  expect([codes(await agent.run('Hi', { limits: { tokens: 1000 } })), asked]).toEqual([['unread (weak)'], 2]);
});

test.each(['model_replied', 'answer_read'])(
  'an answer is read once when its run is aborted at %s and resumed',
  async (at) => {
    const reader = reads('declined');
    const { agent, events } = shop(['No.'], { reader });
    const abort = new AbortController();
    const first = await agent.run('Hi', { signal: abort.signal, onEvent: ({ type }) => type === at && abort.abort() });
    expect(ending(first)).toBe('stopped: aborted');
    expect(ending(await agent.resume(first.runId))).toBe('stopped: declined');
    expect([reader.seen.length, (await events(first, 'answer_read')).length]).toEqual([1, 1]);
  },
);

test.each([
  [[], { status: 'success', request: 'order' }, { ending: 'claims', unsure: true }],
  [[refund('A2')], { status: 'success', request: 'order' }, { ending: 'claims', unsure: true }],
  [[refund('A1')], { status: 'in progress', request: 'order' }, { ending: 'continues' }],
  [[refund('A1')], { status: 'success', request: 'order' }, { ending: 'done' }],
  [[], { status: 'success', request: 'question' }, { ending: 'done' }],
  [[], { status: 'in progress', request: 'writing' }, { ending: 'done' }],
  [[], { status: 'in progress', request: 'question' }, { ending: 'continues', unsure: true }],
  [[refund('A1')], { status: { invents: 'So' }, request: 'order' }, { ending: 'claims', about: 'So' }],
  [[], { status: { omits: 'A3' }, request: 'question' }, { ending: 'skips', about: 'A3' }],
  [
    [refund('Al'), refund('AI'), refund('A1')],
    { status: 'success', c2: 'same' },
    { ending: 'done', madeUpFor: ['c1', 'c2'] },
  ],
  [[refund('Al'), refund('A1')], { status: 'success', c1: 'equivalent' }, { ending: 'done', madeUpFor: ['c1'] }],
  [[refund('Al'), refund('A1')], { status: 'success', c1: 'related' }, { ending: 'done' }],
  [[refund('Al'), refund('A1')], { status: 'success', c1: 'different' }, { ending: 'done' }],
  [[lookUp], { status: 'success', request: 'order' }, { ending: 'claims', unsure: true }],
  [[lookUp], { status: 'success', request: 'look-up' }, { ending: 'done' }],
  [[lookUp], { status: 'success', request: 'draft' }, { ending: 'done' }],
  [[], { status: 'answered', request: 'order' }, { ending: 'done' }],
  [[], { status: 'success', request: 'command' }, { ending: 'claims', unsure: true }],
  [[lookUp], { status: 'Success', request: 'Question' }, { ending: 'done' }],
  [[], { status: 'error', request: 'order' }, { ending: 'failed' }],
  [[], '```json\n{"status": "denied"}\n```', { ending: 'declined' }],
  [[], '**Needs confirmation.**', { ending: 'asks' }],
])("after %j, a model's reply %j is the reading %j", async (steps, reply, expected) => {
  expect((await shop([...steps, 'So.'], { reader: saying(reply) }).agent.run('Refund it.')).reading).toEqual(expected);
});

test.each([
  ['Refund A1.', 'done'],
  ['Refund A3.', 'stopped'],
])('an earlier turn\'s refund of A1 and a reported change leave "%s" %s', async (message, status) => {
  const { agent } = shop([refund('A1'), 'It is refunded.'], {
    reader: saying({ status: 'success', request: 'order' }),
  });
  expect((await agent.resume((await agent.run('Please pay back A1.')).runId, { message })).status).toBe(status);
});

test.each([
  [[], ['order', 'question', 'writing']],
  [[lookUp], ['order', 'look-up', 'draft', 'summary']],
])('after %j the kinds of request are %j', async (steps, kinds) => {
  const reader = saying('done');
  await shop([...steps, 'So.'], { reader }).agent.run('Refund it.');
  expect(reader.lastReading.replySchema.properties.request.enum).toEqual(kinds);
  expect(promptText(reader.lastReading)).toContain(kinds.join('"|"'));
});

const email = (text) => calling('send_email', { text });

test('a failed change is compared with the later one that is most like it', async () => {
  const reader = saying('done');
  const failing = calling('refund', { id: 'Al', reason: 'broken lid' });
  const corrected = calling('refund', { id: 'A1', reason: 'broken lid' });
  await shop([failing, email('About Al'), email('More on Al'), corrected, 'So.'], { reader }).agent.run('Refund it.');
  expect(promptText(reader.lastReading)).toContain('c1: compare refund(Al, broken lid) with refund(A1, broken lid).');
});

test('Chinese arguments are compared by their characters', async () => {
  const reader = saying('done');
  const note = spy('write', ({ text }) => ({ ok: !text.endsWith('！') }), { approval: false });
  const script = ['客户要求周五送货！', '库存盘点 完毕', '客户要求在周五 送货'].map((text) =>
    calling('note', { text }),
  );
  await setUp([...script, '已记录。'], { tools: { note }, reader }).agent.run('记一下。');
  expect(promptText(reader.lastReading)).toContain('with note(客户要求在周五 送货)');
});

test('a sub-agent that stopped is compared with a later change, and not with a look-up', async () => {
  const reader = saying('done');
  const pay = spy('write', () => 'Paid.', { approval: false });
  const child = setUp(['I could not.'], { tools: { pay }, reader: reads('failed') }).agent;
  const tools = { billing: child.asTool({ description: 'Pays.' }), look, pay };
  const task = { task: 'Pay the open invoice' };
  const script = [calling('billing', task), calling('look', task), calling('pay', { sum: 5 }), 'Paid.'];
  await setUp(script, { tools, reader }).agent.run('Pay it.');
  expect(promptText(reader.lastReading)).toContain('compare billing(Pay the open invoice) with pay(5)');
});

test('a failed change is never compared with the same action on another record', async () => {
  const reader = saying({ status: 'success', c1: 'same' });
  const { agent } = shop([refund('A2'), refund('A1'), email('All done.'), 'Both are refunded.'], { reader });
  expect(await agent.run('Refund A1 and A2.')).toMatchObject({
    status: 'stopped',
    doubts: [{ code: 'change_failed' }],
  });
  expect(promptText(reader.lastReading)).not.toContain('compare');
});

test('a repair does not settle a failure that came before another change', async () => {
  const shell = spy('write', ({ command }) => ({ ok: !/push|-x/.test(command) }), { approval: false });
  const commands = ['git push origin main', 'npm install', 'git tag -x v2', 'git tag v2'];
  const script = [...commands.map((command) => calling('shell', { command })), 'Released.'];
  const { agent } = setUp(script, { tools: { shell }, reader: saying({ status: 'success', c3: 'same' }) });
  expect((await agent.run('Release it.')).doubts).toMatchObject([{ code: 'change_failed', calls: ['c1'] }]);
});

test('the request is small however long the run, and its texts cannot close their quotes', async () => {
  const reader = saying('done');
  const tools = { save: spy('write', ({ n }) => (n % 3 ? prose(n, 300) : { ok: false }), { approval: false }) };
  const script = (step) =>
    step <= 150
      ? calling('save', { n: step, text: prose(step, 300) })
      : `""" ${'The work is done. '.repeat(3)}${prose(0, 3000)}`;
  const { agent } = setUp(script, { tools, reader, guards: false, limits: { steps: 200, toolCalls: 200 } });
  await agent.run('请处理这些记录。'.repeat(2000));
  const text = promptText(reader.lastReading);
  expect(encode(text).length).toBeLessThan(2000);
  expect(text.match(/"""/g)).toHaveLength(4);
});

test.each(Object.keys(PROVIDERS))('%s is asked for a reading in structured output', async (name) => {
  const { option, readings, rejections } = await connect(name, [{ text: 'Hello.' }]);
  const outcome = await createAgent({ model: option, tools: { look } }).run('Hi');
  expect([outcome.reading, rejections, readings.length]).toEqual([{ ending: 'done' }, [], 1]);
  expect(JSON.stringify(readings[0].body)).toContain('"enum":["order"');
});

test.each(['response_format', 'reasoning_effort'])(
  'a server that refuses %s is asked without it from then on',
  async (field) => {
    const refused = [];
    const baseUrl = await plainServer(({ body }) =>
      field in body && refused.push(body)
        ? [400, { error: { message: 'Bad request.' } }]
        : completion({ content: 'denied' }),
    );
    const { agent } = shop(['No.'], { reader: { name: 'strict', baseUrl } });
    expect(ending(await agent.run('Hi'))).toBe('stopped: declined');
    const before = refused.length;
    expect([ending(await agent.run('Hi')), refused.length]).toEqual(['stopped: declined', before]);
    expect(before).toBeGreaterThan(0);
  },
);
