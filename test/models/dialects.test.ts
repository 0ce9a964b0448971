// What single providers count, refuse and need.
import { createOpenAI } from '@ai-sdk/openai';
import { createAgent } from 'haltwise';
import { expect, test } from 'vitest';
import { resolveModel } from '../../src/models/resolve.js';
import { KEY, request, serve, setEnv } from '../support/providers/index.js';
import { completion, plainServer, standIn } from '../support/providers/plain.js';
import { responses } from '../support/providers/responses.js';

const HELLO = { content: 'Hello.' };

async function modelAt(provider, answer) {
  const baseUrl = await plainServer(answer);
  if (provider === 'endpoint') return { name: 'm', baseUrl };
  const prefix = provider.toUpperCase();
  const variables = provider === 'google' ? ['GOOGLE_GEMINI', 'GEMINI'] : [prefix, prefix];
  setEnv({ [`${variables[0]}_BASE_URL`]: baseUrl, [`${variables[1]}_API_KEY`]: KEY });
  return `${provider}/m`;
}
const ask = async (provider, answer, more) =>
  (await resolveModel(await modelAt(provider, answer))).generate(request(more));

test.each([
  ['reasoning outside the output', { total_tokens: 420, completion_tokens_details: { reasoning_tokens: 300 } }, 320],
  ['a little reasoning outside it', { total_tokens: 125, completion_tokens_details: { reasoning_tokens: 5 } }, 25],
  ['reasoning inside it', { total_tokens: 120, completion_tokens_details: { reasoning_tokens: 5 } }, 20],
  ['reasoning only in the total', { total_tokens: 170 }, 70],
  ['cached tokens only in the total', { total_tokens: 170, prompt_tokens_details: { cached_tokens: 50 } }, 20],
])('output is counted whole with %s', async (_, more, outputTokens) => {
  const { usage } = await ask('endpoint', () =>
    completion(HELLO, { prompt_tokens: 100, completion_tokens: 20, ...more }),
  );
  expect(usage).toMatchObject({ inputTokens: 100, outputTokens });
});

test.each([{ num_cached_tokens: 64 }, { prompt_token_details: { cached_tokens: 64 } }])(
  '%j is a cache hit',
  async (more) => {
    const { usage } = await ask('endpoint', () =>
      completion(HELLO, { prompt_tokens: 100, completion_tokens: 2, ...more }),
    );
    expect(usage.cachedInputTokens).toBe(64);
  },
);

test.each([
  ['openrouter', { cost: 0.25 }, 0.25],
  ['openrouter', { cost: 0 }, 0],
  ['openrouter', { cost: 0.25, is_byok: false, cost_details: { upstream_inference_cost: 0.25 } }, 0.25],
  ['openrouter', { cost: 0.25, is_byok: true, cost_details: { upstream_inference_cost: 0.5 } }, 0.75],
  ['endpoint', { cost_in_usd_ticks: 5e9 }, 0.5],
  ['endpoint', { cost: 7 }, 0.001],
])('%s: with %j a run costs $%d', async (provider, more, cost) => {
  const model = await modelAt(provider, () =>
    completion(HELLO, { prompt_tokens: 900, completion_tokens: 100, ...more }),
  );
  expect((await createAgent({ model, price: { input: 1, output: 1 } }).run('Hi.')).usage.costUsd).toBe(cost);
});

const failing = (status, message, more) => () => [status, { error: { message, ...more } }];

test.each([
  [400, 'Input length 9001 exceeds the maximum allowed input length of 8192 tokens.', 'overflow', 8192],
  [400, 'prompt token count of 9001 exceeds the limit of 8192', 'overflow', 8192],
  [400, "The input (9001 tokens) is longer than the model's context length (8192 tokens).", 'overflow', 8192],
  [400, 'the prompt is longer than the context length currently available to the model', 'overflow', undefined],
  [400, 'The number of tokens to keep is greater than the context length.', 'overflow', undefined],
  [400, 'too many tokens: total number of tokens in the prompt cannot exceed 8192 - received 9001', 'overflow', 8192],
  [422, '`inputs` tokens + `max_new_tokens` must be <= 8192. Given: 9001', 'overflow', 8192],
  [500, 'Context size has been exceeded.', 'overflow', undefined],
  [400, 'Total tokens of image and text exceed max message tokens.', 'overflow', undefined],
  [429, 'Limit 8192, Requested 9001. The input or output tokens must be reduced.', 'overflow', undefined],
  [400, 'Token limit exceeded.', 'overflow', undefined],
  [429, 'Token limit exceeded.', 'rate_limit', undefined],
  [400, 'ThrottlingException: Too many tokens, please wait.', 'rate_limit', undefined],
  [429, 'Your prepayment credits are depleted.', 'quota', undefined],
  [429, 'Your project has exceeded its monthly spending cap.', 'quota', undefined],
  [403, 'Your team has reached its monthly spending limit.', 'quota', undefined],
  [400, 'Budget has been exceeded!', 'quota', undefined],
  [403, 'Your account balance is insufficient', 'quota', undefined],
  [403, 'Your account has an overdue balance.', 'quota', undefined],
  [429, 'The request reached organization TPD rate limit', 'quota', undefined],
  [429, 'Your package has expired.', 'quota', undefined],
  [429, '已达今日调用次数限额', 'quota', undefined],
  [429, '已达到本周的使用上限。', 'quota', undefined],
  [403, 'Key limit exceeded', 'quota', undefined],
  [403, 'This model requires moderation, and your input was flagged.', 'refused', undefined],
  [503, 'The model is not available right now.', 'transient', undefined],
])('%i %j is %s', async (status, message, kind, contextWindow) => {
  await expect(ask('endpoint', failing(status, message))).rejects.toMatchObject({ kind, contextWindow });
});

