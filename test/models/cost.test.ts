import { createAgent } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { expect, test } from 'vitest';
import { lookUp } from '../../src/models/catalog.js';

/** An AI SDK model that reports this usage. */
function reporting(provider, modelId, inputTokens, raw?, providerMetadata?) {
  const usage = { inputTokens, outputTokens: { total: 1000 }, raw };
  const parts = [
    { type: 'text-delta', id: '0', delta: 'Hello.' },
    { type: 'finish', finishReason: { unified: 'stop' }, usage, providerMetadata },
  ];
  return {
    specificationVersion: 'v4',
    provider,
    modelId,
    doStream: async () => ({ stream: ReadableStream.from(parts) }),
  };
}

const claude = (input, raw) => reporting('anthropic.messages', 'claude-sonnet-4-5', input, raw);
const forAnHour = claude(
  { total: 100_000, cacheWrite: 100_000 },
  { cache_creation: { ephemeral_1h_input_tokens: 60_000 } },
);
const sound = { promptTokensDetails: [{ modality: 'AUDIO', tokenCount: 100_000 }] };
const priority = { openai: { serviceTier: 'priority' } };

test.each([
  ['a short prompt', reporting('google.chat', 'gemini-2.5-pro', { total: 100_000 }), 0.125 + 0.01],
  ["a prompt in Gemini's upper tier", reporting('google.chat', 'gemini-2.5-pro', { total: 300_000 }), 0.75 + 0.015],
  [
    "a prompt in OpenAI's",
    reporting('openai.responses', 'gpt-6-luna', { total: 300_000, cacheRead: 100_000 }),
    0.04275,
  ],
  ['cache writes for five minutes and for an hour', forAnHour, 0.15 + 0.36 + 0.015],
  ['web searches', claude({ total: 1000 }, { server_tool_use: { web_search_requests: 3 } }), 0.018 + 0.03],
  ['sound', reporting('google.chat', 'gemini-2.5-flash', { total: 100_000 }, sound), 0.1 + 0.0025],
  ['priority', reporting('openai.responses', 'gpt-6-luna', { total: 100_000 }, {}, priority), 0.02 + 0.001],
  ['counts that do not add up', claude({ total: 1000, cacheRead: 10_000 }, {}), 0.003 + 0.015],
])('the cost is the list price for %s', async (_, model, dollars) => {
  expect((await createAgent({ model }).run('Hello')).usage.costUsd).toBeCloseTo(dollars, 6);
});

test("the agent's own price replaces the list's, and a write for an hour costs twice its input", async () => {
  const { usage } = await createAgent({ model: forAnHour, price: { input: 1, output: 0 } }).run('Hello');
  expect(usage.costUsd).toBeCloseTo(0.04 + 0.12, 6);
});

test('a prompt whose tier would break the cost limit is not sent', async () => {
  const model = scriptedModel(['Read.'], { price: lookUp('gemini-2.5-pro', { providerId: 'google' }).price });
  const { reason } = await createAgent({ model, limits: { costUsd: 0.5 } }).run('长'.repeat(300_000));
  expect([reason.code, model.requests.length]).toEqual(['cost', 0]);
});
