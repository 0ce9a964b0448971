import { createAgent, ToolError } from 'haltwise';
import { expect, test } from 'vitest';
import {
  call,
  calling,
  calls,
  done,
  ending,
  finish,
  never,
  prose,
  setUp,
  spy,
  told,
  transcript,
} from '../support/runs.js';

const look = () => spy('read', ({ id }) => prose(id));
const exploring = (step) => calling('look', { id: step });

test('useful calls end at 20 steps, the last a wrap-up, and the answer keeps what was found', async () => {
  const { agent, model, events } = setUp(
    (step, { purpose }) => (purpose === 'wrap_up' ? 'All done!' : exploring(step)),
    { tools: { look: look() } },
  );
  const outcome = await agent.run('Survey everything');
  expect(outcome).toMatchObject({
    status: 'stopped',
    reason: { code: 'steps' },
    text: 'All done!',
    goalComplete: false,
    runCompleted: true,
    canAnswer: true,
    canContinue: false,
    usage: { steps: 20, toolCalls: 19 },
  });
  expect(model.requests.map(({ purpose }) => purpose).lastIndexOf('step')).toBe(18);
  for (const part of [
    'All done!',
    'limit of 20 steps',
    'Not done:\n- Survey everything',
    prose(1),
    prose(19),
    'Next: ',
  ])
    expect(`${outcome.answer}\n${outcome.account}`).toContain(part);
  expect((await events(outcome, 'notice')).map(({ kind }) => kind)).toEqual(['budget', 'wrap_up']);
});

test('calls at a wrap-up do not run, and the account stands without the model', async () => {
  const tools = { look: look() };
  const { agent, events } = setUp(exploring, { tools, limits: { steps: 3 } });
  const outcome = await agent.run('Survey');
  expect(transcript(await events(outcome)).slice(-3)).toEqual(['notice: wrap_up', 'look: NOT_RUN', 'stopped: steps']);
  expect(outcome.text).toBe('');
  expect(outcome.account).toContain(prose(2));
});

test('a wrap-up that proves every goal is done', async () => {
  const { agent } = setUp([exploring(1), finish('Found it.', { done: [done('g1', prose(1, 2))] })], {
    tools: { look: look() },
    limits: { steps: 2 },
  });
  expect(ending(await agent.run('Find it'))).toBe('done: complete');
});

test("a wrap-up cannot be made a success by the model's word", async () => {
  const script = [calls(call('update_goals', { done: [done('g1')] })), finish('Found it.', { done: [done('g1')] })];
  const outcome = await setUp(script, { tools: { look: look() }, limits: { steps: 2 } }).agent.run('Find it');
  expect(outcome).toMatchObject({ status: 'stopped', goalComplete: false });
});

const S4 = { toolCalls: 5, steps: 8, time: '30s' };

test('a sixth call never runs, even inside one parallel batch', async () => {
  const tools = { look: look() };
  const { agent } = setUp((step) => calls(...[1, 2, 3].map((n) => call('look', { id: step * 10 + n }))), {
    tools,
    limits: S4,
  });
  expect(await agent.run('Survey')).toMatchObject({
    reason: { code: 'tool_calls' },
    usage: { toolCalls: 5, steps: 3 },
  });
  expect(tools.look.seen).toHaveLength(5);
});

test('a run that needs exactly its calls is done', async () => {
  const { agent } = setUp((step) => (step <= 5 ? exploring(step) : 'Done.'), { tools: { look: look() }, limits: S4 });
  expect(ending(await agent.run('Survey'))).toBe('done: complete');
});

test('steps end the run when they come first', async () => {
  const { agent } = setUp((step) => calling('update_goals', { add: [`part ${step}`] }), {
    tools: { look: look() },
    limits: S4,
  });
  expect(await agent.run('Plan')).toMatchObject({ reason: { code: 'steps' }, usage: { steps: 8, toolCalls: 0 } });
});

test('the clock interrupts a hung tool, and a hung model', async () => {
  const hungTool = setUp((step) => (step === 1 ? calling('hang') : 'It hung.'), {
    tools: { hang: spy('read', never) },
    limits: { time: 300 },
  });
  expect(ending(await hungTool.agent.run('Go'))).toBe('stopped: time');
  const outcome = await setUp(never, { limits: { time: '100ms' } }).agent.run('Go');
  expect(ending(outcome)).toBe('stopped: time');
  expect(outcome.account).toContain('time limit of 100ms');
});

test('the clock ends a run whose model, tools and store all answer at once', async () => {
  const { agent } = setUp(exploring, {
    tools: { look: look() },
    guards: false,
    limits: { steps: 1e9, toolCalls: 1e9, time: 50 },
  });
  expect(ending(await agent.run('Go'))).toBe('stopped: time');
});

test('a token limit keeps room for a wrap-up', async () => {
  const { agent, model } = setUp(exploring, { tools: { look: look() }, limits: { tokens: 6000 } });
  const { reason, usage } = await agent.run('Survey');
  expect(reason.code).toBe('tokens');
  expect(model.requests.at(-1).purpose).toBe('wrap_up');
  expect(usage.inputTokens + usage.outputTokens).toBeLessThan(6300);
});

