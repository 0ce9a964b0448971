// Servers that cut a long prompt, oldest message first, and answer as if they had read it all.
import { encode } from 'gpt-tokenizer';
import { createAgent, tool } from 'haltwise';
import { expect, test } from 'vitest';
import { resolveModel } from '../../src/models/resolve.js';
import { request, result, setEnv, stored, user } from '../support/providers/index.js';
import { completion, plainServer, toolCall } from '../support/providers/plain.js';

const TASK = 'Read the ledger and find the double charge.';
const page = (number, lines) =>
  Array.from({ length: lines }, (_, line) => `Entry ${number * 1000 + line}: the customer paid by card.`).join('\n');

async function readLedger({ window, listed, lines }) {
  const size = (messages, tools) =>
    encode(JSON.stringify(tools ?? '') + messages.map(({ content }) => content).join('\n')).length +
    messages.length * 10;
  const sawTask = [];
  let pages = 0;
  const url = await plainServer(({ url, body: { messages, tools } }) => {
    if (url === '/api/ps') return listed ? { models: [{ name: 'small:latest', context_length: window }] } : [404, {}];
    const read = [...messages];
    while (size(read, tools) > window)
      read.splice(
        read.findIndex(({ role }) => role !== 'system'),
        1,
      );
    const usage = { prompt_tokens: size(read, tools), completion_tokens: 9 };
    if (!tools) return completion({ content: 'Nothing yet.' }, usage);
    sawTask.push(read.some(({ content }) => content?.includes(TASK)));
    return completion(++pages > 10 ? { content: 'There is none.' } : toolCall('read', { number: pages }), usage);
  });
  setEnv({ OLLAMA_HOST: url });
  const read = tool({
    description: 'Read.',
    input: { type: 'object' },
    effect: 'read',
    run: ({ number }) => page(number, lines),
  });
  const agent = createAgent({ model: 'ollama/small', tools: { read }, guards: [], limits: { steps: 30 } });
  const outcome = await agent.run(TASK);
  const log = await agent.store.read(outcome.runId);
  const failures = log.filter(({ type }) => type === 'model_failed');
  const replies = log.filter(({ type }) => type === 'model_replied').length;
  return { outcome, failures, cut: sawTask.filter((saw) => !saw).length, discarded: sawTask.length - replies };
}

test.each([40, 70, 150])(
  'the window that Ollama lists is learned before anything is cut (%i lines a result)',
  async (lines) => {
    const { outcome, failures, cut } = await readLedger({ window: 4096, listed: true, lines });
    expect([outcome.status, cut]).toEqual(['done', 0]);
    expect(failures).toMatchObject([
      { kind: 'overflow', contextWindow: 4096, message: expect.stringContaining('OLLAMA_CONTEXT_LENGTH') },
    ]);
  },
);

test.each([40, 70])(
  'without that list, a count that stops growing is an overflow (%i lines a result)',
  async (lines) => {
    const { outcome, failures, cut, discarded } = await readLedger({ window: 4096, listed: false, lines });
    expect([outcome.status, cut, discarded]).toEqual(['done', 1, 1]);
    expect(failures[0].contextWindow).toBeLessThanOrEqual(4096);
  },
);

test.each([true, false])('a window that is large enough raises no alarm (listed: %s)', async (listed) => {
  const { outcome, failures } = await readLedger({ window: 32_768, listed, lines: 70 });
  expect([outcome.status, failures]).toEqual(['done', []]);
});

test('a count may fall when the template leaves out earlier reasoning', async () => {
  const counts = [1500, 3500, 1600];
  const message = { reasoning_content: page(1, 150), ...toolCall('get_order', {}) };
  const baseUrl = await plainServer(() => completion(message, { prompt_tokens: counts.shift(), completion_tokens: 9 }));
  const model = await resolveModel({ name: 'thinker', baseUrl });
  const messages = [user(TASK)];
  messages.push(stored(await model.generate(request({ messages }))), result('c1', 'paid'));
  messages.push(stored(await model.generate(request({ messages })), 2), result('c2', 'paid'), user('Go on.'));
  expect((await model.generate(request({ messages }))).usage.inputTokens).toBe(1600);
});
