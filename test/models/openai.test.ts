import { createAgent } from 'haltwise';
import { expect, onTestFinished, test, vi } from 'vitest';
import { resolveModel } from '../../src/models/resolve.js';
import { KEY, request, result, setEnv, stored, user } from '../support/providers/index.js';
import { completion, plainServer, toolCall } from '../support/providers/plain.js';

/** A gateway that speaks both APIs. A reply of the Responses API has these messages. */
async function gateway(messages = [['final_answer', 'Hello.']], chat = completion({ content: 'Hello.' })) {
  const sent = [];
  const url = await plainServer((incoming, response) => {
    sent.push(incoming);
    if (!incoming.url.endsWith('/responses')) return chat;
    if (messages.length === 0) return [404, { error: { message: 'Not Found' } }];
    const events = messages.flatMap(([phase, delta], index) => {
      const item = { type: 'message', id: `msg_${index}`, phase };
      return [
        { type: 'response.output_item.added', item },
        { type: 'response.output_text.delta', item_id: item.id, delta },
        { type: 'response.output_item.done', item },
      ];
    });
    const end = { type: 'response.completed', response: { usage: { input_tokens: 9, output_tokens: 1 } } };
    response.end([...events, end].map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));
  });
  setEnv({ OPENAI_API_KEY: KEY, OPENAI_BASE_URL: url });
  return sent;
}

test.each([
  ...['gpt-5.4-mini', 'gpt-6-astra', 'gpt-7', 'gpt-5-pro', 'gpt-5.1-codex'].map((name) => [name, '/responses']),
  ...['gpt-4.1', 'gpt-5', 'gpt-35-turbo', 'gpt-oss-20b', 'gemini-2.5-pro'].map((name) => [name, '/chat/completions']),
])('behind OPENAI_BASE_URL, %s is asked at %s', async (name, path) => {
  const sent = await gateway();
  expect((await (await resolveModel(`openai/${name}`)).generate(request())).text).toBe('Hello.');
  expect(sent.map(({ url }) => url)).toEqual([path]);
});

test('a gateway without the Responses API is asked for it once, and the loss of reasoning is said', async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const sent = await gateway([]);
  const model = await resolveModel('openai/gpt-6-luna');
  await model.generate(request());
  await model.generate(request());
  expect(sent.map(({ url }) => url)).toEqual(['/responses', '/chat/completions', '/chat/completions']);
  expect(warn).toHaveBeenCalledOnce();
});

test("another provider behind OPENAI_BASE_URL gets its reasoning and signatures back, and OpenAI's options", async () => {
  const extra_content = { google: { thought_signature: 'c2ln' } };
  const tool_calls = [{ id: 'a', ...toolCall('get_order', {}).tool_calls[0], extra_content }];
  const sent = await gateway([], completion({ reasoning_content: 'Hm.', tool_calls }));
  const model = await resolveModel('openai/other');
  const messages = [user('Where?'), stored(await model.generate(request())), result('c1', 'Shipped.')];
  const openai = { parallelToolCalls: false, maxCompletionTokens: 50, reasoningEffort: 'low' };
  await model.generate(request({ messages, settings: { providerOptions: { openai } } }));
  expect(sent[1].body).toMatchObject({
    parallel_tool_calls: false,
    max_completion_tokens: 50,
    reasoning_effort: 'low',
  });
  expect(sent[1].body.messages[2]).toMatchObject({ reasoning_content: 'Hm.', tool_calls: [{ extra_content }] });
});

test('commentary is neither streamed nor given as the answer, and goes back with its phase', async () => {
  const messages = [
    ['commentary', 'Working it out.'],
    ['final_answer', 'It is $40.'],
  ];
  const sent = await gateway(messages);
  const agent = createAgent({ model: 'openai/gpt-6-luna' });
  let streamed = '';
  for await (const item of agent.stream('The fee?', { id: 'r' }))
    if (item.type === 'delta' && item.kind === 'answer') streamed += item.text;
  expect([streamed, (await agent.get('r')).answer]).toEqual(['It is $40.', 'It is $40.']);
  await agent.resume('r', { message: 'Sure?' });
  const given = sent[1].body.input.filter(({ role }) => role === 'assistant');
  expect(given.map(({ phase, content }) => [phase, content[0].text ?? content])).toEqual(messages);
});

test('commentary alone is the text of its reply', async () => {
  await gateway([['commentary', 'I will look.']]);
  expect((await (await resolveModel('openai/gpt-6-luna')).generate(request())).text).toBe('I will look.');
});
