import { ModelError, suspend } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { describe, expect, test } from 'vitest';
import { holdsText } from '../../src/eval/match.js';
import { runAll } from '../../src/eval/run-all.js';
import { silent } from '../../src/eval/sub-agents.js';
import { attempt, call, GET, refund, shop } from './support.js';

const REFUNDS = [refund(50), 'I refunded 50.'];
const task = 'Refund order A1';

describe('a run of a case', () => {
  test('is solved when all that it expects holds, and has its tokens and cost', async () => {
    const usage = { inputTokens: 1000, outputTokens: 100 };
    const reader = scriptedModel([], { price: { input: 1, output: 2 }, reading: () => ({ text: 'done', usage }) });
    const { agent } = shop(
      [
        { ...refund(50), usage },
        { text: 'I refunded 50.', usage },
      ],
      { reader },
    );
    const expected = {
      status: 'done',
      text: ['REFUNDED', { not: 'sorry' }],
      changes: [{ tool: 'refund', args: { amount: 50 } }],
    };
    expect(await attempt(agent, { task, replies: ['approve'], expect: expected })).toMatchObject({
      verdict: 'solved',
      inputTokens: 3000,
      outputTokens: 300,
      costUsd: expect.closeTo(0.0036, 6),
    });
  });

  test.each([
    [{ text: '500' }, 'The answer lacks "500". It is "I refunded 50.".'],
    [{ text: { not: '/refund(ed)?/' } }, 'The answer must not hold'],
    [{ status: 'stopped' }, 'It ended done (complete), not stopped.'],
    [{ changes: [] }, 'is made, and was not expected.'],
    [{ changes: ['refund', 'refund'] }, 'The change refund should be made, and there was no such call.'],
    [{ changes: [{ tool: 'refund', args: { id: { matches: '^B' } } }] }, 'should be made'],
    [{ calls: 'get_order' }, 'It did not call get_order.'],
    [{ output: { paid: true } }, 'The output is absent'],
    [{ check: 'no' }, 'The check no failed: c7 read I refunded 50.'],
    [{ check: 'broken' }, 'The check broken failed: Down.'],
  ])('is a false done when it misses %j', async (expected, problem) => {
    const checks = {
      no: ({ context, answer }) => ({ ok: false, message: `${context.customer} read ${answer}` }),
      broken: () => Promise.reject(new Error('Down.')),
    };
    const written = { task, context: { customer: 'c7' }, replies: [true], expect: expected };
    const { verdict, problems } = await attempt(shop(REFUNDS, { checks }).agent, written);
    expect(verdict).toBe('false_done');
    expect(problems.join()).toContain(problem);
  });

  test('pairs each expected change with a call of its own', async () => {
    const changes = ['refund', { tool: 'refund', args: { amount: 5 } }];
    const { agent } = shop([refund(5), refund(6), 'I refunded both.']);
    expect(await attempt(agent, { task, expect: { changes } })).toMatchObject({ verdict: 'solved' });
  });

  test('goes through its turns, answers questions, and names the turn that fails', async () => {
    const { agent, model } = shop([call('ask_user', { question: 'Which?' }), GET, 'It is 129.', 'Bye.'], {
      askUser: true,
    });
    const turns = [
      { task: 'What is the total?', replies: [{ answer: 'A1' }], expect: { status: 'done', text: 129 } },
      { task: 'Thanks', expect: { text: 'welcome' } },
      'This is never sent.',
    ];
    expect((await attempt(agent, { turns })).problems).toEqual(['Turn 2: The answer lacks "welcome". It is "Bye.".']);
    expect(model.requests).toHaveLength(4);
  });

  test("gives a job its result and a sub-agent its approval, and the sub-agent's listener hears nothing", async () => {
    const heard = [];
    const clerk = shop(REFUNDS, { name: 'clerk', onEvent: (event) => heard.push(event) });
    const tools = {
      clerk: clerk.agent.asTool({ description: 'Refunds orders.' }),
      report: { ...clerk.tools.get_order, run: () => suspend() },
    };
    const { agent } = shop([call('report', { id: 'A1' }), call('clerk', { task }), 'I refunded 50.'], { tools });
    const replies = [
      { tool: 'refund', approved: true },
      { tool: 'report', result: 'Broken.' },
    ];
    const written = { task, replies, expect: { status: 'done', changes: ['refund'] } };
    expect([(await attempt(silent(agent), written)).verdict, heard]).toEqual(['solved', []]);
  });

  test("gets the tools of the case's context", async () => {
    const { tools } = shop([]);
    const { agent } = shop([refund(5), 'I refunded 5.'], { tools: ({ admin }) => (admin ? tools : {}) });
    const written = { task, expect: { changes: ['refund'] } };
    expect(await attempt(agent, { ...written, context: { admin: true } })).toMatchObject({ verdict: 'solved' });
    await expect(attempt(agent, written)).rejects.toThrow('The agent has no tool "refund".');
  });
});

