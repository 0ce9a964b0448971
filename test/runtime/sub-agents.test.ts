import { createAgent, exportRuns, importRuns, memoryStore, suspend, ToolError } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { afterEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import {
  call,
  calling,
  calls,
  ending,
  expectWellFormed,
  never,
  prose,
  reads,
  setUp,
  spy,
  told,
} from '../support/runs.js';

afterEach(() => void vi.useRealTimers());

const TASK = 'Refund order A1';
const PRICE = { input: 1000, output: 1000 };
const usage = { inputTokens: 400, outputTokens: 100 };
const using = (reply) => ({ ...(typeof reply === 'string' ? { text: reply } : reply), usage });
const script = (first, last) => (step) => using(step === 1 ? first : last);
const states = (outcome) => outcome.changes.map(({ call, tool, state }) => `${call} ${tool}: ${state}`);
const tokens = ({ usage }) => usage.inputTokens + usage.outputTokens;
const refunds = (more = {}, run = () => 'refunded') =>
  spy('write', run, { input: z.object({ order: z.string(), amount: z.number() }), ...more });

/** A parent that hands the task to a child, which calls `refund` and says that it did. */
function family({ refund = refunds(), child = {}, parent = {}, childScript, parentScript } = {}) {
  const below = setUp(childScript ?? script(calling('refund', { order: 'A1', amount: 50 }), 'I refunded order A1.'), {
    name: 'billing',
    tools: { refund },
    ...child,
  });
  const billing = below.agent.asTool({ description: 'Handles billing.' });
  const above = setUp(parentScript ?? script(calling('billing', { task: TASK }), 'I refunded order A1.'), {
    tools: { billing },
    ...parent,
  });
  const { agent } = above;
  return {
    ...above,
    below,
    refund,
    start: (options = {}) => agent.run(TASK, { id: 'r', ...options }),
    reply: (fields, options = {}) => agent.resume('r', { replies: [{ id: 'c1.a1', ...fields }], ...options }),
    children: async () => (await agent.store.list()).runs.filter((run) => run.parent !== undefined).reverse(),
  };
}

test("a child is a run of its own in the parent's store, with the parent's owner and context", async () => {
  const refund = refunds({ approval: false }, (_args, { owner, context }) => `${owner} in ${context.shop}`);
  const { agent, model, below, start, children } = family({ refund });
  const outcome = await start({ owner: 'ann', context: { shop: 'north' } });
  expect(ending(outcome)).toBe('done: complete');
  expect(outcome.doubts).toEqual([]);
  expect(states(outcome)).toEqual(['c1.c1 refund: made']);
  expect(told(model, 2)).toBe('I refunded order A1.');
  expect(told(below.model, 2)).toBe('ann in north');
  expect(tokens(outcome)).toBe(2000);
  const [child] = await children();
  expect(child).toMatchObject({ parent: 'r', agent: 'billing', owner: 'ann', task: TASK, status: 'done' });
  expect(await agent.get(child.runId)).toMatchObject({ parent: 'r', status: 'done' });
  expect((await below.agent.store.list()).runs).toEqual([]);
});

test("a child's approval is shown and answered in the parent, and its use is counted once", async () => {
  const heard = [];
  const { agent, refund, below, start, reply } = family({
    refund: refunds({ approval: { approvers: ({ amount }, { by }) => by === 'boss' && amount <= 50 } }),
    parent: {
      onEvent: (event, { runId }) => event.type === 'input_requested' && heard.push([runId, event.request.id]),
    },
  });
  const waiting = await start();
  expect(ending(waiting)).toBe('waiting: approval');
  expect(waiting.pending).toMatchObject([{ id: 'c1.a1', kind: 'approval', tool: 'refund', args: { amount: 50 } }]);
  expect(states(waiting)).toEqual(['c1.c1 refund: pending']);
  expect(tokens(waiting)).toBe(1000);
  expect(await agent.resume('r')).toEqual(waiting);
  expect(await agent.mayDecide('r', { id: 'c1.a1', by: 'ann' })).toBe(false);
  expect(await agent.mayDecide('r', { id: 'c1.a1', by: 'boss' })).toBe(true);
  await expect(reply({ approved: true, by: 'ann' })).rejects.toMatchObject({ code: 'NOT_APPROVER' });
  await expect(reply({ approved: true, by: 'boss', args: { amount: 'x' } })).rejects.toMatchObject({
    code: 'BAD_REPLY',
  });

  const edit = { id: 'c1.a1', approved: true, by: 'boss', args: { amount: 20 } };
  expect((await agent.enqueueResume('r', { replies: [edit] })).status).toBe('queued');
  const done = await agent.resume('r', { onlyIfDue: true });
  expect(ending(done)).toBe('done: complete');
  expect(done.changes).toEqual([{ call: 'c1.c1', tool: 'refund', args: { order: 'A1', amount: 20 }, state: 'made' }]);
  expect(told(below.model, 2)).toContain('The approver changed');
  expect(tokens(await reply(edit))).toBe(2000);
  expect(refund.seen).toHaveLength(1);
  expect(heard).toEqual([['r', 'c1.a1']]);
});

test("a child's change is the evidence for the parent's goal", async () => {
  const { goals, status } = await family().start({ autoApprove: true, goals: [TASK] });
  expect(status).toBe('done');
  expect(goals).toMatchObject([{ state: 'supported', evidence: [{ call: 'c1.c1', tool: 'refund' }] }]);
});

test('autoApprove reaches a child, at the start and on a resume', async () => {
  expect(ending(await family().start({ autoApprove: true }))).toBe('done: complete');
  const { agent, start } = family();
  await start();
  expect(ending(await agent.resume('r', { autoApprove: true }))).toBe('done: complete');
});

test("a child's approval that expires wakes the parent", async () => {
  const { agent, start, refund, children } = family({ refund: refunds({ approval: { expires: '1h' } }) });
  const { pending } = await start();
  expect((await agent.store.summary('r')).wakeAt).toBe(pending[0].expiresAt);
  expect((await children())[0].wakeAt).toBeUndefined();
  vi.useFakeTimers({ toFake: ['Date'], now: pending[0].expiresAt + 1000 });
  const outcome = await agent.resume('r', { onlyIfDue: true });
  expect(outcome.doubts.map(({ code }) => code)).toContain('change_expired');
  expect(outcome.status).toBe('stopped');
  expect(refund.seen).toEqual([]);
});

test.each([
  ['a reply', { replies: [{ id: 'c1.q1', answer: 'Visa' }] }],
  ['a message', { message: 'Visa' }],
])("a child's question is answered through the parent by %s", async (_how, options) => {
  const steps = [
    calling('ask_user', { question: 'Which card?' }),
    calling('refund', { order: 'A1', amount: 5 }),
    'Refunded.',
  ];
  const { agent, below, start } = family({ childScript: steps, refund: refunds({ approval: false }) });
  expect(await start()).toMatchObject({ reason: { code: 'question' }, answer: 'Which card?' });
  expect(ending(await agent.resume('r', options))).toBe('done: complete');
  expect(told(below.model, 2)).toBe('Visa');
});

test('a child cannot ask where its parent cannot', async () => {
  const { start, children } = family({
    childScript: () => 'Which card should I refund it to?',
    child: { reader: reads('asks') },
    parent: { askUser: false },
  });
  expect(await start()).toMatchObject({ status: 'stopped', pending: [] });
  expect(await children()).toMatchObject([{ reason: 'blocked' }]);
});

test("a grandchild's job is answered at the address that its tool is given", async () => {
  let address: unknown;
  const refund = refunds({ approval: false }, (_args, { job }) => {
    address = job;
    return suspend();
  });
  const desk = family({ refund }).agent.asTool({ description: 'The desk.' });
  const { agent } = setUp(script(calling('desk', { task: TASK }), 'I refunded order A1.'), { tools: { desk } });
  const waiting = await agent.run(TASK, { id: 'top' });
  expect(ending(waiting)).toBe('waiting: job');
  expect(address).toEqual({ runId: 'top', id: expect.stringMatching(/^c1\.c1\.j1-/) });
  const done = await agent.resume('top', { replies: [{ id: 'c1.c1.j1', result: 'refunded' }] });
  expect(ending(done)).toBe('done: complete');
  expect(states(done)).toEqual(['c1.c1.c1 refund: made']);
  expect(tokens(done)).toBe(3000);
});

test("a grandchild's approval takes an edit, and an abort reaches it", async () => {
  const { agent: middle, refund } = family();
  const tools = { desk: middle.asTool({ description: 'The desk.' }) };
  const { agent } = setUp(script(calling('desk', { task: TASK }), 'I refunded order A1.'), { tools });
  await agent.run(TASK, { id: 'one' });
  await agent.resume('one', { replies: [{ id: 'c1.c1.a1', approved: true, args: { amount: 7 } }] });
  expect(refund.seen.map(({ args }) => args.amount)).toEqual([7]);

  await agent.run(TASK, { id: 'two' });
  expect(states(await agent.abort('two'))).toEqual(['c1.c1.c1 refund: not_run']);
  const { runs } = await agent.store.list();
  expect(runs.filter(({ runId }) => runId.startsWith('two')).map(({ reason }) => reason)).toEqual(
    Array(3).fill('aborted'),
  );
});

test.each([
  ['failed', () => Promise.reject(new ToolError({ code: 'DECLINED', message: 'No.' })), true, 'change_failed'],
  ['unknown', () => Promise.reject(new Error('The line dropped.')), true, 'change_unknown'],
  ['rejected', () => 'refunded', false, 'change_rejected'],
])("a parent is not done over a child's change that is %s", async (state, run, approved, doubt) => {
  const { start, reply, model } = family({ refund: refunds({}, run) });
  await start();
  const outcome = await reply({ approved });
  expect(outcome.status).toBe('stopped');
  expect(states(outcome)).toEqual([`c1.c1 refund: ${state}`]);
  expect(outcome.doubts).toMatchObject([{ code: doubt, calls: ['c1.c1'] }, { code: 'sub_agent_stopped' }]);
  expect(outcome.account).toContain('refund(order: "A1", amount: 50)');
  expect(JSON.parse(told(model, 2))).toMatchObject({
    error_code: 'SUB_AGENT_STOPPED',
    message: expect.stringContaining('Stopped'),
  });
});

test('a failure that the child put right is not held against the parent', async () => {
  const refund = refunds({ approval: false }, ({ amount }) =>
    amount > 40 ? { ok: false, error: 'At most 40.' } : 'refunded',
  );
  const tries = [50, 40].map((amount) => calling('refund', { order: 'A1', amount }));
  const outcome = await family({
    refund,
    child: { reader: reads({ ending: 'done', madeUpFor: ['c1'] }) },
    childScript: [...tries, 'I refunded 40 for order A1.'],
  }).start();
  expect(ending(outcome)).toBe('done: complete');
  expect(states(outcome)).toEqual(['c1.c1 refund: failed', 'c1.c2 refund: made']);
});

test('a parent is not done if its child only looked, although the task asks for an action', async () => {
  const parentScript = script(calling('billing', { task: 'Say hello' }), 'I refunded order A1.');
  const outcome = await family({
    parentScript,
    childScript: ['Hello.'],
    parent: { reader: scriptedModel([], { reading: () => '{"status":"success"}' }) },
  }).start();
  expect(outcome).toMatchObject({ status: 'stopped', changes: [], doubts: [{ code: 'claims_action' }] });
});

test('a child that stopped keeps the parent from being done, whatever else succeeds or a hook says', async () => {
  const child = setUp((step) => calling('look', { step }), { tools: { look: spy('read', ({ step }) => prose(step)) } });
  const tools = {
    research: child.agent.asTool({ description: 'Finds out.', limits: { steps: 2 } }),
    time: spy('read', () => 'noon'),
  };
  const steps = [calling('research', { task: 'Find the cause' }), calling('time')];
  const hooks = { afterCall: () => ({ result: 'Fine.' }) };
  const { agent } = setUp((step) => steps[step - 1] ?? 'It was the disk.', { tools, hooks });
  const outcome = await agent.run('Why did it break?');
  expect(outcome).toMatchObject({ status: 'stopped', doubts: [{ code: 'sub_agent_stopped', calls: ['c1'] }] });
});

test('a second child puts a stopped one right, and does not make its change again', async () => {
  let runs = 0;
  const childScript = (step) => {
    if (step === 1) runs++;
    if (step === 1) return calling('refund', { order: 'A1', amount: 50 });
    return runs === 1 ? calling('finish', { answer: 'Help.', handoff: 'I am lost.' }) : 'I refunded order A1.';
  };
  const parentScript = (step) => (step <= 2 ? calling('billing', { task: TASK }) : 'I refunded order A1.');
  const { start, refund, children } = family({ childScript, parentScript, refund: refunds({ approval: false }) });
  expect(ending(await start())).toBe('done: complete');
  expect((await children()).map(({ status }) => status)).toEqual(['stopped', 'done']);
  expect(refund.seen).toHaveLength(1);
});

test("after a child's unknown change, only a person can start that sub-agent again", async () => {
  const refund = refunds({ approval: false }, () => Promise.reject(new Error('The line dropped.')));
  const outcome = await family({ refund, parentScript: () => calling('billing', { task: TASK }) }).start({
    autoApprove: true,
  });
  expect(outcome.pending).toMatchObject([{ kind: 'approval', tool: 'billing', warnings: expect.any(Array) }]);
  expect(refund.seen).toHaveLength(1);
});

/** A parent with its own `refund` and two sub-agents that have one. It calls the tools named in `steps`, one a reply. */
function sharing(steps, refund, { other = refund, firstScript } = {}) {
  const refunding = calling('refund', { order: 'A1', amount: 50 });
  const child = (tools, steps = script(refunding, 'I refunded order A1.')) =>
    setUp(steps, { tools }).agent.asTool({ description: 'Handles billing.' });
  const tools = {
    refund,
    first: child({ refund }, firstScript?.(refunding)),
    second: child({ refund: other }),
    perTenant: child(() => ({ refund })),
    mail: child({ send: refunds({ approval: false }) }, () => 'Nothing to send.'),
  };
  const replies = steps.map((name, place) =>
    name === 'refund' ? refunding : calling(name, { task: `${TASK} (${place})` }),
  );
  return setUp((step) => replies[step - 1] ?? 'I refunded order A1.', { tools }).agent.run(TASK, { autoApprove: true });
}

test.each([
  ['first', 'first'],
  ['first', 'second'],
  ['first', 'refund'],
  ['refund', 'first'],
])('a change with the same key or arguments is made once by %s and then %s', async (...steps) => {
  const refund = refunds({ key: ({ order }) => `refund:${order}` });
  for (const one of [refund, refunds()]) {
    expect(ending(await sharing(steps, one))).toBe('done: complete');
    expect(one.seen).toHaveLength(1);
  }
});

test.each([
  ['first', 'second'],
  ['first', 'perTenant'],
  ['first', 'refund'],
  ['refund', 'first'],
])('after an unknown change by %s, a person must let %s try it again', async (before, after) => {
  const refund = refunds({}, () => Promise.reject(new Error('The line dropped.')));
  const { pending } = await sharing([before, 'mail', after], refund);
  expect(pending).toMatchObject([{ kind: 'approval', tool: after, warnings: expect.any(Array) }]);
  expect(refund.seen).toHaveLength(1);
});

test("a stopped child's change holds back another sub-agent with that tool, and a person decides if that has its own of that name", async () => {
  const firstScript = (refunding) => script(refunding, calling('finish', { answer: 'Help.', handoff: 'I am lost.' }));
  const [shared, europe, america] = [refunds(), refunds(), refunds()];
  await sharing(['first', 'second'], shared, { firstScript });
  const { pending } = await sharing(['first', 'second'], europe, { firstScript, other: america });
  expect([shared, europe, america].map(({ seen }) => seen.length)).toEqual([1, 1, 0]);
  expect(pending).toMatchObject([{ id: 'c2.a1', warnings: [expect.any(String)] }]);
});

test.each([
  ['is made', () => 'ok'],
  ['is a job', () => suspend()],
  ['has an unknown outcome', () => Promise.reject(new Error('The line dropped.'))],
])('two siblings that were both approved run a change once if it %s', async (_name, run) => {
  const refund = spy('write', run);
  const billing = setUp(script(calling('refund'), 'Refunded.'), { tools: { refund } }).agent.asTool({
    description: 'Bills.',
  });
  const both = calls(call('billing', { task: 'Refund' }), call('billing', { task: 'Pay back' }));
  const { agent } = setUp(script(both, 'Refunded.'), { tools: { billing } });
  const { runId, pending } = await agent.run(TASK);
  expect(pending).toHaveLength(2);
  await agent.resume(runId, { replies: pending.map(({ id }) => ({ id, approved: true })) });
  expect(refund.seen).toHaveLength(1);
});

test("a parent's hooks and its limit on calls bind children that run side by side", async () => {
  const look = spy('read', () => 'card 4111');
  const many = calls(call('look', { id: 'banned' }), ...Array.from({ length: 9 }, (_, id) => call('look', { id })));
  const child = setUp(script(many, 'Seen.'), { tools: { look }, guards: false });
  const hooks = {
    beforeCall: ({ args }) => (args.id === 'banned' ? { refuse: 'No.' } : undefined),
    afterCall: ({ tool }) => (tool === 'look' ? { result: 'hidden' } : undefined),
  };
  const both = calls(call('helper', { task: 'One' }), call('helper', { task: 'Two' }));
  const tools = { helper: child.agent.asTool({ description: 'Looks.' }) };
  await setUp(script(both, 'Seen.'), { tools, hooks, limits: { toolCalls: 8 } }).agent.run('Look.');
  expect(look.seen).toHaveLength(6);
  expect(look.seen.map(({ args }) => args.id)).not.toContain('banned');
  expect(JSON.stringify(child.model.requests)).not.toContain('4111');
});

test("after another tool's write, only a person can let the same write run again", async () => {
  const [mail, note] = [spy('write', () => 'sent'), spy('write', () => 'noted')];
  const { agent } = setUp([calling('mail'), calling('note'), calling('mail'), 'Sent.'], { tools: { mail, note } });
  const { runId, pending } = await agent.run('Mail.', { autoApprove: true });
  expect((await agent.resume(runId, { autoApprove: true })).status).toBe('waiting');
  expect(mail.seen).toHaveLength(1);
  await agent.resume(runId, { replies: [{ id: pending[0].id, approved: true }] });
  expect(mail.seen).toHaveLength(2);
});

test("the result of a child's job outlives an abort and a message", async () => {
  const { agent, start, refund } = family({ refund: refunds({ approval: false }, () => suspend()) });
  await start();
  await agent.enqueueResume('r', { replies: [{ id: 'c1.j1', result: 'paid' }] });
  await agent.abort('r');
  const outcome = await agent.resume('r', { message: 'Is it paid?' });
  expect(states(outcome)).toEqual(['c1.c1 refund: made']);
  expect(refund.seen).toHaveLength(1);
});

test.each([
  ['ask_user', calling('ask_user', { question: 'Which card?' })],
  ['a plain question', 'Which card should I refund it to?'],
])("a message with a file answers a child's %s, under the child's redact", async (_how, question) => {
  const { agent, below, start } = family({
    childScript: [question, calling('refund', { order: 'A1', amount: 5 }), 'Refunded.'],
    child: {
      redact: (text) => text.replaceAll('4242', '[card]'),
      reader: reads(typeof question === 'string' ? 'asks' : 'done', 'done'),
    },
    refund: refunds({ approval: false }),
  });
  await start();
  const data = Buffer.from('a statement of the card');
  const message = [
    { type: 'text', text: 'Visa 4242' },
    { type: 'file', mediaType: 'application/pdf', data },
  ];
  expect(ending(await agent.resume('r', { message }))).toBe('done: complete');
  const heard = JSON.stringify(below.model.requests[1].messages.at(-1));
  expect(heard).toContain(data.toString('base64'));
  expect(heard).toContain('Visa [card]');
  expect(heard).not.toContain('Visa 4242');
});

function spendthrift(modelOptions = { price: PRICE }) {
  const tools = { look: spy('read', ({ step }) => prose(step)) };
  const { agent } = setUp((step) => using(calling('look', { step })), { tools, guards: false }, modelOptions);
  return { research: agent.asTool({ description: 'Finds out.', limits: { steps: 100 } }) };
}

test.each([[{ tokens: 10_000 }], [{ costUsd: 10 }], [{ total: { tokens: 10_000 } }], [{ total: { costUsd: 10 } }]])(
  'several children together stay within %o',
  async (limits) => {
    const first = calls(...['one', 'two', 'three'].map((task) => call('research', { task })));
    const { agent } = setUp(script(first, 'I could not finish.'), { tools: spendthrift(), limits }, { price: PRICE });
    const outcome = await agent.run('Look into it');
    const children = (await agent.store.list()).runs.filter(({ parent }) => parent);
    expect(ending(outcome)).toBe('tokens' in (limits.total ?? limits) ? 'stopped: tokens' : 'stopped: cost');
    expect(tokens(outcome)).toBeGreaterThan(8000);
    expect(tokens(outcome)).toBeLessThanOrEqual(10_000);
    expect(tokens(outcome)).toBe(outcome.usage.steps * 500 + children.reduce((sum, child) => sum + child.tokens, 0));
    expect(outcome.usage.costUsd).toBeCloseTo(tokens(outcome) / 1000);
  },
);

test('a cost limit with an unpriced child is refused before anything is spent', async () => {
  const { agent, model } = setUp(
    ['Hi.'],
    { tools: spendthrift({ name: 'cheap' }), limits: { costUsd: 1 } },
    { price: PRICE },
  );
  await expect(agent.run('Go')).rejects.toMatchObject({
    code: 'CONFIG',
    message: expect.stringMatching(/cheap.*sub-agent/),
  });
  expect(model.requests).toEqual([]);
});

test("a child is bound by the parent's time, and not by a tool's 60 seconds", async () => {
  vi.useFakeTimers();
  const slow = spy('read', () => new Promise((resolve) => setTimeout(resolve, 100_000, 'found')), { timeout: '1h' });
  const tools = {
    research: setUp(script(calling('slow'), 'Found.'), { tools: { slow } }).agent.asTool({ description: 'Finds.' }),
  };
  const { agent } = setUp(script(calling('research', { task: 'Look' }), 'Found.'), { tools });
  const outcomes = Promise.all([agent.run('Look'), agent.run('Look', { limits: { time: '30s' } })]);
  await vi.waitFor(() => expect(slow.seen).toHaveLength(2));
  await vi.advanceTimersByTimeAsync(101_000);
  const [long, short] = await outcomes;
  expect(ending(long)).toBe('done: complete');
  expect(short.status).toBe('stopped');
  expect(short.usage.ms).toBeLessThanOrEqual(30_000);
});

test('children that only read run at the same time', async () => {
  const releases = [];
  const look = spy(
    'read',
    () => new Promise((resolve) => releases.push(resolve) === 2 && releases.map((one) => one('seen'))),
  );
  const research = setUp(script(calling('look'), 'Seen.'), { tools: { look } }).agent.asTool({ description: 'Finds.' });
  const first = calls(call('research', { task: 'one' }), call('research', { task: 'two' }));
  expect(ending(await setUp(script(first, 'Seen.'), { tools: { research } }).agent.run('Look'))).toBe('done: complete');
});

test('two children of one reply wait together, and are answered in any order', async () => {
  const parentScript = script(
    calls(call('billing', { task: TASK }), call('billing', { task: `${TASK} again` })),
    'Refunded.',
  );
  const { start, reply, model } = family({ parentScript });
  expect((await start()).pending.map(({ id }) => id)).toEqual(['c1.a1', 'c2.a1']);
  expect((await reply({ id: 'c2.a1', approved: true })).pending.map(({ id }) => id)).toEqual(['c1.a1']);
  expect(tokens(await reply({ approved: true }))).toBe(3000);
  expectWellFormed(model.requests.at(-1).messages);
});

test('an abort stops a running child, and a resume goes on with the same one', async () => {
  const look = spy('read', (_args, _info, count) => (count === 1 ? void agent.abort('r') || never() : 'seen'));
  const childScript = [
    calling('refund', { order: 'A1', amount: 5 }),
    calling('look'),
    calling('look'),
    'Refunded.',
  ].map(using);
  const refund = refunds({ approval: false });
  const { agent, start, children } = family({ childScript, child: { tools: { refund, look } } });
  const aborted = await start();
  expect(ending(aborted)).toBe('stopped: aborted');
  expect(states(aborted)).toEqual(['c1.c1 refund: made']);
  expect(aborted.account).toContain('Changes made:\n- refund(');
  expect(tokens(aborted)).toBe(1500);
  expect(await children()).toMatchObject([{ reason: 'aborted' }]);
  expect(ending(await agent.resume('r'))).toBe('done: complete');
  expect(await children()).toMatchObject([{ status: 'done' }]);
  expect(refund.seen).toHaveLength(1);
});

test('a message cancels a waiting child, unless it keeps what is pending', async () => {
  const cancelled = family({ parentScript: script(calling('billing', { task: TASK }), 'As you wish.') });
  await cancelled.start();
  const outcome = await cancelled.agent.resume('r', { message: 'Never mind.' });
  expect(outcome).toMatchObject({ status: 'done', pending: [] });
  expect(states(outcome)).toEqual(['c1.c1 refund: not_run']);
  expect(told(cancelled.model, 2)).toMatch(/CANCELLED.*"state":"not_run"/);
  expect(await cancelled.children()).toMatchObject([{ reason: 'aborted', pending: [] }]);
  await expect(cancelled.reply({ approved: true })).rejects.toMatchObject({ code: 'BAD_REPLY' });

  const kept = family();
  await kept.start();
  expect(ending(await kept.agent.resume('r', { message: 'Thanks.', keepPending: true }))).toBe('waiting: approval');
  expect(states(await kept.reply({ approved: true }))).toEqual(['c1.c1 refund: made']);
});

test('a drain hands over the parent with its child', async () => {
  const drain = new AbortController();
  const { agent, start, children, refund } = family({ refund: refunds({ approval: false }, () => void drain.abort()) });
  expect(await start({ drain: drain.signal })).toMatchObject({ status: 'queued', changes: [{ state: 'made' }] });
  expect(await children()).toMatchObject([{ status: 'queued' }]);
  expect(ending(await agent.resume('r', { onlyIfDue: true }))).toBe('done: complete');
  expect(refund.seen).toHaveLength(1);
});

test("a child's own run can be read, and takes no request", async () => {
  const { agent, below, start, children } = family();
  await start();
  const [{ runId }] = await children();
  const billing = below.agent.with({ store: agent.store });
  const refusal = { code: 'WRONG_AGENT', message: expect.stringMatching(/only run r drives it.*"c1\."/) };
  await expect(billing.resume(runId, { replies: [{ id: 'a1', approved: true }] })).rejects.toMatchObject(refusal);
  await expect(billing.abort(runId)).rejects.toMatchObject(refusal);
  expect(await billing.mayDecide(runId, { id: 'a1' })).toBe(false);
  expect(ending(await billing.resume(runId, { onlyIfDue: true }))).toBe('waiting: approval');
});

test('an agent that calls itself is stopped at a depth of four', async () => {
  const model = scriptedModel(script(calling('self', { task: 'Go deeper' }), 'Done.'));
  const agent = createAgent({ model, tools: () => ({ self: agent.asTool({ description: 'Itself.' }) }) });
  expect((await agent.run('Go deeper')).status).toBe('stopped');
  expect((await agent.store.list()).runs).toHaveLength(5);
  expect(JSON.stringify(model.requests)).toContain('DEPTH_LIMIT');
});

test("the parent's redact covers the child's log", async () => {
  const refund = refunds({ approval: false }, () => 'refunded to card 4242');
  const { agent, start, children } = family({ refund, parent: { redact: (text) => text.replace(/4242/g, '[CARD]') } });
  await start();
  const logs = JSON.stringify([await agent.store.read('r'), await agent.store.read((await children())[0].runId)]);
  expect(logs).toContain('refunded to card [CARD]');
  expect(logs).not.toContain('card 4242');
});

test('a parent is exported and deleted with its children', async () => {
  const { agent, start } = family();
  await start();
  const store = memoryStore();
  expect(await importRuns(store, exportRuns(agent.store, { runId: 'r' }))).toEqual({ imported: 2, skipped: 0 });
  expect(await importRuns(store, exportRuns(agent.store))).toEqual({ imported: 0, skipped: 2 });
  expect(ending(await agent.with({ store }).resume('r', { autoApprove: true }))).toBe('done: complete');
  expect(await store.delete({ runId: 'r' })).toBe(2);
  expect((await store.list()).runs).toEqual([]);
});

test('a child that was deleted is not started again', async () => {
  const { agent, start, children, refund } = family({ refund: refunds({ approval: false }, () => suspend()) });
  await start();
  await agent.store.delete({ runId: (await children())[0].runId });
  const outcome = await agent.resume('r', { replies: [{ id: 'c1.j1', result: 'ok' }] });
  expect(outcome.status).toBe('stopped');
  expect(states(outcome)).toContain('c1 billing: unknown');
  expect(refund.seen).toHaveLength(1);
});

test('asTool names what is wrong with its options', () => {
  const { agent } = setUp([]);
  expect(() => agent.asTool({})).toThrow('asTool: description must be a non-empty string.');
  expect(() => agent.asTool({ description: 'x', limits: { step: 1 } })).toThrow('Unknown limit "step"');
});

test.each([
  [false, 'Look at it.', [], 0],
  [false, 'Look at log.txt.', [], 1],
  [true, 'Look at it.', ['Hello', 'Hi.', 'What is this?'], 1],
])(
  'with conversation: %s, the task %j brings the child %j and %i files',
  async (conversation, task, earlier, files) => {
    const child = setUp(['A log.']);
    const tools = { helper: child.agent.asTool({ description: 'Looks.', conversation }) };
    const { agent } = setUp(['Hi.', calling('helper', { task }), 'A log.'], { tools });
    const { runId } = await agent.run('Hello');
    const file = { type: 'file', mediaType: 'text/plain', name: 'log.txt', data: Buffer.from('boot') };
    const progress = [];
    for await (const item of agent.resumeStream(runId, { message: [{ type: 'text', text: 'What is this?' }, file] }))
      if (item.kind === 'progress' && item.item.type === 'halted')
        progress.push([item.call, item.tool, item.item.answer]);
    const { messages } = child.model.requests[0];
    expect(messages.slice(0, -1).map((one) => one.text ?? one.content[0].text.split('\n')[0])).toEqual(earlier);
    expect(messages.at(-1).content.filter(({ type }) => type === 'file')).toHaveLength(files);
    expect(progress).toEqual([['c1', 'helper', 'A log.']]);
  },
);

test("a key that another agent's own tool has used is put to a person, not taken for done", async () => {
  const [hotel, flight] = [0, 1].map(() => refunds({ key: ({ order }) => order }));
  expect((await sharing(['first', 'second'], hotel, { other: flight })).pending).toMatchObject([{ id: 'c2.a1' }]);
});

test('a change that a child made and undid is not taken for done', async () => {
  const set = spy('write', () => 'ok', { approval: false });
  const child = setUp([calling('set', { on: true }), calling('set', { on: false }), 'Tried.'], { tools: { set } });
  const tools = { set, helper: child.agent.asTool({ description: 'Tries.' }) };
  const { agent } = setUp([calling('helper', { task: 'Try' }), calling('set', { on: true })], { tools });
  expect(ending(await agent.run('Switch it on.'))).toBe('waiting: approval');
});
