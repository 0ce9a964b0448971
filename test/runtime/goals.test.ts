import { ModelError, ToolError } from 'haltwise';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { call, calling, calls, done, ending, finish, prose, reads, setUp, spy, told } from '../support/runs.js';

const FACTS = { a: 'order A001 was paid', b: 'refund R7 was declined', c: 'the card has expired' };
const tools = () => ({ look: spy('read', ({ id }) => FACTS[id]) });
const look = (...ids) => calls(...ids.map((id) => call('look', { id })));
const goals = ['Find the order', 'Find the refund', 'Find the cause'];
const twoOfThree = finish('It was paid and declined.', { done: [done('g1', 'was paid'), done('g2', 'was declined')] });

test('an answer that skips a goal is sent back naming it, and is done once it is covered', async () => {
  let midway: unknown;
  const script = [
    look('a', 'b'),
    twoOfThree,
    look('c'),
    finish('The card expired.', { done: [done('g3', 'has expired')] }),
  ];
  const { agent, model } = setUp(
    async (step) => {
      if (step === 3) midway = await agent.get('r');
      return script[step - 1];
    },
    { tools: tools() },
  );
  const outcome = await agent.run('Why?', { goals, id: 'r' });
  expect(midway).toMatchObject({
    status: 'running',
    canAnswer: true,
    goalComplete: false,
    loopTerminated: false,
    canContinue: true,
  });
  expect(told(model, 3)).toContain('g3 [open] Find the cause');
  expect(told(model, 3)).not.toContain('Find the order');
  expect(outcome).toMatchObject({ status: 'done', answer: 'The card expired.' });
  expect(outcome.goals[2]).toEqual({
    id: 'g3',
    text: 'Find the cause',
    state: 'supported',
    evidence: [{ quote: 'has expired', call: 'c4', tool: 'look' }],
  });
});

test('an answer is sent back twice at most, and the run is then incomplete', async () => {
  const { agent } = setUp((step) => (step === 1 ? look('a', 'b') : twoOfThree), { tools: tools() });
  const outcome = await agent.run('Why?', { goals });
  expect(outcome).toMatchObject({
    status: 'stopped',
    reason: { code: 'incomplete' },
    canAnswer: true,
    goalComplete: false,
    usage: { steps: 4 },
  });
  expect(outcome.account).toContain('Not done:\n- Find the cause');
});

test('blocking a goal with a reason is a way out', async () => {
  const { agent } = setUp(
    [
      look('a', 'b'),
      twoOfThree,
      finish('No cause found.', { blocked: [{ id: 'g3', reason: 'The bank does not say' }] }),
    ],
    { tools: tools() },
  );
  const outcome = await agent.run('Why?', { goals });
  expect(ending(outcome)).toBe('stopped: blocked');
  expect(outcome.answer).toContain('Find the cause (The bank does not say)');
});

test('a hand-off stops the run and says why; a filler in its place does not', async () => {
  const outcome = await setUp([finish('Sorry.', { handoff: 'It needs a manager' })], { tools: tools() }).agent.run(
    'Refund me',
  );
  expect(ending(outcome)).toBe('stopped: handoff');
  expect(outcome.reason.message).toContain('It needs a manager');
  expect(ending(await setUp([finish('Hello.', { handoff: 'None' })], { tools: tools() }).agent.run('Hi'))).toBe(
    'done: complete',
  );
});

/** Makes one call that returns `result`, then closes g1 with the quotes. */
async function quoting(result, quotes, args = {}) {
  const script = [
    calling('look', args),
    calling('update_goals', { done: [done('g1', ...[quotes].flat())] }),
    finish('.', { handoff: 'end' }),
  ];
  const { agent, model } = setUp(script, {
    tools: { look: spy('read', typeof result === 'function' ? result : () => result) },
  });
  return { state: (await agent.run('Go', { goals: ['Find the cause'] })).goals[0].state, told: told(model, 3) };
}

test.each([
  ['is in no result', 'the card has expired', 'the card was stolen', {}, 'not found in any tool result'],
  ['is part of a longer number', { amount: 1000 }, '"amount":100', {}, 'not found'],
  ["is the runtime's name for an error", () => Promise.reject(new Error('boom')), 'TOOL_ERROR', {}, 'not found'],
  ["is a failure's field name", () => Promise.reject(new Error('boom')), 'message', {}, 'not found'],
  ['is too short', 'it is ok', 'ok', {}, 'too short'],
  ['is one Han character', '退款失败', '败', {}, 'too short'],
  [
    "echoes the call's arguments",
    'No match for: fraud confirmed',
    'fraud confirmed',
    { q: 'fraud confirmed' },
    'own arguments',
  ],
  ["is the runtime's own text", undefined, 'returned nothing', {}, 'not found'],
  ['is the goal itself', 'nothing here', 'Find the cause', {}, 'not found'],
  [
    "is the runtime's wrapping of a failure",
    () => Promise.reject(new Error('boom')),
    '"retryable":false',
    {},
    'not found',
  ],
])('a goal stays open, and the model is told why, if its quote %s', async (_name, result, quote, args, why) => {
  expect(await quoting(result, quote, args)).toEqual({ state: 'open', told: expect.stringContaining(why) });
});

