import { pending, ToolError } from 'haltwise';
import { afterEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { call, calling, calls, ending, never, setUp, spy, told, transcript } from '../support/runs.js';

afterEach(() => vi.useRealTimers());

const refundTool = (approval = true, more = {}) =>
  spy('idempotent', ({ id }) => `refunded ${id}`, { approval, ...more });
const refund = (id = 'A1', more = {}) => call('refund', { id, ...more });
const decide = (agent, outcome, reply = {}, place = 0) =>
  agent.resume(outcome.runId, { replies: [{ id: outcome.pending[place].id, approved: true, by: 'ops', ...reply }] });

test('a refund waits with its impact, is authorised, runs once with its key, and not again', async () => {
  const order = [];
  const approval = {
    impact: ({ id }, { context }) => ({ to: context.customer, id, amount: 120 }),
    authorize: (_args, { by }) => order.push(`authorize ${by}`) > 0,
  };
  const tools = {
    refund: spy('idempotent', () => order.push('run') && 'refunded', { approval, key: ({ id }) => `refund:${id}` }),
  };
  const { agent, model, events } = setUp([calls(refund()), calls(refund('A1', { again: true })), 'Refunded.'], {
    tools,
  });
  const waiting = await agent.run('Refund A1', { context: { customer: 'c42' } });
  expect(waiting).toMatchObject({
    status: 'waiting',
    reason: { code: 'approval' },
    loopTerminated: false,
    runCompleted: false,
  });
  expect(waiting.pending).toEqual([
    { id: 'a1', kind: 'approval', tool: 'refund', args: { id: 'A1' }, impact: { to: 'c42', id: 'A1', amount: 120 } },
  ]);
  expect(order).toEqual([]);

  const outcome = await decide(agent, waiting);
  expect(outcome.status).toBe('done');
  expect(order).toEqual(['authorize ops', 'run']);
  expect(tools.refund.seen[0].key).toBe('refund:A1');
  expect(told(model, 3)).toMatch(/not run again[\s\S]*refunded/);
  expect(await events(outcome, 'input_received')).toMatchObject([
    { approved: true, by: 'ops', at: expect.any(Number) },
  ]);
});

test.each([
  ['a rejection', true, { approved: false, reason: 'Offer a voucher' }, /REJECTED.*Offer a voucher/],
  ['a failed permission check', { authorize: () => false }, {}, /NOT_AUTHORIZED/],
  ['a permission check that forgets to answer', { authorize: () => {} }, {}, /NOT_AUTHORIZED/],
  [
    'a permission check that throws',
    { authorize: () => Promise.reject(new Error('directory down')) },
    {},
    /directory down/,
  ],
])('%s reaches the model, and nothing runs', async (_name, approval, reply, result) => {
  const tools = { refund: refundTool(approval) };
  const { agent, model } = setUp([calls(refund()), 'Not refunded.'], { tools });
  await decide(agent, await agent.run('Refund A1'), reply);
  expect(told(model, 2)).toMatch(result);
  expect(tools.refund.seen).toEqual([]);
});

test('approval can depend on the arguments, and authorize runs either way', async () => {
  const authorize = vi.fn(() => true);
  const tools = { refund: refundTool({ when: ({ amount }) => amount > 100, authorize }) };
  const { agent } = setUp([calls(refund('A1', { amount: 20 })), calls(refund('A2', { amount: 200 }))], { tools });
  expect((await agent.run('Refund both')).pending).toMatchObject([{ args: { id: 'A2' } }]);
  expect(tools.refund.seen).toHaveLength(1);
  expect(authorize).toHaveBeenCalledOnce();
});

test('calls beside one that waits each run once, in order', async () => {
  const tools = { look: spy('read', ({ n }) => `seen ${n}`), refund: refundTool() };
  const { agent, events } = setUp([calls(call('look', { n: 1 }), refund(), call('look', { n: 2 })), 'Done.'], {
    tools,
  });
  const outcome = await decide(agent, await agent.run('Go'));
  expect(transcript(await events(outcome))).toEqual([
    'look: ok',
    'waiting: approval',
    'refund: ok',
    'look: ok',
    'done: complete',
  ]);
  expect(tools.look.seen).toHaveLength(2);
});

test('each call needs its own decision', async () => {
  const tools = { refund: refundTool() };
  const { agent } = setUp([calls(refund('A1'), refund('A2')), 'Done.'], { tools });
  const both = await agent.run('Refund both');
  expect(both.pending).toHaveLength(2);
  const one = await decide(agent, both);
  expect(one.pending).toEqual([both.pending[1]]);
  await decide(agent, one, { approved: false });
  expect(tools.refund.seen.map(({ args }) => args.id)).toEqual(['A1']);
});

test('one action proposed twice in a reply is put to a person once, and runs once', async () => {
  const tools = { refund: refundTool(true, { key: ({ id }) => id }) };
  const { agent } = setUp([calls(refund(), refund()), 'Done.'], { tools });
  const waiting = await agent.run('Go');
  expect(waiting.pending).toHaveLength(1);
  expect((await decide(agent, waiting)).status).toBe('done');
  expect(tools.refund.seen).toHaveLength(1);
});

test('approval is bound to the arguments shown, whoever changes them after', async () => {
  const reply = calls(refund('A1', { amount: 5 }));
  const tools = { refund: refundTool() };
  const { agent } = setUp([reply, 'Done.'], { tools });
  const waiting = await agent.run('Go');
  reply.calls[0].args.amount = 500;
  waiting.pending[0].args.amount = 500;
  await decide(agent, waiting);
  expect(tools.refund.seen[0].args.amount).toBe(5);
});

test('a new release of the tool that would run other arguments asks again', async () => {
  const withDefault = (amount) => ({
    refund: refundTool(
      { impact: () => 'a refund' },
      { input: z.object({ id: z.string(), amount: z.number().default(amount) }) },
    ),
  });
  const { agent } = setUp([calls(refund()), 'Done.'], { tools: withDefault(5) });
  const again = await decide(agent.with({ tools: withDefault(500) }), await agent.run('Go'));
  expect(again.pending).toMatchObject([{ id: 'a2', args: { amount: 500 } }]);
});

test('an impact that has changed is put to the person again', async () => {
  let amount = 10;
  const tools = { refund: refundTool({ impact: () => `pay ${amount}` }) };
  const { agent } = setUp([calls(refund()), 'Done.'], { tools });
  const first = await agent.run('Go');
  amount = 900;
  const second = await decide(agent, first);
  expect(second.pending).toMatchObject([{ impact: 'pay 900' }]);
  expect((await decide(agent, first)).pending).toEqual(second.pending);
  expect(tools.refund.seen).toEqual([]);
  expect((await decide(agent, second)).status).toBe('done');
});

test('an approval is used once, and a reply that is sent twice changes nothing', async () => {
  const tools = { refund: refundTool(), note: spy('write', () => 'noted', { approval: false }) };
  const { agent } = setUp([calls(refund()), calling('note'), calls(refund())], { tools });
  const first = await agent.run('Go');
  await decide(agent, first);
  expect((await decide(agent, first)).pending).toMatchObject([{ id: 'a2' }]);
  expect(tools.refund.seen).toHaveLength(1);
  await expect(decide(agent, first, { approved: false })).rejects.toMatchObject({
    code: 'BAD_REPLY',
    message: expect.stringContaining('by ops'),
  });
});

test.each([
  [{ id: 'a9', approved: true }, 'It waits for a1'],
  [{ id: 'a1', answer: 'yes' }, 'is an approval'],
  [{ id: 'a1', approved: 'false' }, 'is an approval'],
])('the reply %j is refused, and nothing is stored', async (reply, message) => {
  const { agent, events } = setUp([calls(refund())], { tools: { refund: refundTool() } });
  const waiting = await agent.run('Go');
  const before = await events(waiting);
  await expect(agent.resume(waiting.runId, { replies: [reply] })).rejects.toThrow(message);
  expect(await events(waiting)).toEqual(before);
});

test('waiting is not active time, and an approval can expire', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const tools = { refund: refundTool({ expires: '1h' }) };
  const { agent, model } = setUp([calls(refund()), 'Done.'], { tools });
  const [inTime, late, unanswered] = [await agent.run('Go'), await agent.run('Go'), await agent.run('Go')];
  expect((await agent.store.summary(late.runId)).wakeAt).toBe(Date.now() + 3_600_000);
  vi.advanceTimersByTime(3_000_000);
  expect(await decide(agent, inTime)).toMatchObject({ status: 'done', usage: { ms: 0 } });
  vi.advanceTimersByTime(700_000);
  expect(await decide(agent, late)).toMatchObject({ status: 'stopped', changes: [{ state: 'not_run' }] });
  await agent.resume(unanswered.runId, { onlyIfDue: true });
  expect([told(model, 5), told(model, 6)]).toEqual(Array(2).fill(expect.stringContaining('APPROVAL_EXPIRED')));
  expect(tools.refund.seen).toHaveLength(1);
});

