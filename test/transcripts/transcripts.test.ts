// Whole runs, pinned as the text files in runs/. The models are scripted. After a deliberate change, run
// `npx vitest run test/transcripts -u` and read the difference.
import { ModelError, pending, ToolError } from 'haltwise';
import { expect, test } from 'vitest';
import { call, calling, calls, done, finish, prose, reads, setUp, spy } from '../support/runs.js';
import { render } from './render.js';

const FACTS = { a: 'order A001 was paid', b: 'refund R7 was declined', c: 'the card has expired' };
const look = () => spy('read', ({ id }) => FACTS[id] ?? prose(Number(id), 4));
const looking = (...ids) => calls(...ids.map((id) => call('look', { id })));
const goals = ['Find the order', 'Find the refund', 'Find the cause'];
const twoOfThree = finish('It was paid and declined.', { done: [done('g1', 'was paid'), done('g2', 'was declined')] });
const untilWrapUp = (next) => (step, request) =>
  request.purpose === 'wrap_up' ? 'This is all that I found.' : next(step);
const down = (code, more = {}) =>
  Promise.reject(new ToolError({ code, message: 'The channel does not answer.', ...more }));
const approve = { replies: [{ id: 'a1', approved: true, by: 'ann' }] };

/** `resumes` are given in turn, each when the run has halted. */
const SCENARIOS = {
  'question-without-tools': () => ({ task: 'What is the capital of France?', script: ['Paris.'] }),
  'one-call': () => ({
    task: 'What is 123 + 456?',
    tools: { add: spy('read', ({ a, b }) => a + b) },
    script: [calling('add', { a: 123, b: 456 }), 'It is 579.'],
  }),
  'step-limit': () => ({ tools: { look: look() }, script: untilWrapUp((step) => looking(step)) }),
  'call-limit-in-a-batch': () => ({
    tools: { look: look() },
    run: { limits: { toolCalls: 5, steps: 8, time: '30s' } },
    script: untilWrapUp((step) => looking(step * 10, step * 10 + 1, step * 10 + 2)),
  }),
  repeat: () => ({ tools: { look: look() }, script: untilWrapUp(() => looking('a')) }),
  'repeat-with-a-reason': () => ({
    task: 'Retry the job, and tell me how it ends.',
    tools: {
      status: spy('read', (_args, _info, count) => ['failed', pending('running'), 'finished'][count - 1]),
      retry: spy('write', () => 'queued', { approval: false }),
    },
    script: [calling('status'), calling('retry'), calling('status'), calling('status'), 'It has finished.'],
  }),
  cycle: () => ({ tools: { look: look() }, script: untilWrapUp((step) => looking('abc'[(step - 1) % 3])) }),
  stall: () => ({
    tools: { look: look() },
    run: { limits: { steps: 200, toolCalls: 400 } },
    script: untilWrapUp((step) => looking(...Array.from({ length: 10 }, (_, place) => step * 10 + place))),
  }),
  'skipped-goal-is-covered': () => ({
    tools: { look: look() },
    run: { goals },
    script: [
      looking('a', 'b'),
      twoOfThree,
      looking('c'),
      finish('It was paid, and the refund was declined: the card has expired.', { done: [done('g3', 'has expired')] }),
    ],
  }),
  'skipped-goal-stays-open': () => ({
    tools: { look: look() },
    run: { goals },
    script: (step) => (step === 1 ? looking('a', 'b') : twoOfThree),
  }),
  'failure-limit': () => ({
    tools: { look: look(), channel: spy('read', () => down('CHANNEL_DOWN')) },
    run: { goals },
    script: [
      looking('a', 'b'),
      ...[1, 2, 3, 4, 5].map((id) => calling('channel', { id })),
      finish('It was paid and declined.', {
        done: [done('g1', 'was paid'), done('g2', 'was declined')],
        blocked: [{ id: 'g3', reason: 'The channel is down' }],
      }),
    ],
  }),
  'invented-quote': () => ({
    tools: { look: look() },
    run: { goals: ['Find the cause'] },
    script: [
      looking('c'),
      calling('update_goals', { done: [done('g1', 'the card was stolen')] }),
      finish('The card has expired.', { done: [done('g1', 'has expired')] }),
    ],
  }),
  'structured-failure': () => ({
    tools: {
      look: look(),
      refund_status: spy('read', () => down('REFUND_CHANNEL_TIMEOUT', { retryable: true, hint: 'Check the channel.' })),
    },
    script: [calling('refund_status'), looking('c'), 'The card has expired.'],
  }),
  'question-to-the-user': () => ({
    task: 'Why does the deploy fail?',
    tools: { read_log: spy('read', () => 'DATABASE_URL is not set') },
    script: [calling('read_log'), calling('ask_user', { question: 'Which database?' }), 'Set it to the staging one.'],
    resumes: [{ replies: [{ id: 'q1', answer: 'staging' }] }],
  }),
  'approved-refund': () => ({
    task: 'Refund order A001.',
    tools: {
      refund: spy('idempotent', () => 'refund R8 is paid', {
        key: ({ id }) => `refund:${id}`,
        approval: { impact: ({ id }) => `Pays $129 for ${id}`, authorize: (_args, { by }) => by === 'ann' },
      }),
    },
    script: [calling('refund', { id: 'A001' }), calling('refund', { id: 'A001' }), 'The refund is paid.'],
    resumes: [approve],
  }),
  compaction: () => ({
    tools: { read: spy('read', ({ id }) => prose(id, 200)) },
    model: { contextWindow: 4000 },
    script: (step) => (step <= 10 ? calling('read', { id: step }) : 'The card has expired.'),
  }),
  'context-too-small': () => ({ task: prose(1, 600), model: { contextWindow: 500 }, script: [] }),
  'model-down': () => {
    let tries = 0;
    const script = (step) => {
      if (step === 2 && tries++ === 0) throw new ModelError('quota', 'The account has no credit.');
      return step === 1 ? looking('c') : 'The card has expired.';
    };
    return { tools: { look: look() }, script, resumes: [{}] };
  },
  'claim-without-a-call': () => ({
    task: 'Refund order A001.',
    tools: { refund: spy('write', () => 'refund R8 is paid', { approval: false }) },
    agent: { reader: reads({ ending: 'claims', about: "I've refunded $129." }, 'done') },
    script: ["I've refunded $129.", calling('refund', { id: 'A001' }), 'Refund R8 is paid.'],
  }),
  'failed-refund-in-chinese': () => ({
    task: '请给订单 A001 退款。',
    tools: { refund: spy('write', () => ({ ok: false, error: 'channel_closed' }), { approval: false }) },
    script: (step) => (step === 1 ? calling('refund', { id: 'A001' }) : '已为您退款。'),
  }),
  'plain-question': () => ({
    task: 'Was my order paid?',
    tools: { look: look() },
    agent: { reader: reads('asks', 'done') },
    script: ['Which order do you mean?', looking('a'), 'Yes, A001 was paid.'],
    resumes: [{ message: 'A001' }],
  }),
  'goals-closed-by-a-reading': () => ({
    tools: { look: look() },
    run: { goals: ['Find the order', 'Find what the bank said'] },
    script: [looking('a', 'b'), 'A001 was paid, and its refund was declined.'],
  }),
  refusal: () => ({
    task: 'Refund $400 on booking B7.',
    tools: { refund: spy('write', () => 'paid', { approval: false }) },
    agent: { reader: reads('declined') },
    script: ['I may not refund more than $100.'],
  }),
  'change-after-a-note': () => ({
    task: 'What did the bank say? And refund A001.',
    tools: { look: look(), refund: spy('write', () => 'refund R8 is paid', { approval: false }) },
    agent: { reader: reads({ ending: 'skips', about: 'refund A001' }, 'done') },
    script: [looking('b'), 'The bank declined it.', calling('refund', { id: 'A001' }), 'Refund R8 is paid.'],
    resumes: [{ replies: [{ id: 'a1', approved: true }] }],
  }),
  'plan-grows': () => ({
    tools: { look: look() },
    agent: { planning: 'upfront' },
    script: [
      calling('update_goals', { add: ['The order'] }),
      looking('a'),
      calling('update_goals', { add: ['The dispute'], done: [done('g2', 'was paid')] }),
      finish('It was paid.', { blocked: [{ id: 'g3', reason: 'No tool shows disputes' }] }),
    ],
  }),
};

test.each(Object.keys(SCENARIOS))('%s', async (name) => {
  const { task = 'Why did the refund fail?', script, tools, resumes = [], ...options } = SCENARIOS[name]();
  const { agent } = setUp(script, { tools, ...options.agent }, options.model);
  const { runId } = await agent.run(task, options.run);
  for (const request of resumes) await agent.resume(runId, request);
  await expect(render(await agent.store.read(runId))).toMatchFileSnapshot(`runs/${name}.txt`);
});
