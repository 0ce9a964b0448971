// What a model is sent, how listed goals are closed, and the verifier.
import { ModelError } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { call, calling, calls, promptText, prose, reads, setUp, spy, told } from '../support/runs.js';
import { codes, shop } from './shop.js';

const order = (...ids) => calls(...ids.map((id) => call('get_order', { id })));
const offered = (request) => request.tools.map(({ name }) => name);

test("a plain task's request holds the agent's own words and tools, and nothing else", async () => {
  const { agent, model } = setUp(['Hello.'], { instructions: 'Be brief.', tools: { look: spy('read', () => '') } });
  await agent.run('Hi');
  const [request] = model.requests;
  expect([request.instructions, offered(request), promptText(request)]).toEqual(['Be brief.', ['look'], 'Hi']);
});

test.each([
  [{ planning: 'upfront' }, 'update_goals'],
  [{ output: z.object({}) }, 'finish'],
  [{ askUser: true }, 'ask_user'],
])('an agent with %o is also offered %s', async (options, name) => {
  const { agent, model } = setUp(() => '{}', { tools: { look: spy('read', () => '') }, ...options });
  await agent.run('Hi');
  expect(offered(model.requests[0])).toEqual(['look', name]);
});

test('recall is offered once a result is cut', async () => {
  const tools = { look: spy('read', ({ words }) => prose(words, words)) };
  const { agent, model } = setUp([calling('look', { words: 5 }), calling('look', { words: 9000 }), 'So.'], { tools });
  await agent.run('Go');
  expect(model.requests.map(offered)).toEqual([['look'], ['look'], ['look', 'recall']]);
});

describe('listed goals and a plain answer', () => {
  const goals = ['Find the item of A1', 'Find the buyer'];
  const answer = 'It is a grinder, bought by Ann.';
  const first = [calls(call('get_order', { id: 'A1' }), call('count_parcels')), answer];

  async function streamed(script, reader) {
    const { agent, model } = shop(script, { reader });
    const stream = agent.stream('Look into A1.', { goals });
    const shown = [];
    for await (const item of stream) {
      if (item.type === 'retract') shown.push('<retract>');
      if (item.type === 'delta' && item.kind === 'answer') shown.push(item.text);
    }
    return { outcome: await stream.outcome, shown, model };
  }

  test('a goal that the log and the answer show is closed with no further reply', async () => {
    const outcome = await shop([order('A1'), answer]).agent.run('Look into A1.', { goals: [goals[0]] });
    expect(outcome).toMatchObject({ status: 'done', usage: { steps: 2 } });
    expect(outcome.goals[0].evidence).toEqual([{ quote: '"item":"grinder"', call: 'c1', tool: 'get_order' }]);
  });

  test('a reading closes the goals, and the answer is streamed once', async () => {
    const reader = reads('done');
    const { outcome, shown } = await streamed(first, reader);
    expect(outcome).toMatchObject({ status: 'done', answer, usage: { steps: 2 } });
    expect(outcome.goals.map(({ state }) => state)).toEqual(['supported', 'claimed']);
    expect(reader.seen[0].goals).toEqual(goals.map((text, place) => ({ id: `g${place + 1}`, text })));
    expect(shown).toEqual([answer]);
  });

  test.each([
    [{ ending: 'skips', about: goals[1] }],
    [{ ending: 'skips', about: 'g2' }],
    [{ ending: 'done', unmet: ['g2'] }],
  ])('the goal that %j names is told once, and the work on it is added to the answer', async (reading) => {
    const { outcome, shown, model } = await streamed(
      [...first, order('A2'), 'Her other order is a lamp.'],
      reads(reading, 'done'),
    );
    expect(told(model, 3)).toContain(goals[1]);
    expect(told(model, 3)).not.toContain(goals[0]);
    expect(outcome).toMatchObject({ status: 'done', answer: `${answer}\n\nHer other order is a lamp.` });
    expect(shown.join('')).toBe(outcome.answer);

    for (const again of [answer, '']) {
      const stubborn = (await streamed([...first, again], reads(reading))).outcome;
      expect(stubborn).toMatchObject({
        reason: { code: 'incomplete' },
        canAnswer: true,
        goalComplete: false,
        usage: { steps: 3 },
      });
      expect(stubborn.answer).toBe(
        `${answer}\n\nThe request was not completed.\nDone: ${goals[0]}.\nNot done: ${goals[1]}.`,
      );
    }
  });

  test('without a reader, a goal that no call shows stays open, and nothing is sent back', async () => {
    const { outcome } = await streamed(first, false);
    expect([outcome.status, codes(outcome), outcome.usage.steps]).toEqual(['stopped', ['goal_open'], 2]);
  });

  test("beside a look-up that failed, the model's word closes no goal", async () => {
    const { outcome } = await streamed([order('A1', 'A9'), answer], reads('done'));
    expect([outcome.status, outcome.goals.map(({ state }) => state)]).toEqual(['stopped', ['supported', 'open']]);
  });
});