test('a cost limit counts cached tokens at their price, and no call is made past it', async () => {
  const usage = { inputTokens: 1000, cachedInputTokens: 900, outputTokens: 100 };
  const price = { input: 100, cachedInput: 10, output: 310 };
  const script = (step) => ({ ...exploring(step), usage });
  const outcome = await setUp(script, { tools: { look: look() }, limits: { costUsd: 0.21 } }, { price }).agent.run(
    'Survey',
  );
  expect(outcome).toMatchObject({
    reason: { code: 'cost' },
    usage: { steps: 4, costUsd: expect.closeTo(0.2), cachedInputTokens: 3600 },
  });
  const dearOutput = { price: { input: 1, output: 310 } };
  const overshot = await setUp(script, { tools: { look: look() }, limits: { costUsd: 0.01 } }, dearOutput).agent.run(
    'Survey',
  );
  expect(overshot).toMatchObject({ reason: { code: 'cost' }, usage: { steps: 1 } });
});

test('a cost limit with no known price is an error at the start', async () => {
  const { agent, model } = setUp(['Hi'], { limits: { costUsd: 1 } });
  await expect(agent.run('Hi')).rejects.toThrow(/none is known for scripted.*price/);
  expect(model.requests).toEqual([]);
});

const down = (retryable) => () => {
  throw new ToolError({ code: 'CHANNEL_DOWN', message: 'The channel does not answer.', retryable });
};

test.each([
  ['the same retryable call', true, () => ({})],
  ['the same call', false, () => ({})],
  ['varied calls', false, (step) => ({ attempt: step })],
])("C's tool fails on %s until its limit, and A and B are still done", async (_name, retryable, argsAt) => {
  const tools = { look: look(), channel: spy('write', down(retryable), { approval: false }) };
  const closing = {
    done: [done('g1', prose(1, 2)), done('g2', prose(2, 2))],
    blocked: [{ id: 'g3', reason: 'The channel is down' }],
  };
  const script = (step) =>
    step <= 6
      ? calling('channel', argsAt(step))
      : step <= 8
        ? exploring(step - 6)
        : finish('A and B are done.', closing);
  const { agent, model } = setUp(script, { tools });
  const outcome = await agent.run('Do three things', { goals: ['A', 'B', 'C'] });
  expect(outcome).toMatchObject({
    status: 'stopped',
    reason: { code: 'failures' },
    goalComplete: false,
    loopTerminated: true,
    runCompleted: true,
    progress: { failures: 5, availableTools: ['look'] },
  });
  expect(tools.channel.seen).toHaveLength(5);
  expect(told(model, 7)).toContain('TOOL_WITHDRAWN');
  expect(model.requests.at(-1).tools).toEqual(model.requests[0].tools);
  expect(outcome.account).toMatch(
    /channel failed 5 times[\s\S]*Done:\n- A.*\n- B.*\nNot done:\n- C \(The channel is down\)[\s\S]*CHANNEL_DOWN/,
  );
});

test('a model that keeps calling a withdrawn tool is stopped for failures', async () => {
  const outcome = await setUp(() => calling('channel'), { tools: { channel: spy('read', down(false)) } }).agent.run(
    'Go',
  );
  expect(outcome.reason.code).toBe('failures');
  expect(outcome.usage.steps).toBeLessThan(12);
});

test('a success ends a streak of failures', async () => {
  const flaky = spy('read', ({ id }) => (id % 2 ? down(false)() : prose(id)));
  const { agent } = setUp((step) => (step <= 6 ? calling('flaky', { id: step }) : 'Done.'), {
    tools: { flaky },
    limits: { failures: 2 },
  });
  expect(await agent.run('Go')).toMatchObject({ status: 'done', usage: { toolCalls: 6 } });
});

test.each([
  ['请帮我查一下订单 A001 的退款', undefined, /^已停止：已达到 2 步的上限/],
  ['Why did the refund for 张三 fail?', undefined, /^Stopped: /],
  ['Why did it fail?', 'zh-CN', /^已停止/],
  ['为什么失败？', 'en', /^Stopped: /],
])('the account of "%s" with locale %s is in the right language', async (task, locale, start) => {
  const { agent } = setUp(exploring, { tools: { look: look() }, limits: { steps: 2 }, locale });
  expect((await agent.run(task)).account).toMatch(start);
});

test.each([
  [{ steps: 0 }, 'limits.steps must be a whole number of at least 1; got 0.'],
  [{ steps: Number.POSITIVE_INFINITY }, 'got Infinity'],
  [{ time: '30' }, 'such as 30s'],
  [{ time: '' }, 'such as 30s'],
  [{ maxSteps: 3 }, 'Unknown limit "maxSteps"'],
  [{ costUsd: -1 }, 'positive number of dollars'],
])('the limits %j are refused', (limits, message) => {
  expect(() => createAgent({ limits })).toThrow(message);
});

test('a check that fails after each edit is not withdrawn, and one that was withdrawn stays so', async () => {
  const tools = { edit: spy('write', () => 'ok', { approval: false }), check: spy('read', down(false)) };
  const editing = (step) => (step > 8 ? 'Done.' : calls(call('edit', { line: step }), call('check')));
  expect(await setUp(editing, { tools }).agent.run('Fix it')).toMatchObject({
    status: 'done',
    usage: { toolCalls: 16 },
  });
  const { progress } = await setUp(editing, { tools, limits: { failures: 1 } }).agent.run('Fix it');
  expect(progress).toMatchObject({ failures: 1, availableTools: ['edit'] });
});
