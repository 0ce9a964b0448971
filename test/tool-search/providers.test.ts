import { createAgent } from 'haltwise';
import { expect, test } from 'vitest';
import { findLoader } from '../../src/models/sdk/found-tools.js';
import { connect, KEY, PROVIDERS, serve, setEnv } from '../support/providers/index.js';
import { responses } from '../support/providers/responses.js';
import { calling } from '../support/runs.js';
import { search, shop, through } from './support.js';

const SCRIPT = [search('order'), through('get_order', { id: 'A1' }), search('weather'), { text: 'Shipped.' }];

/** What a provider caches, in its order. Deferred tools and the marks for its cache are no part of that. */
function listCached({ body }) {
  const { tools, system, messages, input, contents } = body;
  const pieces = (messages ?? input ?? contents).flatMap((one) =>
    typeof one.content === 'string' && !one.tool_calls
      ? { type: 'text', text: one.content }
      : Array.isArray(one.content)
        ? one.content
        : one,
  );
  return [tools.filter((tool) => !tool.defer_loading), system, ...pieces].map((piece) =>
    JSON.stringify(piece, (key, value) => (key === 'cache_control' ? undefined : value)),
  );
}

function expectOnePrefix(requests) {
  const last = listCached(requests.at(-1));
  for (const pieces of requests.map(listCached)) expect(last.slice(0, pieces.length)).toEqual(pieces);
}

test.each(Object.keys(PROVIDERS))('a search keeps the cached prefix with %s', async (provider) => {
  const { model, requests, rejections } = await connect(provider, SCRIPT);
  const tools = shop();
  const outcome = await createAgent({ model, tools }).run('Where is A1?');
  expect(rejections).toEqual([]);
  expect(outcome.status).toBe('done');
  expect(tools.get_order.seen).toHaveLength(1);
  expect(JSON.stringify(requests[1].body)).toContain('The order number.');
  expectOnePrefix(requests);
});

test('Claude loads found tools by reference, with no text beside the references', async () => {
  const script = [search('order'), calling('get_order', { id: 'A1' }), { text: 'Shipped.' }];
  const { model, requests } = await connect('anthropic', script);
  await createAgent({ model, tools: shop() }).run('Where is A1?');
  const deferred = requests.map(({ body }) => body.tools.filter((tool) => tool.defer_loading).map(({ name }) => name));
  expect(deferred[0]).toHaveLength(1);
  expect(deferred[1].slice(1).sort()).toEqual(['get_order', 'refund_order']);
  expect(requests[1].body.messages[2].content).toMatchObject([
    { type: 'tool_result', content: deferred[1].slice(1).map((tool_name) => ({ type: 'tool_reference', tool_name })) },
    { type: 'text' },
  ]);
  expectOnePrefix(requests);
});

test('a tool whose definition has changed is shown again as text', async () => {
  const script = [search('get_order'), { text: 'Ready.' }, search('get_order'), { text: 'Ready.' }];
  const { model, requests } = await connect('anthropic', script);
  const tools = shop();
  const agent = createAgent({ model, tools: () => tools });
  const { runId } = await agent.run('Go.');
  tools.get_order = { ...tools.get_order, description: 'Reads an order anew.' };
  await agent.resume(runId, { message: 'Again.' });
  const { body } = requests.at(-1);
  expect(body.tools.filter(({ name }) => name === 'get_order')).toMatchObject([{ description: 'Look up an order.' }]);
  expect(body.messages.at(-1).content[0].content).toContain('Reads an order anew.');
  expectOnePrefix(requests);
});

test('GPT-5.4 gets found tools after the result, and never in the list of tools', async () => {
  const { url, requests, rejections } = await serve(responses, SCRIPT);
  setEnv({ OPENAI_API_KEY: KEY, OPENAI_BASE_URL: `${url}/v1` });
  await createAgent({ model: 'openai/gpt-5.4', tools: shop(), reader: false }).run('Where is A1?');
  expect(rejections).toEqual([]);
  const { type, tools } = requests[1].body.input.at(-1);
  expect(type).toBe('additional_tools');
  expect(tools.find(({ name }) => name === 'get_order').parameters.required).toEqual(['id']);
  expectOnePrefix(requests);
});

test('a gateway that refuses deferred tools gets text from then on', async () => {
  const error = { type: 'invalid_request_error', message: 'tools.2.defer_loading: Extra inputs are not permitted' };
  const { model, requests } = await connect('anthropic', [{ status: 400, body: { type: 'error', error } }, ...SCRIPT]);
  expect((await createAgent({ model, tools: shop() }).run('Where is A1?')).status).toBe('done');
  expect(JSON.stringify(requests.slice(1))).not.toMatch(/defer_loading|tool_reference/);
  expectOnePrefix(requests.slice(1));
});

test.each([
  ['anthropic.messages', 'claude-haiku-4-5', true],
  ['anthropic.messages', 'claude-opus-5-5', true],
  ['anthropic.messages', 'claude-opus-4-1-20250805', false],
  ['anthropic.messages', 'claude-sonnet-4-20250514', false],
  ['anthropic.messages', 'claude-3-7-sonnet-latest', false],
  ['anthropic.messages', 'glm-5', false],
  ['openai.responses', 'gpt-5.2', false],
  ['openai.chat', 'gpt-5.4', false],
])('whether %s loads tools for %s', (provider, modelId, loads) => {
  expect(findLoader({ specificationVersion: 'v4', provider, modelId }) !== undefined).toBe(loads);
});
