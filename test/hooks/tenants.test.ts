import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { calling, ending, never, setUp, spy, told } from '../support/runs.js';

const payThen = (step) => (step === 1 ? calling('pay') : 'I have paid it.');
const approvedBy = (by) => ({ replies: [{ id: 'a1', approved: true, by }] });
const guarded = () => spy('write', () => 'Paid.', { approval: { approvers: (_args, { by }) => by === 'boss' } });

test('tenants that run at once each get their own tools', async () => {
  const tools = async ({ tenant }) => ({
    look: spy('read', async () => `data of ${tenant}`),
    [`only_${tenant}`]: spy('read', never),
  });
  const script = (step, { messages, tools }) =>
    step === 1 ? calling('look') : `${messages.at(-1).content}; ${tools[1].name}`;
  const { agent } = setUp(script, { tools });
  const outcomes = await Promise.all(['a', 'b', 'c'].map((tenant) => agent.run('Look.', { context: { tenant } })));
  expect(outcomes.map(({ text }) => text)).toEqual(['data of a; only_a', 'data of b; only_b', 'data of c; only_c']);
});

test('a tool that is undefined is not offered', async () => {
  const { agent } = setUp(['Hello.'], { tools: () => ({ look: spy('read', never), pay: undefined }) });
  expect((await agent.run('Hi')).progress.availableTools).toEqual(['look']);
});

test('it is called once for each request that moves a run, with the stored context', async () => {
  const pay = guarded();
  const tools = vi.fn(() => ({ pay }));
  const { agent } = setUp(payThen, { tools });
  const { runId } = await agent.enqueue('Pay it.', { context: { tenant: 'a' } });
  await agent.resume(runId, { onlyIfDue: true });
  expect((await agent.resume(runId, approvedBy('boss'))).status).toBe('done');
  await agent.resume(runId);
  await expect(agent.with({ name: 'other' }).resume(runId, approvedBy('boss'))).rejects.toMatchObject({
    code: 'WRONG_AGENT',
  });
  expect(tools.mock.calls).toEqual(Array(3).fill([{ tenant: 'a' }, { owner: undefined }]));
});

test("approvers and edits are checked with the run's own tools, even if the request is aborted", async () => {
  const { agent } = setUp(payThen, {
    tools: async () => ({ pay: { ...guarded(), input: z.object({ amount: z.number().optional() }) } }),
  });
  const { runId } = await agent.run('Pay it.');
  expect([
    await agent.mayDecide(runId, { id: 'a1', by: 'intern' }),
    await agent.mayDecide(runId, { id: 'a1', by: 'boss' }),
  ]).toEqual([false, true]);
  await expect(
    agent.enqueueResume(runId, { ...approvedBy('intern'), signal: AbortSignal.abort() }),
  ).rejects.toMatchObject({ code: 'NOT_APPROVER' });
  const edit = (amount) =>
    agent.resume(runId, { replies: [{ id: 'a1', approved: true, by: 'boss', args: { amount } }] });
  await expect(edit('much')).rejects.toMatchObject({ code: 'BAD_REPLY' });
  expect((await edit(5)).changes).toMatchObject([{ args: { amount: 5 }, state: 'made' }]);
});

test.for([
  ['gives nothing', () => {}, 'must return an object'],
  ['gives a Map', () => new Map(), 'must return an object'],
  ['gives a tool with no effect', () => ({ pay: { ...guarded(), effect: undefined } }), 'effect must be'],
  ["takes a name of the runtime's", () => ({ finish: guarded() }), 'the runtime has a tool of that name'],
  ['throws', () => Promise.reject(new Error('No such tenant.')), 'No such tenant.'],
  ['hangs', never, 'did not return'],
])('nothing is stored when the function %s', async ([, broken, message]) => {
  const { agent } = setUp(payThen, { tools: { pay: guarded() } });
  const waiting = await agent.run('Pay it.');
  const before = await agent.store.read(waiting.runId);
  const limits = { time: 10 };
  await expect(agent.with({ tools: broken }).run('Pay it.', { id: 'new', limits })).rejects.toThrow(message);
  await expect(agent.with({ tools: broken }).resume(waiting.runId, { ...approvedBy('boss'), limits })).rejects.toThrow(
    message,
  );
  expect([await agent.store.read('new'), await agent.store.read(waiting.runId)]).toEqual([[], before]);
});

test('an abort cuts the function off, and a resume then gets the tools', async () => {
  const { agent } = setUp(payThen, { tools: () => ({ pay: guarded() }) });
  const controller = new AbortController();
  const hanging = () => {
    controller.abort();
    return never();
  };
  const aborted = await agent.with({ tools: hanging }).run('Pay it.', { signal: controller.signal });
  expect([ending(aborted), ending(await agent.resume(aborted.runId))]).toEqual([
    'stopped: aborted',
    'waiting: approval',
  ]);
});

test('a tool that is taken away while its approval waits does not run', async () => {
  const pay = guarded();
  const { agent, model } = setUp(payThen, { tools: () => ({ pay }) });
  const { runId } = await agent.run('Pay it.');
  const outcome = await agent.with({ tools: () => ({}) }).resume(runId, approvedBy('boss'));
  expect([outcome.status, outcome.changes[0].state, pay.seen]).toEqual(['stopped', 'not_run', []]);
  expect(told(model, 2)).toContain('UNKNOWN_TOOL');
});

test('an approval that came while its tool was away is asked for again when the tool returns', async () => {
  const pay = guarded();
  const { agent } = setUp(payThen, { tools: () => ({ pay }) });
  const { runId } = await agent.run('Pay it.');
  await agent.with({ tools: () => ({}) }).enqueueResume(runId, approvedBy('intern'));
  expect([(await agent.resume(runId)).pending, pay.seen]).toMatchObject([[{ id: 'a2' }], []]);
});

test('a schema is prepared once, even in new tool objects', async () => {
  const describe = vi.fn(() => ({ type: 'object' }));
  const input = {
    '~standard': { version: 1, vendor: 'own', validate: (value) => ({ value }), jsonSchema: { input: describe } },
  };
  const { agent } = setUp(() => 'Hello.', { tools: () => ({ look: spy('read', never, { input }) }) });
  await agent.run('Hi');
  await agent.run('Hi');
  expect(describe).toHaveBeenCalledTimes(1);
});