describe('the verifier', () => {
  const wrong = [order('A1'), 'It is a lamp.'];
  const judging = (verdict) => scriptedModel([], { name: 'second', verdict, price: { input: 1e6, output: 0 } });
  const picky = (request) => (promptText(request).includes('a lamp') ? 'NO. The result says grinder.' : 'YES');

  test('reads the task, the calls and the answer in a fresh context, and its objection can repair the run', async () => {
    const verifier = judging(picky);
    const { agent, model, events } = shop([...wrong, 'A grinder.'], { verifier });
    const outcome = await agent.run('What is in A1?');
    expect(outcome).toMatchObject({ status: 'done', answer: 'A grinder.', usage: { steps: 3 } });
    expect(verifier.requests[0]).toMatchObject({ purpose: 'verify', tools: [], messages: [{ role: 'user' }] });
    expect(promptText(verifier.requests[0])).toMatch(/What is in A1\?[\s\S]*"item":"grinder"[\s\S]*It is a lamp/);
    expect(told(model, 3)).toContain('The result says grinder');
    const verdicts = await events(outcome, 'verifier_replied');
    expect(verdicts.map(({ accepted }) => accepted)).toEqual([false, true]);
    expect(outcome.usage.costUsd).toBe(verdicts[0].usage.inputTokens + verdicts[1].usage.inputTokens);
  });

  test('stops a run whose model keeps to its answer, without being asked twice', async () => {
    const verifier = judging(picky);
    const outcome = await shop(wrong, { verifier }).agent.run('What is in A1?');
    expect([outcome.status, codes(outcome), verifier.requests.length]).toEqual(['stopped', ['verifier'], 1]);
  });

  test("is the agent's own model when it is true", async () => {
    const { agent, model } = setUp(['Paris.'], { verifier: true }, { verdict: 'Yes.' });
    expect((await agent.run('The capital of France?')).status).toBe('done');
    expect(model.requests.map(({ purpose }) => purpose)).toEqual(['step', 'verify']);
  });

  test.each([
    ['rambles', 'It depends.'],
    ['is down', () => Promise.reject(new ModelError('quota', 'No credit.'))],
  ])('leaves a weak doubt if it %s', async (_name, verdict) => {
    const outcome = await shop(wrong, { verifier: judging(verdict) }).agent.run('What is in A1?');
    expect([outcome.status, codes(outcome)]).toEqual(['done', ['unverified (weak)']]);
  });

  test('is not called beyond the token limit', async () => {
    const verifier = judging('YES');
    const { agent } = setUp([{ text: 'Paris.', usage: { inputTokens: 990, outputTokens: 2 } }], { verifier });
    const outcome = await agent.run('The capital of France?', { limits: { tokens: 1000, steps: 1 } });
    expect([codes(outcome), verifier.requests]).toEqual([['unverified (weak)'], []]);
  });
});