test.each([
  ['deepseek', 400, 'The supported API model names are deepseek-flash, deepseek-v4-pro, but you passed m.'],
  ['openai', 404, 'The model `m` does not exist or you do not have access to it.'],
  ['openai', 400, 'The model `m` has been deprecated.'],
  ['anthropic', 404, 'model: m'],
  ['google', 404, 'models/m is not found for API version v1beta'],
  ['openrouter', 400, 'm is not a valid model ID'],
  ['ollama', 404, "model 'm' not found"],
  ['endpoint', 410, "The model 'm' has reached its end of life."],
  ['endpoint', 404, 'This model version has reached the end of its life.'],
  ['endpoint', 400, 'The provided model identifier is invalid.'],
])('%s: %i %j says that the model is unknown or retired', async (provider, status, message) => {
  await expect(ask(provider, failing(status, message))).rejects.toMatchObject({
    kind: 'refused',
    message: expect.stringContaining('The model m is unknown to the provider, or retired.'),
  });
});

test.each([400, 200])("OpenRouter's inner error is shown and classified, with status %i", async (status) => {
  const raw = JSON.stringify({ error: { message: 'prompt is too long: 9001 tokens > 8192 maximum' } });
  const answer = failing(status, 'Provider returned error', { code: 400, metadata: { raw, provider_name: 'Acme' } });
  await expect(ask('openrouter', answer)).rejects.toMatchObject({
    kind: 'overflow',
    message: 'HTTP 400: Provider returned error (Acme): prompt is too long: 9001 tokens > 8192 maximum.',
  });
});

const events =
  (...list) =>
  (_, response) =>
    void response.end(list.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));

test.each([
  ['openai', () => completion({ refusal: 'I cannot help with that.' })],
  ['endpoint', () => completion({ refusal: 'I cannot help with that.' })],
  ['endpoint', () => completion(HELLO, undefined, { finish_reason: 'SAFETY' })],
  ['endpoint', events({ error: { code: 'data_inspection_failed', message: 'Output data may be inappropriate.' } })],
  ['openrouter', () => completion(HELLO, undefined, { finish_reason: 'stop', native_finish_reason: 'refusal' })],
  ['anthropic', () => ({ content: [], stop_reason: 'refusal' })],
  ['google', events({ promptFeedback: { blockReason: 'OTHER' } })],
])('%s: a refusal or a block fails the run after one request (%#)', async (provider, answer) => {
  let requests = 0;
  const model = await modelAt(provider, (...given) => {
    requests++;
    return answer(...given);
  });
  const { status, reason } = await createAgent({ model }).run('Hi.');
  expect([status, requests, reason.message]).toEqual(['failed', 1, expect.stringContaining('content filter')]);
});

test.each(['openrouter', 'openai', 'anthropic', 'google'])(
  '%s: each keep-alive comment is activity',
  async (provider) => {
    const stop = new AbortController();
    let stream = null;
    let sent = 0;
    // The next comment is sent only when the last one was heard.
    const beat = () => (++sent < 10 ? stream?.write(': waiting\n\n') : stop.abort(new Error('Heard them all.')));
    const answer = (_, response) => {
      stream = response.writeHead(200, { 'content-type': 'text/event-stream' });
      beat();
    };
    await expect(ask(provider, answer, { signal: stop.signal, onDelta: beat })).rejects.toThrow('Heard them all.');
  },
);

test('a server that refuses max_tokens gets its successor from then on', async () => {
  const caps = [];
  const option = await modelAt('endpoint', ({ body }) => {
    caps.push([body.max_tokens, body.max_completion_tokens]);
    return body.max_tokens ? failing(400, "Use 'max_completion_tokens' instead.")() : completion(HELLO);
  });
  const model = await resolveModel(option);
  for (const _ of [1, 2]) await model.generate(request({ settings: { maxOutputTokens: 50 } }));
  expect(caps).toEqual([
    [50, undefined],
    [undefined, 50],
    [undefined, 50],
  ]);
});

test('Azure is told not to store a response', async () => {
  const { url, requests } = await serve(responses, [{ text: 'Hello.' }]);
  const azure = createOpenAI({ name: 'azure', baseURL: `${url}/v1`, apiKey: KEY })('my-deployment');
  await (await resolveModel(azure)).generate(request());
  expect(requests[0].body.store).toBe(false);
});

test.each([
  ['us.anthropic.claude-sonnet-5-5', undefined, 16_384],
  ['us.anthropic.claude-sonnet-5-5', 500, 500],
  ['anthropic.claude-3-haiku-20240307-v1:0', undefined, undefined],
  ['amazon.nova-pro-v1:0', undefined, undefined],
])('%s on Bedrock with the cap %s is sent %s', async (modelId, maxOutputTokens, sent) => {
  const model = standIn('amazon-bedrock', modelId);
  await (await resolveModel(model)).generate(request({ settings: { maxOutputTokens } }));
  expect(model.seen[0].maxOutputTokens).toBe(sent);
});

test.each([
  ['google.vertex.chat', 'vertex/m'],
  ['googleVertex.anthropic.messages', 'vertex/m'],
  ['google.generative-ai', 'google/m'],
])("the AI SDK's provider %s gives the name %s", async (provider, name) => {
  expect((await resolveModel(standIn(provider, 'm'))).name).toBe(name);
});
