import { expect, test, vi } from 'vitest';
import { call, calling, calls, ending, never, prose, setUp, spy } from '../support/runs.js';

const price = { input: 3, output: 15 };
const tiny = { inputTokens: 1, outputTokens: 1 };
const tools = () => ({ read: spy('read', ({ id }) => prose(id, 3000)) });
const tenReads = calls(...Array.from({ length: 10 }, (_, id) => call('read', { id })));

test.each([
  ['cost', { costUsd: 0.05 }],
  ['tokens', { tokens: 20_000 }],
])('a prompt that would break the %s limit is not sent, and a higher limit lets it go', async (code, limits) => {
  const { agent, model } = setUp([tenReads, 'All read.'], { tools: tools(), limits }, { price });
  const stopped = await agent.run('Read them.');
  expect([ending(stopped), stopped.canContinue, model.requests.length]).toEqual([`stopped: ${code}`, false, 1]);
  expect(stopped.reason.message).toMatch(/next prompt, of about \d{5} tokens, was not sent/);
  const more = await agent.resume(stopped.runId, { limits: { costUsd: 5, tokens: 1e6 } });
  expect(more.text).toBe('All read.');
});

test('a first prompt that is over the limit is not sent either', async () => {
  const { agent, model } = setUp(['好的'], { limits: { tokens: 500 } });
  const outcome = await agent.run('请总结这段话。'.repeat(200));
  expect([ending(outcome), model.requests]).toEqual(['stopped: tokens', []]);
  expect(outcome.reason.message).toContain('未发送');
});

test.each(['text', 'reasoning', 'arguments'])(
  'a stream of %s that breaks is counted, and so bounds the retries',
  async (kind) => {
    const breaking = (_step, { onDelta }) => {
      onDelta(kind, prose(1, 1000));
      throw new Error('socket hang up');
    };
    const { agent, model } = setUp(breaking, { limits: { tokens: 3000 } });
    const outcome = await agent.run('Write.');
    expect([ending(outcome), model.requests.length]).toEqual(['stopped: tokens', 2]);
    expect(outcome.usage).toMatchObject({ steps: 0, outputTokens: 3890, estimated: true });
  },
);

test('a stream that an abort cuts off is counted', async () => {
  const { agent, model } = setUp((_step, { onDelta }) => {
    onDelta('text', prose(1, 1000));
    return never();
  });
  const running = agent.run('Write.', { id: 'r' });
  await vi.waitFor(() => expect(model.requests).toHaveLength(1));
  await agent.abort('r');
  expect(await running).toMatchObject({ reason: { code: 'aborted' }, usage: { outputTokens: 1945 } });
});

const thinking = (step) => ({
  usage: tiny,
  ...(step > 12 ? { text: 'Done.' } : { text: prose(-step, 400), ...calling('read', { id: step }) }),
});
const shortReads = () => ({ read: spy('read', ({ id }) => prose(id, 10)) });

test('a summary that is thrown away is counted', async () => {
  const summary = () => ({
    text: 'Round and round it goes. '.repeat(300),
    usage: { inputTokens: 3000, outputTokens: 2000 },
  });
  const { agent, model } = setUp(thinking, { tools: shortReads() }, { contextWindow: 6000, summary });
  const { usage } = await agent.run('Read.');
  const summaries = model.requests.filter(({ purpose }) => purpose === 'summary').length;
  expect(summaries).toBeGreaterThan(0);
  expect(usage.outputTokens).toBeGreaterThan(summaries * 50 + usage.steps);
  expect(usage.inputTokens).toBeGreaterThan(summaries * 1000);
});

test('a summary that the limit has no room for is not asked for', async () => {
  const history = Array.from({ length: 20 }, (_, n) => ({
    role: n % 2 ? 'assistant' : 'user',
    content: prose(n, n % 2 ? 400 : 3),
  }));
  const { agent, model } = setUp(['Hello.'], { limits: { tokens: 4000 } }, { contextWindow: 6000, summary: 'Notes.' });
  expect((await agent.run('Hello', { history })).text).toBe('Hello.');
  expect(model.requests.map(({ purpose }) => purpose)).toEqual(['step']);
});