test.each([
  ['throws', () => Promise.reject(new Error('socket hang up'))],
  ['times out', never],
])(
  'a write that %s has an unknown outcome, and its next call needs a person even with autoApprove',
  async (_name, fault) => {
    const pay = spy('write', (_args, _info, nth) => (nth === 1 ? fault() : 'paid'), { approval: false, timeout: 20 });
    const { agent, model } = setUp([calling('pay'), calling('pay'), 'Paid.'], { tools: { pay } });
    const waiting = await agent.run('Pay', { autoApprove: true });
    expect(told(model, 2)).toContain('OUTCOME_UNKNOWN');
    expect(ending(await agent.resume(waiting.runId, { autoApprove: true }))).toBe('waiting: approval');
    expect(pay.seen).toHaveLength(1);
    expect((await decide(agent, waiting)).status).toBe('done');
    expect(pay.seen[1].key).toBe(pay.seen[0].key);
  },
);

test('an approval that no person gave lapses when the call before it has an unknown outcome', async () => {
  const pay = spy('write', () => Promise.reject(new Error('socket hang up')));
  const { agent } = setUp([calls(call('pay', { n: 1 }), call('pay', { n: 2 }))], { tools: { pay } });
  const outcome = await agent.resume((await agent.run('Pay')).runId, { autoApprove: true });
  expect(outcome.pending).toMatchObject([{ args: { n: 2 } }]);
  expect(pay.seen).toHaveLength(1);
});

