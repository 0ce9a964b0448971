// Approvals as a support desk uses them: edits, warnings, approvers, expiry, and messages in between.
import { memoryStore } from 'haltwise';
import { afterEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { call, calls, setUp, spy, told } from '../support/runs.js';

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

const input = z.object({ id: z.string(), amount: z.number().positive(), note: z.string().optional() });
const refunding = (id = 'A1', more = {}) => call('refund', { id, amount: 129, ...more });

/** A run that waits for the approval of its refunds. */
async function desk(
  approval = true,
  { script = [calls(refunding())], tool = {}, task = 'Go', run = {}, ...options } = {},
) {
  const refund = spy('write', ({ amount }) => `refunded ${amount}`, { input, approval, ...tool });
  const scene = setUp((step) => script[step - 1] ?? 'That is all.', {
    ...options,
    tools: { refund, ...options.tools },
  });
  const waiting = await scene.agent.run(task, { id: 'r', ...run });
  return {
    ...scene,
    waiting,
    paid: () => refund.seen.map(({ args }) => args),
    reply: (more = {}) => scene.agent.resume('r', { replies: [{ id: 'a1', approved: true, by: 'ops', ...more }] }),
  };
}

test("an approver's edit is authorised, runs without a second request, is logged, and the model is told", async () => {
  const authorize = vi.fn(() => true);
  const { reply, paid, model, events } = await desk({ authorize, impact: ({ amount }) => `pay ${amount}` });
  const outcome = await reply({ args: { amount: 50 } });
  expect(paid()).toEqual([{ id: 'A1', amount: 50 }]);
  expect(authorize).toHaveBeenCalledExactlyOnceWith({ id: 'A1', amount: 50 }, expect.objectContaining({ by: 'ops' }));
  expect(outcome.changes).toEqual([{ call: 'c1', tool: 'refund', args: { id: 'A1', amount: 50 }, state: 'made' }]);
  expect(await events(outcome, 'call_edited')).toMatchObject([{ call: 'c1', args: { amount: 50 }, by: 'ops' }]);
  expect(told(model, 2)).toMatch(/approver changed the arguments to {"id":"A1","amount":50}.*\nrefunded 50/);

  expect(await reply({ args: { id: 'A1', amount: 50 } })).toEqual(outcome);
  for (const other of [{ args: { amount: 60 } }, {}]) await expect(reply(other)).rejects.toThrow('already settled');
});

test('after an edit, the model can repeat neither its own call nor the edited one', async () => {
  const { reply, paid } = await desk(true, {
    script: [calls(refunding()), calls(refunding(), refunding('A1', { amount: 50 }))],
  });
  expect((await reply({ args: { amount: 50 } })).pending).toEqual([]);
  expect(paid()).toHaveLength(1);
});

test('a secret that an approver types reaches the tool, and not the model', async () => {
  const { reply, paid, model } = await desk(true, { redact: (text) => text.replaceAll('hunter2', '***') });
  await reply({ args: { note: 'hunter2' } });
  expect(paid()).toMatchObject([{ note: 'hunter2' }]);
  expect(told(model, 2)).toContain('"note":"***"');
  expect(JSON.stringify(model.requests)).not.toContain('hunter2');
});

test('null removes an optional argument', async () => {
  const { reply, paid } = await desk(true, { script: [calls(refunding('A1', { note: 'Sorry' }))] });
  await reply({ args: { note: null } });
  expect(paid()).toEqual([{ id: 'A1', amount: 129 }]);
});

const inCents = { input: input.extend({ amount: z.number().transform((dollars) => dollars * 100) }) };
const plain = { input: { type: 'object', properties: { id: { type: 'string' }, amount: { type: 'number' } } } };

test.each([
  [{ amount: -5 }, {}, 'amount: '],
  [{ amount: null }, {}, 'amount: '],
  [{ amout: 50 }, {}, 'no argument "amout"'],
  [{ amout: 50 }, plain, 'no argument "amout"'],
  ['amount=50', {}, 'must be a JSON object'],
  [{ amount: 5000 }, inCents, 'converts "amount"'],
])('the edit %j is refused, and the request goes on waiting (%#)', async (args, tool, message) => {
  const { reply, agent, waiting } = await desk(true, { tool });
  await expect(reply({ args })).rejects.toMatchObject({ code: 'BAD_REPLY', message: expect.stringContaining(message) });
  expect(await agent.get('r')).toEqual(waiting);
});

test('an edit does not hide that the impact has changed', async () => {
  let card = 'Visa';
  const { reply, paid } = await desk({ impact: ({ amount }) => `${amount} to ${card}` });
  card = 'Amex';
  const { pending } = await reply({ args: { amount: 50 } });
  expect(pending).toMatchObject([
    { id: 'a2', impact: '50 to Amex', warnings: [expect.stringMatching(/has changed.*129 to Visa/)] },
  ]);
  await reply({ id: 'a2' });
  expect(paid()).toEqual([{ id: 'A1', amount: 50 }]);
});

test('a reply made by spreading its request is no edit, and a field that has no effect is refused', async () => {
  const { reply, waiting, events, paid } = await desk({ expires: '1h' }, { tool: inCents });
  expect(await events(await reply(waiting.pending[0]), 'call_edited')).toEqual([]);
  expect(paid()).toEqual([{ id: 'A1', amount: 12_900 }]);
  const other = await desk();
  await expect(other.reply({ amount: 50 })).rejects.toThrow(/cannot have amount.*inside args/);
  expect(other.paid()).toEqual([]);
});

test.each([
  ['Go', /earlier try may have taken effect.*refund\(id: "A1", amount: 129\)/],
  ['请处理一下', /此前的一次尝试可能已经生效/],
])('the approver is warned of an earlier try, in the language of %j', async (task, warning) => {
  const lost = { run: () => Promise.reject(new Error('socket hang up')) };
  const refund = spy('write', lost.run, { input });
  const { reply, waiting } = await desk(true, {
    task,
    script: [calls(refunding()), calls(refunding())],
    tools: { refund },
  });
  expect(waiting.pending[0].warnings).toBeUndefined();
  const { pending, account } = await reply();
  expect(pending[0].warnings).toEqual([expect.stringMatching(warning)]);
  expect(account).toMatch(warning);
});

test('an approval that was given before an earlier call was lost is asked for again, with the warning', async () => {
  const refund = spy('write', () => Promise.reject(new Error('socket hang up')), { input });
  const { agent, waiting } = await desk(true, {
    script: [calls(refunding('A1'), refunding('A2'), refunding('A3'))],
    tools: { refund },
  });
  const { pending } = await agent.resume('r', {
    replies: waiting.pending.slice(0, 2).map(({ id }) => ({ id, approved: true })),
  });
  expect(pending.map(({ args, warnings }) => [args.id, warnings.length])).toEqual([
    ['A2', 1],
    ['A3', 1],
  ]);
  expect(refund.seen).toHaveLength(1);
});

test('the approver is warned when the same change was already made', async () => {
  const { agent, reply } = await desk(true, { script: [calls(refunding()), 'That is all.', calls(refunding())] });
  await reply();
  const { pending } = await agent.resume('r', { message: 'Nothing has arrived.' });
  expect(pending[0].warnings).toEqual([expect.stringContaining('already made')]);
});

const staff = { approvers: ({ amount }, { by, context }) => by === context.boss || (by === 'ops' && amount < 200) };
const withBoss = { run: { context: { boss: 'ana' } } };

test('only an approver decides, and the request waits for them', async () => {
  const { agent, reply, waiting, paid } = await desk(staff, withBoss);
  const refused = [
    { by: 'customer' },
    { by: 'customer', approved: false },
    { by: undefined },
    { args: { amount: 900 } },
  ];
  for (const more of refused) await expect(reply(more)).rejects.toMatchObject({ code: 'NOT_APPROVER' });
  expect(await agent.resume('r', { autoApprove: true })).toEqual(waiting);
  const mayDecide = (by) => agent.mayDecide('r', { id: 'a1', by });
  expect([await mayDecide('customer'), await mayDecide('ops')]).toEqual([false, true]);
  await reply({ by: 'ana', args: { amount: 900 } });
  expect(paid()).toEqual([{ id: 'A1', amount: 900 }]);
  expect(await mayDecide('ops')).toBe(false);
});

test('autoApprove asks the approvers too, in the name of nobody', async () => {
  const run = { autoApprove: true };
  expect((await desk({ approvers: (_args, { by }) => by === 'ops' }, { run })).waiting.status).toBe('waiting');
  expect((await desk({ approvers: (_args, { by }) => by !== 'customer' }, { run })).paid()).toHaveLength(1);
});

test.each([
  [() => Promise.reject(new Error('directory down')), 'directory down'],
  [() => new Promise(() => {}), 'in time'],
])('approvers that cannot answer let nobody decide (%#)', async (approvers, message) => {
  const { reply } = await desk({ approvers }, { tool: { timeout: 20 } });
  await expect(reply()).rejects.toMatchObject({ code: 'NOT_APPROVER', message: expect.stringContaining(message) });
});

test('an expired request is refused as expired, also the second of two, and also once the run has gone on', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const tools = { mail: spy('write', () => 'sent', { approval: { expires: '1h' } }) };
  const { agent, reply } = await desk(true, { script: [calls(refunding(), call('mail'))], tools });
  vi.advanceTimersByTime(3_700_000);
  await expect(reply({ id: 'a2' })).rejects.toMatchObject({ code: 'APPROVAL_EXPIRED' });
  expect(await agent.mayDecide('r', { id: 'a2' })).toBe(false);
  expect((await reply()).changes.map(({ state }) => state)).toEqual(['made', 'not_run']);
  await expect(reply({ id: 'a2' })).rejects.toMatchObject({ code: 'APPROVAL_EXPIRED' });
});

