import { describe, expect, test } from 'vitest';
import { connect, PROVIDERS, request, result, stored, user } from '../support/providers/index.js';

const lookUp = (order, id) => ({ id, tool: 'get_order', args: { id: order } });
const ALL = Object.keys(PROVIDERS);

describe.each(ALL)('%s', (provider) => {
  test('streams text and calls, and counts cached tokens inside the input', async () => {
    const usage = { input: 900, output: 30, cached: 600 };
    const { model } = await connect(provider, [
      { text: '我来查一下订单。', calls: [lookUp('A1'), lookUp('B2')], usage },
    ]);
    let streamed = '';
    const reply = await model.generate(request({ onDelta: (kind, text) => (streamed += kind === 'text' ? text : '') }));
    expect([reply.text, streamed]).toEqual(['我来查一下订单。', '我来查一下订单。']);
    expect(stored(reply).calls).toEqual([lookUp('A1', 'c1'), lookUp('B2', 'c2')]);
    expect(reply.usage).toEqual({ inputTokens: 900, outputTokens: 30, cachedInputTokens: 600 });
    expect(reply.truncated).toBeUndefined();
  });

  test('empty and reused call ids are made unique on the wire', async () => {
    const reused = { reasoning: 'Hm.', calls: [lookUp('A1', 'call00000'), lookUp('B2', 'call00000')] };
    const blank = { reasoning: 'Hm.', calls: [lookUp('C3', provider === 'mistral' ? 'call00000' : '')] };
    const { model } = await connect(provider, [reused, blank, { text: 'Done.' }]);
    const messages = [user('Go.')];
    messages.push(stored(await model.generate(request({ messages }))), result('c1', 'one'), result('c2', 'two'));
    messages.push(stored(await model.generate(request({ messages })), 3), result('c3', 'three'));
    expect((await model.generate(request({ messages }))).text).toBe('Done.');
  });

  test('a reply cut by the output cap is marked as truncated', async () => {
    const { model } = await connect(provider, [{ calls: [{ tool: 'get_order', args: '{"id":"A' }], finish: 'length' }]);
    expect((await model.generate(request())).truncated).toBe(true);
  });

  test.each(['end', 'reset'])('a stream that breaks (%s) is transient, though its call looks whole', async (broken) => {
    const { model, requests } = await connect(provider, [{ text: 'Checking.', calls: [lookUp('A1')], broken }]);
    await expect(model.generate(request())).rejects.toMatchObject({ name: 'ModelError', kind: 'transient' });
    expect(requests).toHaveLength(1);
  });

  test("an abort ends a hanging stream with the signal's reason", async () => {
    const { model } = await connect(provider, [{ text: 'Checking the order.', broken: 'hang' }]);
    const stop = new AbortController();
    const reason = new Error('Stop.');
    const onDelta = (kind) => kind === 'text' && setImmediate(() => stop.abort(reason));
    await expect(model.generate(request({ signal: stop.signal, onDelta }))).rejects.toBe(reason);
  });

  test('an awkward history is put in a form that the provider accepts', async () => {
    const { model, requests } = await connect(provider, [{ text: 'Done.' }]);
    const say = (text, calls = []) => ({ role: 'assistant', text, calls });
    const messages = [
      say('Hello, how can I help?'),
      say('Are you there?'),
      user('Find A1.'),
      user('And B2.'),
      say(''),
      user(' '),
      say(' \n', [lookUp('A1', 'c1'), { id: 'c2', tool: 'made up.tool', args: {} }]),
      result('c2', '', 'made up.tool'),
      result('c1', 'cut in half \ud83d'),
      user('Two steps are left.', { notice: true }),
      user('Wrap up.', { notice: true }),
    ];
    expect((await model.generate(request({ messages }))).text).toBe('Done.');
    expect(JSON.stringify(requests[0].body)).toMatch(/Hello.*there.*Find A1.*And B2.*cut in half.*Two steps.*Wrap up/);
  });

  test('without a count from the server, the reply has no usage', async () => {
    const { model } = await connect(provider, [{ text: 'Done.' }]);
    expect((await model.generate(request({ tools: [], instructions: '' }))).usage).toBeUndefined();
  });
});

const THINKERS = ['anthropic', 'google', 'openai responses', 'deepseek', 'kimi', 'openrouter', 'ollama'];
const THOUGHT = 'The order comes first, then the refund record.';

async function thinkThenCall(provider) {
  const connection = await connect(provider, [
    { reasoning: THOUGHT, text: 'Let me look.', calls: [lookUp('A1')] },
    { text: 'Done.' },
  ]);
  const reply = await connection.model.generate(request());
  return { ...connection, reply, messages: [user('Where is A1?'), stored(reply), result('c1', 'shipped')] };
}