test.each([
  [{ status: 'failed', code: 51 }, '"status": "failed"'],
  [{ note: 'line one\nline "two"' }, 'line one line "two"'],
  ['line one\nline two', 'line one\\nline two'],
  ['{"why":"\\u4f59\\u989d\\u4e0d\\u8db3"}', '余额不足'],
  ['原因：余额不足', '余额'],
  ['saved to C:\\reports\\total.xlsx', 'total.xlsx'],
  ['total 100 200', 'total 100'],
  [{ path: 'C:\\new\\table.txt' }, 'C:\\new\\table.txt'],
  [() => Promise.reject(new ToolError({ code: 'CARD_EXPIRED', message: 'The card has expired.' })), 'card has expired'],
])('a quote is found in %j however it is spaced or escaped', async (result, quote) => {
  expect((await quoting(result, quote)).state).toBe('supported');
});

test.each([
  [false, 'stopped: incomplete'],
  [reads('done'), 'done: complete'],
])('a listed goal that is only claimed needs a reading', async (reader, expected) => {
  const { agent } = setUp(() => finish('Done.', { done: [done('g1')] }), { tools: tools(), reader });
  const outcome = await agent.run('Go', { goals: ['Write an apology'] });
  expect([ending(outcome), outcome.goals[0].state]).toEqual([expected, 'claimed']);
});

test('an answer with a made-up quote is sent back even for the bare task', async () => {
  const { agent, model } = setUp([finish('Stolen.', { done: [done('g1', 'card was stolen')] }), 'I do not know.'], {
    reader: reads('done', 'failed'),
    tools: tools(),
  });
  expect(await agent.run('Why?')).toMatchObject({ status: 'stopped', text: 'I do not know.' });
  expect(told(model, 2)).toContain('g1 stays open');
});

test("planning 'auto' lists parts beside the first calls, at no extra step, and holds the model to them", async () => {
  const first = calls(call('update_goals', { add: ['The order', 'The refund'] }), ...look('a', 'b').calls);
  const both = finish('Both.', { done: [done('g2', 'was paid'), done('g3', 'was declined')] });
  const outcome = await setUp([first, both], { tools: tools() }).agent.run('Order and refund?');
  expect(outcome).toMatchObject({ status: 'done', usage: { steps: 2, toolCalls: 2 } });
  expect(outcome.goals.map(({ state }) => state)).toEqual(['claimed', 'supported', 'supported']);
  expect(
    ending(await setUp((step) => (step === 1 ? first : 'Both.'), { tools: tools(), reader: false }).agent.run('Both?')),
  ).toBe('stopped: incomplete');
});

test('a plan is made up front, a goal is added later, and none disappears', async () => {
  const script = [
    calling('update_goals', { add: ['The order'] }),
    look('a'),
    calling('update_goals', { add: ['The dispute'], done: [done('g2', 'was paid')] }),
    finish('Paid.', { blocked: [{ id: 'g3', reason: 'No tool shows disputes' }] }),
  ];
  const { agent, model } = setUp(script, { tools: tools(), planning: 'upfront' });
  const outcome = await agent.run('Look into it');
  expect(model.requests.map(({ forceTool }) => forceTool)).toEqual(['update_goals', undefined, undefined, undefined]);
  expect(outcome.goals.slice(1)).toMatchObject([
    { text: 'The order', state: 'supported' },
    { text: 'The dispute', state: 'blocked', note: 'No tool shows disputes' },
  ]);
});

test('a forced tool that is refused is asked for again without force, and a plan in prose is no answer', async () => {
  const script = (step, { forceTool }) => {
    if (forceTool) throw new ModelError('tool_choice', 'tool_choice is not supported');
    return step === 1 ? '1. The order. 2. The refund.' : 'It was paid.';
  };
  expect((await setUp(script, { tools: tools(), planning: 'upfront' }).agent.run('Look into it')).answer).toBe(
    'It was paid.',
  );
});

test("planning 'off' neither offers nor takes new goals", async () => {
  const { agent, model } = setUp([calling('update_goals', { add: ['More'] }), 'Done.'], {
    tools: tools(),
    planning: 'off',
  });
  expect((await agent.run('Go')).goals).toHaveLength(1);
  expect(model.requests[0].tools.map(({ name }) => name)).toEqual(['look']);
});