test('a late reply does not keep the replies beside it from being taken, unless the run is only queued', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const tools = { mail: spy('write', () => 'sent', { approval: { expires: '1h' } }) };
  const { agent, waiting } = await desk(true, { script: [calls(refunding(), call('mail'))], tools });
  vi.advanceTimersByTime(3_700_000);
  const replies = waiting.pending.map(({ id }) => ({ id, approved: true }));
  await expect(agent.enqueueResume('r', { replies })).rejects.toMatchObject({ code: 'APPROVAL_EXPIRED' });
  const outcome = await agent.resume('r', { replies });
  expect(outcome.changes.map(({ state }) => state)).toEqual(['made', 'not_run']);
  expect(outcome.doubts).toMatchObject([{ code: 'change_expired' }]);
  expect(warn.mock.calls).toEqual([[expect.stringMatching(/"a2".*expired/), 'HaltwiseWarning']]);
});

test('a request that an older release stored with its real arguments needs only one approval', async () => {
  const redact = (text) => text.replaceAll('A1', '[order]');
  const { agent } = await desk(true, { redact });
  const log = (await agent.store.read('r')).map(({ seal: _seal, placeholders: _placeholders, ...event }) =>
    event.request ? { ...event, request: { ...event.request, args: refunding().args } } : event,
  );
  const store = memoryStore();
  await store.append('r', log, await agent.store.summary('r'));
  const outcome = await agent.with({ store }).resume('r', { replies: [{ id: 'a1', approved: true }] });
  expect(outcome).toMatchObject({ status: 'done', changes: [{ state: 'made' }] });
});

test("mayDecide does not reach another owner's run, and names an option that it does not take", async () => {
  const { agent } = await desk(true, { run: { owner: 'ann' } });
  expect(await agent.mayDecide('r', { id: 'a1', owner: 'ann' })).toBe(true);
  await expect(agent.mayDecide('r', { id: 'a1', owner: 'bob' })).rejects.toMatchObject({ code: 'RUN_NOT_FOUND' });
  await expect(agent.mayDecide('r', { id: 'a1', user: 'bob' })).rejects.toThrow('no option "user"');
});
