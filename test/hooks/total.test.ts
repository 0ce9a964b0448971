import { createAgent } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { expect, test } from 'vitest';
import { fold } from '../../src/core/log/apply.js';
import { budgetLeft } from '../../src/core/log/budget.js';
import { limitsWithin } from '../../src/server/limits.js';
import { calling, ending, never, prose, setUp, spy } from '../support/runs.js';

const usage = { inputTokens: 900, outputTokens: 100 };
/** A reply costs one cent. */
const PRICED = { price: { input: 10, output: 10 } };
const chat = (limits, options) => setUp(() => ({ text: 'Hello.', usage }), { limits, ...options }, PRICED);

test.for([
  ['tokens', { tokens: 3000 }, { tokens: 9000 }, /total limit of 3000 tokens.*limits\.total\.tokens/s],
  ['cost', { costUsd: 0.03 }, { costUsd: 0.09 }, /total cost limit of \$0\.03.*limits\.total\.costUsd/s],
])('once the total of %s is spent, only a higher one buys another reply', async ([code, total, higher, says]) => {
  const { agent, model } = chat({ costUsd: 0.02, total });
  const { runId } = await agent.run('Hi');
  for (const message of ['Hi again', 'Hey']) expect((await agent.resume(runId, { message })).status).toBe('done');

  const spent = await agent.resume(runId, { message: 'Hello' });
  expect([ending(spent), spent.canContinue]).toEqual([`stopped: ${code}`, false]);
  expect(spent.account).toMatch(says);
  expect(ending(await agent.resume(runId, { limits: { costUsd: 5, tokens: 1e6 } }))).toBe(`stopped: ${code}`);
  expect(model.requests).toHaveLength(3);
  expect((await agent.resume(runId, { limits: { total: higher } })).status).toBe('done');
});

test('a later turn is wrapped up within what the total has left', async () => {
  const script = (step, { purpose }) => ({
    ...(step > 1 && purpose === 'step' ? calling('look', { step }) : { text: 'Hello.' }),
    usage,
  });
  const tools = { look: spy('read', ({ step }) => prose(step)) };
  const { agent, model, events } = setUp(script, { tools, limits: { total: { tokens: 6000 } } });
  const outcome = await agent.resume((await agent.run('Hi')).runId, { message: 'Find it.' });
  expect([ending(outcome), model.requests.at(-1).purpose]).toEqual(['stopped: tokens', 'wrap_up']);
  const { inputTokens, outputTokens } = fold(await events(outcome)).usage;
  expect(inputTokens + outputTokens).toBeLessThanOrEqual(6000);
});

test("the budget left is the less of the allowance's and the total's, and the account names that one", async () => {
  const { agent, events } = chat({ tokens: 1500, total: { tokens: 9000, costUsd: 0.025 } });
  const outcome = await agent.resume((await agent.run('Hi')).runId, { message: 'Hey' });
  expect(budgetLeft(fold(await events(outcome)))).toEqual({ tokens: 500, costUsd: expect.closeTo(0.005) });
  const tight = await agent.resume(outcome.runId, { message: 'Hello', limits: { tokens: 10 } });
  expect(tight.reason.message).toContain('The limit of 10 tokens');
});

test('the account of a spent total is in Chinese for a Chinese task', async () => {
  const { agent } = chat({ total: { tokens: 1000 } });
  const outcome = await agent.resume((await agent.run('你好')).runId, { message: '请再说一遍' });
  expect(outcome.account).toMatch(/总额度.*提高 limits\.total\.tokens/s);
});

test('a bad total is refused, and a total cost needs a price', async () => {
  expect(() => createAgent({ limits: { total: 5 } })).toThrow('limits.total must be an object');
  expect(() => createAgent({ limits: { total: { steps: 5 } } })).toThrow('Unknown limit "total.steps"');
  expect(() => createAgent({ limits: { total: { costUsd: 0 } } })).toThrow('limits.total.costUsd must be a positive');
  await expect(setUp(['Hello.'], { limits: { total: { costUsd: 1 } } }).agent.run('Hi')).rejects.toThrow(
    'needs a price',
  );
});

test("over HTTP an owner can only lower a run's total, and an operator can raise it to the agent's", () => {
  const limits = (tokens) => createAgent({ limits: tokens && { total: { tokens } } }).limits;
  const ask = (run, tokens, who) => limitsWithin(limits(100), limits(run), { total: { tokens } }, who);
  expect(ask(50, 20, 'owner')).toEqual({ total: { tokens: 20 } });
  expect(() => ask(50, 60, 'owner')).toThrow('cannot be raised above 50');
  expect(ask(50, 100, 'operator')).toEqual({ total: { tokens: 100 } });
  expect(() => ask(50, 101, 'operator')).toThrow('cannot be raised above 100');
  // A total that the program raised stays, and a run that has none gets the agent's.
  expect(ask(500, undefined, 'owner')).toEqual({});
  expect(ask(undefined, undefined, 'owner')).toEqual({ total: { tokens: 100 } });
});

test('a run that is done or waits keeps a new total, and does not move', async () => {
  const { agent, model, events } = chat({ total: { tokens: 1000 } });
  const first = await agent.run('Hi');
  const raise = () => agent.resume(first.runId, { limits: { total: { tokens: 9000 } } });
  expect(await raise()).toMatchObject({ status: 'done', answer: 'Hello.' });
  const { length } = await events(first);
  await raise();
  expect([(await events(first)).length, model.requests.length]).toEqual([length, 1]);
  expect((await agent.resume(first.runId, { message: 'Hey' })).status).toBe('done');

  const script = [{ ...calling('pay', {}), usage }, 'I have paid it.'];
  const paying = setUp(script, {
    tools: { pay: spy('write', () => 'Paid.') },
    limits: { total: { tokens: 1000 } },
  }).agent;
  const { runId, pending } = await paying.run('Pay it.');
  expect((await paying.resume(runId, { limits: { total: { tokens: 9000 } } })).pending).toEqual(pending);
  expect((await paying.resume(runId, { replies: [{ id: 'a1', approved: true }] })).status).toBe('done');
});

test('a run that began before its agent had a total is bound by it', async () => {
  const { agent, model } = chat({});
  const { runId } = await agent.run('Hi');
  const capped = agent.with({ limits: { total: { costUsd: 0.02 } } });
  for (const message of ['One', 'Two', 'Three']) await capped.resume(runId, { message });
  expect([ending(await agent.get(runId)), model.requests.length]).toEqual(['stopped: cost', 2]);
});

test('a prompt that was sent counts, even if an abort comes before the first word', async () => {
  let controller = new AbortController();
  const script = () => {
    controller.abort();
    return never();
  };
  const { agent, model } = setUp(script, { limits: { total: { tokens: 5000 } } });
  let outcome = await agent.run('word '.repeat(1500), { signal: controller.signal });
  for (let tries = 0; tries < 5 && outcome.reason.code === 'aborted'; tries++) {
    controller = new AbortController();
    outcome = await agent.resume(outcome.runId, { signal: controller.signal });
  }
  expect([ending(outcome), model.requests.length, outcome.usage.estimated]).toEqual(['stopped: tokens', 2, true]);
});

test("a total cost needs the verifier's price too", async () => {
  const { agent } = chat({ total: { costUsd: 1 } }, { verifier: scriptedModel([], { name: 'judge' }) });
  await expect(agent.run('Hi')).rejects.toThrow('none is known for judge. Give the agent price');
});