test('a check decides its goal, and runs again at the answer if anything was written since', async () => {
  const world = { green: false, checked: 0 };
  const set = spy('write', ({ green }) => Object.assign(world, { green }) && 'ok', { approval: false });
  const checks = { tests: () => ({ ok: Boolean(++world.checked && world.green), message: '2 tests fail' }) };
  const close = calling('update_goals', { done: [done('g1')] });
  const script = [
    calling('set', { green: true }),
    close,
    calling('set', { green: false }),
    'Fixed.',
    calling('set', { green: true, again: 1 }),
    close,
    'Fixed now.',
  ];
  const { agent, model } = setUp(script, { tools: { set }, checks });
  const outcome = await agent.run('Fix it', { goals: [{ text: 'Tests pass', check: 'tests' }] });
  expect(told(model, 3)).toContain('g1 [verified]');
  expect(told(model, 5)).toContain('2 tests fail');
  expect(outcome).toMatchObject({ status: 'done', answer: 'Fixed now.', goals: [{ state: 'verified' }] });
  expect(world.checked).toBe(3);
});

test('quotes cannot stand in for a check, nor can a check that throws pass', async () => {
  const checks = { tests: () => Promise.reject(new Error('no runner')) };
  const { agent } = setUp((step) => (step === 1 ? look('a') : finish('Fixed.', { done: [done('g1', 'was paid')] })), {
    tools: tools(),
    checks,
  });
  const outcome = await agent.run('Fix it', { goals: [{ text: 'Tests pass', check: 'tests' }] });
  expect(outcome).toMatchObject({
    status: 'stopped',
    goals: [{ state: 'open', note: expect.stringContaining('no runner') }],
  });
  await expect(agent.run('Go', { goals: [{ text: 'x', check: 'lint' }] })).rejects.toThrow('There is no check "lint"');
});

test('a bare goal among listed ones is met by the answer', async () => {
  const { agent } = setUp(['Fixed.'], { tools: tools(), checks: { tests: () => true } });
  const outcome = await agent.run('Fix it', {
    goals: [
      { text: 'Fix it', bare: true },
      { text: 'Tests pass', check: 'tests' },
    ],
  });
  expect(outcome.goals.map(({ state }) => state)).toEqual(['claimed', 'verified']);
});

test('an answer given beside a call that then fails is sent back', async () => {
  const refund = spy('write', () => ({ ok: false, error_code: 'DECLINED' }), { approval: false });
  const { agent } = setUp([calls(call('finish', { answer: 'Refunded.' }), call('refund')), 'It was declined.'], {
    tools: { refund },
  });
  expect(await agent.run('Refund me')).toMatchObject({ status: 'stopped', text: 'It was declined.' });
});

const output = z.object({ cause: z.string(), amount: z.coerce.number() });

test.each([
  ['finish', finish('Expired.', { output: { cause: 'expired', amount: '5' } })],
  ['fenced text', 'Here:\n```json\n{"cause":"expired","amount":5}\n```'],
])('an output is read from %s and validated', async (_name, reply) => {
  expect((await setUp([reply], { tools: tools(), output }).agent.run('Why?')).output).toEqual({
    cause: 'expired',
    amount: 5,
  });
});

test('an output that does not fit is sent back naming the field, also without tools', async () => {
  const { agent, model } = setUp(['{"amount":5}', '{"cause":"expired","amount":5}'], { output });
  expect((await agent.run('Why?')).status).toBe('done');
  expect(told(model, 2)).toContain('cause: ');
});

test('a forced last answer is validated, or its output is absent', async () => {
  const last = (value) =>
    setUp([look('a'), finish('Partly.', { output: value })], {
      tools: tools(),
      output,
      limits: { steps: 2 },
    }).agent.run('Why?');
  expect(await last({ cause: 7 })).not.toHaveProperty('output');
  expect(await last({ cause: 'unknown', amount: 0 })).toMatchObject({
    status: 'stopped',
    output: { cause: 'unknown' },
  });
});

test('an answer given beside a question is sent back once the user has replied', async () => {
  const { agent } = setUp(
    [calls(call('ask_user', { question: 'Which?' }), call('finish', { answer: 'Tell me which.' })), 'A1 is paid.'],
    { tools: tools() },
  );
  const { runId } = await agent.run('Is it paid?');
  expect((await agent.resume(runId, { replies: [{ id: 'q1', answer: 'A1' }] })).answer).toBe('A1 is paid.');
});

