import { createAgent, tool } from 'haltwise';
import { expect, test } from 'vitest';
import { connect, GET_ORDER, KEY, PROVIDERS } from '../support/providers/index.js';

const lookUp = (id) => ({ tool: 'get_order', args: { id } });
const failure = (status, message, more, headers) => ({ status, headers, body: { error: { message, ...more } } });

function shop(model, options = {}, describe = (id) => `Order ${id} has shipped.`) {
  const ran = [];
  const run = ({ id }) => {
    ran.push(id);
    return describe(id);
  };
  const get_order = tool({ description: GET_ORDER.description, input: GET_ORDER.schema, effect: 'read', run });
  return { ran, agent: createAgent({ model, tools: { get_order }, ...options }) };
}

/** A request's messages without the cache points, which move. */
function conversation({ body }) {
  const plain = (_, value) => (value?.length === 1 && value[0]?.type === 'text' ? value[0].text : value);
  const text = JSON.stringify(body.messages ?? body.contents ?? body.input, plain);
  return JSON.parse(text, (key, value) => (key === 'cache_control' ? undefined : value));
}

test.each(Object.keys(PROVIDERS))(
  '%s accepts a whole run with warnings, and each prompt extends the last',
  async (name) => {
    const { option, requests, rejections } = await connect(name, [
      { reasoning: 'Both at once.', calls: [lookUp('A1'), { tool: 'no such.tool', args: {} }, lookUp('B2')] },
      { reasoning: 'Once more.', text: 'Checking again.', calls: [lookUp('A1')] },
      { reasoning: 'Enough.', text: 'Both have shipped.' },
      { reasoning: 'Polite.', text: 'You are welcome.' },
    ]);
    const { agent } = shop(option);
    const outcome = await agent.run('Where are A1 and B2?');
    const next = await agent.resume(outcome.runId, { message: 'Thanks.' });
    expect(rejections).toEqual([]);
    expect([outcome.status, outcome.text, next.text]).toEqual(['done', 'Both have shipped.', 'You are welcome.']);
    const prompts = requests.map(conversation);
    for (const [index, prompt] of prompts.slice(1).entries()) {
      expect(prompt.slice(0, prompts[index].length)).toEqual(prompts[index]);
    }
  },
);

test('a model without tool calls does a whole run in the text form', async () => {
  const { option, rejections } = await connect('ollama', [
    { text: 'Thought: Look it up.\nAction: get_order[A1]\nObservation: It was lost at sea.' },
    { text: 'Thought: I know now.\nFinal Answer: A1 has shipped.' },
  ]);
  const { agent, ran } = shop(`text:${option}`);
  expect(await agent.run('Where is A1?')).toMatchObject({ status: 'done', text: 'A1 has shipped.' });
  expect([ran, rejections]).toEqual([['A1'], []]);
});

test('a tagged call and mangled arguments both run', async () => {
  const { option } = await connect('qwen', [
    { text: '<tool_call>\n{"name": "get_order", "arguments": {"id": "A1"}}\n</tool_call>' },
    { calls: [{ tool: 'get_order', args: "{id: 'B2',}" }] },
    { text: 'Both have shipped.' },
  ]);
  const { agent, ran } = shop(option);
  expect((await agent.run('Where are A1 and B2?')).status).toBe('done');
  expect(ran).toEqual(['A1', 'B2']);
});

test.each([
  ['cut by the output cap', { calls: [{ tool: 'get_order', args: '{"id":"A' }], finish: 'length' }],
  ['broken off', { calls: [lookUp('B2')], broken: 'reset' }],
  ['empty', {}],
  ['repeating', { text: 'I will check the order again. '.repeat(200), broken: 'hang' }],
  ['slowed down', failure(429, 'Slow down.', {}, { 'retry-after-ms': '10' })],
])('%s: nothing of that reply runs, and the run goes on', async (_, turn) => {
  const { option, rejections } = await connect('anthropic', [
    turn,
    { calls: [lookUp('A1')] },
    { text: 'It has shipped.' },
  ]);
  const { agent, ran } = shop(option);
  expect(await agent.run('Where is A1?')).toMatchObject({ status: 'done', text: 'It has shipped.' });
  expect([ran, rejections]).toEqual([['A1'], []]);
});

test('a refused tool choice is asked again without it', async () => {
  const { option, requests } = await connect('deepseek', [
    { calls: [{ tool: 'update_goals', args: { add: ['Find A1'] } }] },
    failure(402, 'Insufficient Balance'),
  ]);
  await shop(option, { planning: 'upfront' }).agent.run('Where is A1?');
  expect(requests.slice(0, 2).map(({ body }) => body.tool_choice?.function.name)).toEqual(['update_goals', undefined]);
});