test.each(THINKERS)('%s gets its reasoning and signatures back after a restart', async (provider) => {
  const { model, reply, messages, requests } = await thinkThenCall(provider);
  expect(reply.reasoning).toBe(THOUGHT);
  expect(JSON.stringify(reply.providerData)).not.toMatch(/refund record|Let me look/);
  await model.generate(request({ messages }));
  const sent = JSON.stringify(requests[1].body);
  expect(sent).toContain(THOUGHT);
  if (!/deepseek|kimi|ollama/.test(provider)) expect(sent).toMatch(/(ignature|encrypted_content)":"seal-1"/);
});

test.each(THINKERS)('a fallback gets none of the reasoning, signatures or ids of %s', async (provider) => {
  const { messages } = await thinkThenCall(provider);
  for (const other of ALL.filter((name) => name !== provider)) {
    const { model, requests } = await connect(other, [{ text: 'Done.' }]);
    await model.generate(request({ messages }));
    expect(JSON.stringify(requests[0].body)).not.toMatch(/seal-|refund record/);
  }
});

test('a signed thought survives when the runtime takes a call out of the text', async () => {
  const { model, requests } = await connect('anthropic', [
    { reasoning: THOUGHT, text: 'Action: get_order[A1]' },
    { text: 'Ok.' },
  ]);
  const reply = stored({ ...(await model.generate(request())), text: '', calls: [lookUp('A1')] });
  await model.generate(request({ messages: [user('Go.'), reply, result('c1', 'shipped')] }));
  expect(requests[1].body.messages[1].content.map((block) => block.type)).toEqual(['thinking', 'tool_use']);
});

test.each(['anthropic', 'openrouter'])(
  '%s: cache points follow the instructions and the last two prompts',
  async (provider) => {
    const { model, messages, requests } = await thinkThenCall(provider);
    await model.generate(request({ messages }));
    const { system = [], messages: sent } = requests[1].body;
    const marked = [...system, ...sent].map((message) => JSON.stringify(message).includes('"cache_control"'));
    expect(marked).toEqual([true, true, false, true]);
  },
);

test("Anthropic's cache writes are counted, and a summary marks no cache point", async () => {
  const { model, requests } = await connect('anthropic', [
    { text: 'Notes.', usage: { input: 1000, output: 5, cached: 600, written: 300 } },
  ]);
  const { usage } = await model.generate(request({ purpose: 'summary', tools: [] }));
  expect(usage).toEqual({ inputTokens: 1000, outputTokens: 5, cachedInputTokens: 600, cacheWriteTokens: 300 });
  expect(JSON.stringify(requests[0].body)).not.toContain('cache_control');
});

test('settings, provider options and a forced tool reach the provider', async () => {
  const { model, requests } = await connect('qwen', [{ calls: [lookUp('A1')] }]);
  const settings = { temperature: 0, maxOutputTokens: 500, providerOptions: { qwen: { enable_thinking: false } } };
  await model.generate(request({ settings, forceTool: 'get_order' }));
  expect(requests[0].body).toMatchObject({
    model: 'qwen-plus',
    temperature: 0,
    max_tokens: 500,
    enable_thinking: false,
    tool_choice: { function: { name: 'get_order' } },
  });
});

test.each([
  ['<think>Is 1 < 2?</think>\n\nYes.', 'Is 1 < 2?', 'Yes.'],
  ['\n<think>Never closed', 'Never closed', ''],
  ['<b>Use <think> tags.</b>', undefined, '<b>Use <think> tags.</b>'],
  ['<thi', undefined, '<thi'],
])('think tags at the start of the text are reasoning: %j', async (sent, reasoning, text) => {
  const { model } = await connect('endpoint', [{ text: sent }]);
  const reply = await model.generate(request());
  expect([reply.reasoning, reply.text]).toEqual([reasoning, text]);
});

test('a server that ignores `stream` is understood', async () => {
  const tool_calls = [{ id: 'a', type: 'function', function: { name: 'get_order', arguments: '{"id":"A1"}' } }];
  const body = {
    choices: [{ message: { role: 'assistant', content: 'Looking.', tool_calls }, finish_reason: 'tool_calls' }],
  };
  const { model } = await connect('endpoint', [{ status: 200, body }]);
  expect(stored(await model.generate(request()))).toMatchObject({ text: 'Looking.', calls: [lookUp('A1', 'c1')] });
});
