import { createOpenAI } from '@ai-sdk/openai';
import { expect, onTestFinished, test, vi } from 'vitest';
import { resolveModel } from '../../src/models/resolve.js';
import { chat, connect, KEY, request, serve, setEnv } from '../support/providers/index.js';

vi.mock('../../src/models/embedded/index.js', () => ({
  resolveEmbedded: async (spec) => ({ name: `embedded ${spec}` }),
}));

test('a key in the environment selects no provider; HALTWISE_MODEL does', async () => {
  setEnv({ OPENAI_API_KEY: KEY });
  expect((await resolveModel(undefined)).name).toBe('embedded local');
  setEnv({ HALTWISE_MODEL: 'openai/gpt-5' });
  expect((await resolveModel(undefined)).name).toBe('openai/gpt-5');
});

test.each(['local', 'local/small', './models/my.GGUF'])('%s is an embedded model', async (spec) => {
  expect((await resolveModel(spec)).name).toBe(`embedded ${spec}`);
});

test("a Model of one's own is used as it is", async () => {
  const model = { name: 'mine', generate: async () => ({}) };
  expect(await resolveModel(model)).toBe(model);
});

const endpoint = (more) => ({ name: 'm', baseUrl: 'http://127.0.0.1/v1', ...more });

test.each([
  ['deepseek/deepseek-chat', /Set DEEPSEEK_API_KEY/],
  ['glm/glm-5', /Set ZAI_API_KEY.*glm-cn\/glm-5/],
  ['gpt-5', /Unknown model "gpt-5".*provider\/name.*openai/],
  ['constructor/x', /Unknown model/],
  ['openai/', /Unknown model/],
  [null, /model must be/],
  [{ name: 'm' }, /model must be/],
  [Promise.resolve('local'), /Await it/],
  [createOpenAI({ apiKey: KEY }), /model must be/],
  [{ specificationVersion: 'v1', doStream() {} }, /v1 is not supported/],
  [endpoint({ baseUrl: 'localhost:8000' }), /http or https URL/],
  [endpoint({ baseUrl: 'http://me:hunter2@127.0.0.1' }), /user name or password/],
  [endpoint({ name: '' }), /model: name/],
  [endpoint({ apikey: 'hunter2' }), /no option "apikey".*apiKey/],
  [endpoint({ apiKey: 'hunter2\nmore' }), /model\.apiKey must be one line/],
  [endpoint({ headers: { 'x-a': 'hunter2\r\nx-b: 1' } }), /header x-a must be one line/],
  [endpoint({ contextWindow: '32k' }), /contextWindow/],
  [endpoint({ price: { input: 1 } }), /price/],
  [endpoint({ toolCalls: 'xml' }), /toolCalls/],
])('a bad model option gets one line with the fix (%#)', async (option, message) => {
  const error = await resolveModel(option).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'CONFIG', message: expect.stringMatching(message) });
  expect(error.message).not.toMatch(/\n|hunter2/);
});

test('a bad URL in the environment names its variable', async () => {
  setEnv({ OPENAI_API_KEY: KEY, OPENAI_BASE_URL: 'nowhere' });
  await expect(resolveModel('openai/gpt-5')).rejects.toThrow('OPENAI_BASE_URL must be');
});

test('an endpoint without a key sends none, and keeps its headers and query', async () => {
  setEnv({ OPENAI_API_KEY: KEY });
  const { url, requests } = await serve(chat({ key: null }), [{ text: 'Hi.' }]);
  const baseUrl = `${url}/v1/chat/completions/?api-version=1`;
  await (await resolveModel({ name: 'gpt-5', baseUrl, headers: { 'X-Team': 'ops' } })).generate(request());
  expect(requests[0]).toMatchObject({ url: '/v1/chat/completions?api-version=1', headers: { 'x-team': 'ops' } });
  expect(JSON.stringify(requests)).not.toMatch(/authorization|test-key/);
});

test.each([
  ['openai/gpt-5', { OPENAI_API_KEY: KEY }, 'https://api.openai.com/v1/responses'],
  [
    'qwen/qwen-plus',
    { DASHSCOPE_API_KEY: KEY },
    'https://dashscope-intl.aliyuncs.com/compatible-mode/v1/chat/completions',
  ],
  ['glm-cn/glm-5', { ZHIPU_API_KEY: `${KEY}\n` }, 'https://open.bigmodel.cn/api/paas/v4/chat/completions'],
  ['ollama/qwen3', { OLLAMA_HOST: 'gpu.test' }, 'http://gpu.test:11434/v1/chat/completions'],
  ['ollama/qwen3', { OLLAMA_HOST: 'gpu.test:80' }, 'http://gpu.test/v1/chat/completions'],
])('%s builds the right address', async (spec, variables, address) => {
  setEnv(variables);
  const fetched = vi.spyOn(globalThis, 'fetch').mockImplementation(async () => new Response('', { status: 503 }));
  onTestFinished(() => fetched.mockRestore());
  await expect((await resolveModel(spec)).generate(request())).rejects.toThrow('503');
  expect(fetched.mock.calls.map(([url]) => url)).toEqual([address]);
});

test('windows and prices come from the catalogue, cache rates included', async () => {
  expect((await connect('anthropic', [])).model).toMatchObject({
    contextWindow: 200_000,
    price: { input: 3, output: 15, cachedInput: 0.3, cacheWrite: 3.75 },
  });
  expect((await connect('openai responses', [])).model).toMatchObject({ name: 'openai/gpt-5', price: { input: 1.25 } });
});

test('a price is the peak one at any hour', async () => {
  setEnv({ DEEPSEEK_API_KEY: KEY });
  onTestFinished(() => vi.useRealTimers());
  vi.setSystemTime('2026-01-05T20:00:00Z');
  expect((await resolveModel('deepseek/deepseek-chat')).price.input).toBe(0.27);
});

test("a private endpoint is assumed to have 128,000 tokens and has no price, whatever its model's name, unless told", async () => {
  const plain = await resolveModel(endpoint({ name: 'gpt-5' }));
  expect([plain.contextWindow, plain.assumedWindow, plain.price]).toEqual([undefined, 128_000, undefined]);
  const told = { contextWindow: 8192, price: { input: 0, output: 0 } };
  expect(await resolveModel(endpoint(told))).toMatchObject(told);
});

test.each([
  ['v2', 'stop', { inputTokens: 10, outputTokens: 5, totalTokens: 15, cachedInputTokens: 90 }],
  ['v3', { unified: 'stop' }, { inputTokens: { total: 100, cacheRead: 90 }, outputTokens: { total: 5 } }],
])('an AI SDK model of specification %s is understood', async (specificationVersion, finishReason, usage) => {
  const parts = [
    { type: 'text-delta', id: '0', delta: 'Hi.' },
    { type: 'finish', finishReason, usage, providerMetadata: { anthropic: {} } },
  ];
  const doStream = async () => ({ stream: ReadableStream.from(parts) });
  const model = await resolveModel({ specificationVersion, provider: 'acme.chat', modelId: 'one', doStream });
  expect(await model.generate(request())).toEqual({
    text: 'Hi.',
    calls: [],
    usage: { inputTokens: 100, outputTokens: 5, cachedInputTokens: 90 },
  });
});