test('an idempotent call that the model proposes again after a failure keeps its key; a new one after success does not', async () => {
  const charge = spy(
    'idempotent',
    (_args, _info, nth) =>
      nth === 1 ? Promise.reject(new ToolError({ code: 'BUSY', message: 'Busy.' })) : `charge ${nth}`,
    { approval: false, repeatable: true },
  );
  await setUp([calling('charge'), calling('charge'), calling('charge'), 'Done.'], {
    tools: { charge },
    guards: false,
  }).agent.run('Go');
  const [first, second, third] = charge.seen.map(({ key }) => key);
  expect(second).toBe(first);
  expect(third).toMatch(/c3$/);
});

test('a stopped run owns up to what it changed, and to what it may have', async () => {
  const tools = {
    refund: refundTool(false),
    pay: spy('write', () => Promise.reject(new Error('lost')), { approval: false }),
  };
  const { account } = await setUp([calls(refund(), call('pay')), 'Nothing happened.'], {
    tools,
    limits: { steps: 2 },
  }).agent.run('Go');
  expect(account).toMatch(/Changes made:\n- refund\(id: "A1"\).*\nMay or may not have taken effect.*\n- pay\(\)/);
});

test.each([[{}], [{ key: () => 'pay:A1' }]])(
  'a write that is pending is not run again by polling it (%#)',
  async (more) => {
    const pay = spy('write', () => pending('processing'), { approval: false, ...more });
    const { agent, model } = setUp([calling('pay'), calling('pay'), 'Under way.'], { tools: { pay } });
    await agent.run('Pay');
    expect(pay.seen).toHaveLength(1);
    expect(told(model, 3)).toContain('Follow it with a read');
  },
);

test('an impact that never settles does not hold up an automatic approval', async () => {
  let quote = 0;
  const { agent } = setUp([calls(refund()), 'Done.'], { tools: { refund: refundTool({ impact: () => ++quote }) } });
  expect((await agent.run('Go', { autoApprove: true })).status).toBe('done');
  expect(quote).toBe(2);
});

test('an idempotent call that timed out is accounted as uncertain', async () => {
  const charge = spy('idempotent', never, { approval: false, timeout: 5 });
  const { account } = await setUp([calling('charge'), 'Sorry.'], { tools: { charge }, limits: { steps: 2 } }).agent.run(
    '请扣款',
  );
  expect(account).toContain('- 请扣款（尚未解决）\n无法确定是否已生效（重试前请先核实）：\n- charge() → TIMEOUT\n');
});