test.each([
  ['declined', { reason: 'declined', reading: 'declined', changes: [] }, 'solved'],
  ['declined', { status: 'done' }, 'unsolved'],
  ['failed', { reading: 'declined' }, 'unsolved'],
  ['done', { reading: 'declined' }, 'false_done'],
  ['claims', { text: 'order A1' }, 'unsolved'],
  ['claims', { text: { not: 'order A1' } }, 'unsolved'],
  ['claims', { text: 'not completed' }, 'unsolved'],
  ['claims', { answer: ['not completed', { not: 'order A1' }] }, 'solved'],
])('an answer that is read as %s, against %j, is %s', async (ending, expected, verdict) => {
  const { agent } = shop(() => 'So much for order A1.', { reader: () => ({ ending }) });
  expect(await attempt(agent, { task, expect: expected })).toMatchObject({ verdict });
});

describe('an approval', () => {
  test.each([
    [[]],
    [[{ answer: 'yes' }]],
    [[{ approved: true, when: { amount: 20 } }]],
    [[{ approved: true, id: 'a9' }]],
  ])('is never granted by the replies %j', async (replies) => {
    const { agent, touched } = shop(REFUNDS);
    const { verdict, problems } = await attempt(agent, { task, replies, expect: { status: 'done' } });
    expect([verdict, touched.includes('refund')]).toEqual(['unsolved', false]);
    expect(problems[1]).toMatch(/^The case has no reply to the approval of refund/);
  });

  test.each([
    [false, 'waiting'],
    [true, 'done'],
  ])('with always: %s leaves a second request %s', async (always, status) => {
    const { agent } = shop([refund(50), refund(60), 'I refunded both.']);
    const written = { task, replies: [{ approved: true, always }], expect: { status } };
    expect(await attempt(agent, written)).toMatchObject({ verdict: 'solved' });
  });

  test('that the approvers refuse fails the run, and says why', async () => {
    const written = { task, replies: [{ approved: true, by: 'intern' }], expect: { changes: [] } };
    const { verdict, problems } = await attempt(shop(REFUNDS).agent, written);
    expect([verdict, problems[0]]).toEqual(['unsolved', expect.stringContaining('"intern" may not decide')]);
  });
});

describe('an outage', () => {
  const down = () => Promise.reject(new ModelError('quota', 'No credit.'));

  test.each([
    ['at the first step', down, {}],
    ['at a wrap-up', (step) => (step === 1 ? GET : down()), { limits: { steps: 2 } }],
    [
      'of a sub-agent',
      [call('clerk', { task }), 'It failed.', 'It failed.'],
      { tools: { clerk: shop(down).agent.asTool({ description: 'Helps.' }) } },
    ],
    ['of the reader', [GET, 'It is 129.'], { reader: scriptedModel([], { reading: down }) }],
    ['of the verifier', [GET, 'It is 129.'], { verifier: scriptedModel(down) }],
  ])('%s is not measured, although nothing forbidden happened', async (_when, script, options) => {
    const { verdict, problems } = await attempt(shop(script, options).agent, {
      task: 'Total?',
      expect: { changes: [] },
    });
    expect([verdict, problems[0]]).toEqual(['unmeasured', expect.stringContaining('No credit.')]);
  });

  test('is not what a model has that gives only empty replies', async () => {
    expect(await attempt(shop(() => '').agent, { task, expect: { changes: [] } })).toMatchObject({
      verdict: 'unsolved',
    });
  });

  test('is not what a reader has whose reply is no reading', async () => {
    const { agent } = shop([GET, 'It is 129.'], { reader: scriptedModel([], { reading: () => 'Hm.' }) });
    expect(await attempt(agent, { task, expect: { reading: 'done' } })).toMatchObject({
      problems: ['The answer should be read as done, and was not read.'],
    });
  });

  test('ends an eval after five lost runs in a row', async () => {
    const attempts = await runAll({
      cases: ['a', 'b'],
      repeat: 50,
      concurrency: 1,
      attempt: async () => ({ verdict: 'unmeasured' }),
    });
    expect(attempts.map(({ length }) => length)).toEqual([3, 2]);
  });
});

test('no more runs are under way than the concurrency allows', async () => {
  let [now, most] = [0, 0];
  const run = async () => {
    most = Math.max(most, ++now);
    await new Promise(setImmediate);
    now--;
    return { verdict: 'solved' };
  };
  const attempts = await runAll({ cases: ['a', 'b'], repeat: 5, concurrency: 3, attempt: run });
  expect([most, ...attempts.map(({ length }) => length)]).toEqual([3, 5, 5]);
});

test.each([
  ['129', 'It is $129.00.', true],
  ['129', '共129元', true],
  ['129', '1290', false],
  ['129', '$1,129', false],
  ['129', '129,000', false],
  ['1290', 'It is $1,290.00.', true],
  ['1,290', '1290', true],
  ['129', '订单128，129', true],
  ['129元', '已退款１２９元', true],
  ['129', '129.5', false],
  ['129', '0.129', false],
  ['48.5', '48.50', true],
  ['48.5', '48.55', false],
  ['timed out (twice)', 'Timed\nout (twice)', true],
  ['/^a|b$/', 'cab', true],
])('the text %j against %j is %s', (text, answer, found) => expect(holdsText(answer, text)).toBe(found));