test("an earlier turn's read is evidence, and its change only if that same action is proposed again", async () => {
  const refund = spy('idempotent', () => 'refunded', { approval: false, key: () => 'A1' });
  const claim = calling('update_goals', { done: [done('g1', 'was paid'), done('g2', 'refunded')] });
  const { agent, model } = setUp(
    [calls(call('look', { id: 'a' }), call('refund')), 'Done.', claim, calling('refund'), claim, 'Done.'],
    { tools: { ...tools(), refund } },
  );
  const outcome = await agent.resume((await agent.run('Refund A1')).runId, {
    message: 'Again',
    goals: ['Find it', 'Refund it'],
  });
  expect(told(model, 4)).toMatch(/g2 stays open.*g1 \[supported\]/);
  expect(outcome.status).toBe('done');
  expect(refund.seen).toHaveLength(1);
});

test('an answer that blocks a goal under a wrong id is sent back, not taken as done', async () => {
  const blocking = (id, reason) => finish('Not found.', { blocked: [{ id, reason }] });
  const { agent, model } = setUp([blocking('E001', 'No such order.'), blocking('g1', 'No such order.')], {
    tools: tools(),
  });
  expect(ending(await agent.run('Why?'))).toBe('stopped: blocked');
  expect(told(model, 2)).toContain('There is no goal "E001". The ids are g1.');
});

test.each([
  [['No such order.'], 'stopped: incomplete'],
  ['No such order.', 'stopped: incomplete'],
  [[{ id: 'E001' }], 'stopped: incomplete'],
  [[{ goal: 'g1', reason: 'No such order.' }], 'stopped: incomplete'],
  [[{ id: 'none', reason: 'Nothing is blocked' }], 'done: complete'],
  [[{ id: '', reason: 'No blockers' }], 'done: complete'],
  [[{ id: 'g0', reason: 'N/A' }], 'done: complete'],
  [[{}, null, '-'], 'done: complete'],
])('an answer that keeps to blocked: %j ends %s', async (blocked, expected) => {
  const outcome = await setUp(() => finish('So.', { blocked }), { tools: tools() }).agent.run('Why?');
  expect(ending(outcome)).toBe(expected);
  expect(outcome.answer).not.toContain('undefined');
});

describe("a loop on the runtime's own tools", () => {
  const plan = calling('update_goals', { add: ['Find it'] });
  const closing = finish('Paid.', { done: [done('g2', 'was paid')] });
  const findings = async (script, options = {}, run = {}) => {
    const { agent, events } = setUp(script, { tools: tools(), ...options });
    const outcome = await agent.run('Go', run);
    return [...(await events(outcome, 'finding')).map(({ level }) => level), ending(outcome), outcome.usage.steps];
  };

  test.each([
    ['the same goal added', () => plan, 6],
    ['a new invented quote each time', (step) => calling('update_goals', { done: [done('g1', `fake ${step}`)] }), 5],
    ['recalls that find nothing', (step) => calling('recall', { call: `port${step}` }), 5],
    ['two calls by turns', (step) => (step % 2 ? plan : calling('recall', { find: 'x' })), 6],
    ['a question that nobody can answer', () => calling('ask_user', { question: 'Which?' }), 5],
  ])('%s earns a warning, then a stop', async (_name, script, steps) => {
    expect(await findings(script, { askUser: false })).toEqual(['warn', 'stop', 'stopped: repeat', steps]);
  });

  test('so do recalls that push each other out of the prompt', async () => {
    const script = (step) => (step === 1 ? look('a') : calling('recall', { call: 'c1', offset: (step % 2) * 20_000 }));
    const { agent, events } = setUp(
      script,
      { tools: { look: spy('read', () => prose(1, 9000)) } },
      { contextWindow: 8192 },
    );
    const outcome = await agent.run('Go');
    expect(ending(outcome)).toBe('stopped: repeat');
    expect(await events(outcome, 'compacted')).not.toEqual([]);
  });

  test('is none when work comes between, or when one reply holds all the copies', async () => {
    const copies = calls(...Array(5).fill(plan.calls[0]));
    const script = [plan, copies, look('a'), plan, look('b'), plan, closing];
    expect(await findings(script)).toEqual(['done: complete', 7]);
  });

  test('is none while a check reports progress', async () => {
    let ready = 0;
    const checks = { ready: () => ({ ok: ++ready > 5, message: `${ready} of 6 ready` }) };
    const script = [...Array(6).fill(calling('update_goals', { done: [done('g1')] })), 'Ready.'];
    const run = { goals: [{ text: 'Deploy', check: 'ready' }] };
    expect(await findings(script, { checks }, run)).toEqual(['done: complete', 7]);
  });

  test('is left to the limits when guards are off', async () => {
    expect(await findings(() => plan, { guards: false, limits: { steps: 8 } })).toEqual(['stopped: steps', 8]);
  });
});