test('out of credit fails at once, with the cause and without the key', async () => {
  const { option, requests } = await connect('openai chat', [
    failure(429, `No quota is left for ${KEY}.`, { code: 'insufficient_quota' }),
  ]);
  const outcome = await shop(option).agent.run('Where is A1?');
  expect(outcome).toMatchObject({ status: 'failed', reason: { code: 'model_error' } });
  expect(outcome.reason.message).toContain('No quota is left');
  expect(JSON.stringify(outcome)).not.toContain(KEY);
  expect(requests).toHaveLength(1);
});

test('a fallback takes over in mid-run from a model that signs its thoughts', async () => {
  const first = await connect('anthropic', [{ reasoning: 'Look.', calls: [lookUp('A1')] }, failure(402, 'No credit.')]);
  const second = await connect('google', [{ text: 'It has shipped.' }]);
  const { agent, ran } = shop([first.option, second.option]);
  expect((await agent.run('Where is A1?')).status).toBe('done');
  expect([ran, first.rejections, second.rejections]).toEqual([['A1'], [], []]);
});

test('after an overflow the prompt is made to fit the window that the provider named', async () => {
  const { option, requests, rejections } = await connect('kimi', [
    ...['A1', 'B2', 'C3', 'D4'].map((id) => ({ calls: [lookUp(id)] })),
    failure(400, 'Your request exceeded model token limit: 6000 (requested: 7500)'),
    { text: 'All have shipped.' },
  ]);
  const history = (id) =>
    Array.from({ length: 200 }, (_, stop) => `${id} passed depot ${id.repeat(3)}${stop}.`).join('\n');
  expect((await shop(option, {}, history).agent.run('Where are my orders?')).status).toBe('done');
  const [refused, accepted] = requests.slice(-2).map(({ body }) => JSON.stringify(body).length);
  expect(accepted).toBeLessThan(refused * 0.8);
  expect(rejections).toEqual([]);
});

test('cached tokens are charged at their own price', async () => {
  const usage = { input: 10_000, cached: 8000, written: 1000, output: 100 };
  const { option } = await connect('anthropic', [{ text: 'Hello.', usage }]);
  const outcome = await createAgent({ model: option }).run('Hi.');
  expect(outcome.usage.costUsd).toBeCloseTo((1000 * 3 + 8000 * 0.3 + 1000 * 3.75 + 100 * 15) / 1e6, 8);
});

test('without reported usage, tokens are estimated', async () => {
  const { option } = await connect('endpoint', [{ text: 'Hello there.' }]);
  const { usage } = await createAgent({ model: option }).run('Hi.');
  expect(Math.min(usage.inputTokens, usage.outputTokens)).toBeGreaterThan(0);
});

test.each([
  ['endpoint', 'tool_calls'],
  ['openai chat', 'tool_calls'],
  ['anthropic', 'tool_use'],
])('%s: a reply whose calls were lost is asked for again', async (name, finish) => {
  const { option, requests } = await connect(name, [
    { text: 'One moment.', finish },
    { calls: [lookUp('A1')] },
    { text: 'It has shipped.' },
  ]);
  const { agent, ran } = shop(option);
  expect(await agent.run('Where is A1?')).toMatchObject({ status: 'done', text: 'It has shipped.' });
  expect(ran).toEqual(['A1']);
  expect(JSON.stringify(requests[1].body)).toContain('did not arrive');
});

test('a server that loses every call fails the run, and says so', async () => {
  const { option } = await connect('endpoint', Array(3).fill({ text: 'One moment.', finish: 'tool_calls' }));
  const { status, reason } = await shop(option).agent.run('Where is A1?');
  expect([status, reason.message]).toEqual(['failed', expect.stringContaining('but sent none')]);
});

test('a call that the server left in the text is not lost', async () => {
  const text = '<|tool_call|>[{"name": "get_order", "arguments": {"id": "A1"}}]';
  const { option } = await connect('endpoint', [{ text, finish: 'tool_calls' }, { text: 'It has shipped.' }]);
  const { agent, ran } = shop(option);
  expect([(await agent.run('Where is A1?')).status, ran]).toEqual(['done', ['A1']]);
});

test('in the text form, what stays streamed is the whole answer, also when a line of it looks like an action', async () => {
  const text = 'Cause: a time-out at the bank.\nAction: ask the bank tomorrow.';
  const { option } = await connect('ollama', [{ calls: [lookUp('A1')] }, { text }]);
  let shown = '';
  for await (const item of shop(`text:${option}`).agent.stream('Why is A1 late?')) {
    if (item.type === 'retract') shown = '';
    if (item.type === 'delta' && item.kind === 'answer') shown += item.text;
  }
  expect(shown).toBe(text);
});
