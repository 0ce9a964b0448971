import { pending, ToolError } from 'haltwise';
import { afterEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { rewords } from '../../src/features/calls/rewording.js';
import { call, calling, calls, ending, never, promptText, prose, setUp, spy, told } from '../support/runs.js';

afterEach(() => vi.useRealTimers());

const receipts = (more = {}, effect = 'write') =>
  spy(effect, (_args, _info, nth) => `receipt ${48_100 + nth}`, { approval: false, ...more });
const answering = (script) => (step) => script[step - 1] ?? 'That is all.';
const states = (outcome) => outcome.changes.map(({ tool, state }) => `${tool} ${state}`);

/** Each word of the plan is a reply, and each letter a call. A capital letter is a read. */
async function ranOf(plan, more = {}) {
  const act = receipts(more);
  const look = spy('read', ({ id }) => prose(id.charCodeAt(0)));
  const replies = plan
    .split(' ')
    .map((word) => calls(...[...word].map((id) => call(/[A-Z]/.test(id) ? 'look' : 'act', { id }))));
  await setUp(answering(replies), { tools: { act, look }, guards: false }).agent.run('Go');
  return act.seen.map(({ args }) => args.id).join('');
}

test.each([
  ['copies in one reply', 'aaaaaaaaa', 'a'],
  ['a copy in each reply', 'a a a', 'a'],
  ['a copy after reads', 'a X Y a', 'a'],
  ['a whole reply again, in any order', 'abc abc cba', 'abc'],
  ['a group twice in one reply', 'abab', 'ab'],
  ['a change that another may have undone', 'a b a', 'aba'],
  ['the same in one reply', 'aba', 'aba'],
  ['two changes that take turns', 'a b a b a b', 'abab'],
  ['a test after each new edit', 't a t bt ct', 'tatbtct'],
])('%s: of %j, %j runs', async (_name, plan, ran) => {
  expect(await ranOf(plan)).toBe(ran);
});

test.each(['write', 'idempotent'])(
  'the model is told that a repeated %s is done, and a guard ends the loop',
  async (effect) => {
    const send = receipts({}, effect);
    const { agent, model } = setUp(() => calling('send', { to: 'team' }), { tools: { send } });
    const outcome = await agent.run('Go');
    expect(told(model, 3)).toMatch(/Already done by call c1[\s\S]*receipt 48101/);
    expect(ending(outcome)).toBe('stopped: repeat');
    expect(send.seen).toHaveLength(1);
    expect(states(outcome).filter((state) => state === 'send made')).toHaveLength(1);
  },
);

test.each([
  ['aaa', 'a'],
  ['a a aa', 'aaa'],
  ['a b a b a', 'ababa'],
])('a guarded tool may repeat a call once it has the result: of %j, %j runs', async (plan, ran) => {
  expect(await ranOf(plan, { repeatable: 'guarded' })).toBe(ran);
});

test('calls are the same if the tool would get the same arguments', async () => {
  const pay = receipts({ input: z.object({ id: z.string(), currency: z.string().default('EUR') }) });
  const script = [{ id: 'A' }, { id: 'A', currency: 'EUR' }, { id: 'A', note: 'stripped' }].map((args) =>
    calling('pay', args),
  );
  const outcome = await setUp(answering(script), { tools: { pay } }).agent.run('Go');
  expect(pay.seen).toHaveLength(1);
  expect(outcome.changes[0].args).toEqual({ id: 'A', currency: 'EUR' });
});

test('arguments that a schema turns into objects with no JSON are not taken for the same', async () => {
  const tag = receipts({ input: z.object({ ids: z.array(z.number()).transform((ids) => new Set(ids)) }) });
  await setUp(answering([calling('tag', { ids: [1] }), calling('tag', { ids: [2] })]), { tools: { tag } }).agent.run(
    'Go',
  );
  expect(tag.seen).toHaveLength(2);
});

test('a change that failed may be tried again, and an idempotent one that is pending may be polled', async () => {
  const results = [
    () => Promise.reject(new ToolError({ code: 'NO', message: 'No.' })),
    () => pending('going'),
    () => 'made',
  ];
  const save = spy('idempotent', (_args, _info, nth) => results[nth - 1](), { approval: false });
  await setUp(answering(Array(4).fill(calling('save'))), { tools: { save }, guards: false }).agent.run('Go');
  expect(save.seen).toHaveLength(3);
});

test('a repeatable tool runs every time, and no guard objects', async () => {
  const scroll = spy('write', () => 'Scrolled', { approval: false, repeatable: true });
  const script = [calls(call('scroll'), call('scroll'), call('scroll')), ...Array(8).fill(calling('scroll'))];
  const { agent, events } = setUp(answering(script), { tools: { scroll } });
  expect(await events(await agent.run('Go'), 'finding')).toEqual([]);
  expect(scroll.seen).toHaveLength(11);
});

test("a word from the user is a new reason, and so is a tool's staleAfter, but a fresh allowance is not", async () => {
  vi.useFakeTimers({ toFake: ['Date', 'performance'] });
  const ping = receipts({ staleAfter: '1h' });
  const script = (_step, { purpose }) => (purpose === 'wrap_up' ? 'Out of steps.' : calling('ping'));
  const limits = { steps: 2 };
  const { agent } = setUp(script, { tools: { ping }, limits });
  const { runId } = await agent.run('Go');
  await agent.resume(runId, { limits });
  expect(ping.seen).toHaveLength(1);
  await agent.resume(runId, { message: 'Once more' });
  expect(ping.seen).toHaveLength(2);
  vi.advanceTimersByTime(3_600_000);
  await agent.resume(runId, { limits });
  expect(ping.seen).toHaveLength(3);
});

test('a change stays in the prompt after a compaction, and is not made again', async () => {
  const tools = { pay: receipts(), look: spy('read', ({ n }) => prose(n, 40)) };
  const paying = calling('pay', { invoice: 'F-20' });
  const script = (step, { purpose }) => {
    if (purpose === 'summary') return 'Many pages were read.';
    return step === 1 || step === 30 ? paying : step < 30 ? calling('look', { n: step }) : 'That is all.';
  };
  const { agent, model } = setUp(script, { tools, limits: { steps: 40 } }, { contextWindow: 2000 });
  await agent.run('Go');
  expect(promptText(model.requests.at(-1))).toMatch(
    /## Changes already made\nc1 pay {"invoice":"F-20"} -> receipt 48101/,
  );
  expect(tools.pay.seen).toHaveLength(1);
});

test.each([
  ['The build is green.', 'Good news: the build is now green!', true],
  ['您的退款已经处理完成', '您好，退款已处理完成，请查收', true],
  ['Order 17 has shipped today.', 'Order 18 has shipped today.', false],
  ['The build is green.', 'Lunch is at noon.', false],
  ['npm run build', 'npm run test', false],
  ['const total = price * count;', 'const total = count * price;', false],
])('%j and %j say the same: %s', (one, other, same) => {
  expect(rewords({ to: 'team', text: one }, { to: 'team', text: other })).toBe(same);
  expect(rewords({ to: 'team', text: one }, { to: 'boss', text: other })).toBe(false);
});

test('a write that only rewords an earlier one runs, and earns a warning', async () => {
  const script = ['The build is green.', 'The build is green now, everyone.'].map((text) => calling('send', { text }));
  const { agent, model } = setUp(answering(script), { tools: { send: receipts() } });
  await agent.run('Go');
  expect(told(model, 3)).toMatch(/receipt 48102[\s\S]*looks like call 1 in other words/);
});

test('a rejected call does not go to the person again unchanged, until the user speaks', async () => {
  const file = receipts({ approval: true });
  const filing = call('file', { quarter: 'Q3' });
  const { agent } = setUp(() => calls(filing, filing), { tools: { file } });
  const { runId, pending: asked } = await agent.run('Go');
  expect(asked).toHaveLength(1);
  const rejected = await agent.resume(runId, { replies: [{ id: 'a1', approved: false }], autoApprove: true });
  expect(rejected).toMatchObject({ status: 'stopped', pending: [] });
  expect(file.seen).toEqual([]);
  const again = await agent.resume(runId, { message: 'The figures are right now.' });
  expect(again.pending).toMatchObject([{ id: 'a2', warnings: [expect.stringContaining('rejected earlier')] }]);
});

test.each([
  ['write', false],
  ['write', true],
  ['idempotent', false],
])('changes behind a %s of unknown outcome are held, and reads are not (approved: %s)', async (effect, approval) => {
  const tools = {
    backup: spy(effect, never, { approval, timeout: 5 }),
    look: spy('read', () => 'a table'),
    drop: receipts({ approval }),
  };
  const { agent } = setUp(answering([calls(call('backup'), call('look'), call('drop'))]), { tools });
  const first = await agent.run('Go');
  const outcome = await agent.resume(first.runId, { replies: first.pending.map(({ id }) => ({ id, approved: true })) });
  expect(states(outcome)).toEqual(['backup unknown', 'drop not_run']);
  expect([tools.look.seen.length, tools.drop.seen.length]).toEqual([1, 0]);
});

test('a change in a later reply is held for as long as the call that timed out still runs', async () => {
  let endBackup = () => {};
  const tools = {
    backup: spy('write', () => new Promise((resolve) => (endBackup = () => resolve('saved'))), {
      approval: false,
      timeout: 5,
    }),
    check: spy('read', () => endBackup()),
    drop: receipts(),
  };
  const script = ['backup', 'drop', 'check', 'drop'].map((name) => calling(name));
  const outcome = await setUp(answering(script), { tools }).agent.run('Go');
  expect(states(outcome)).toEqual(['backup unknown', 'drop not_run', 'drop made']);
});

test('a tool that still runs holds the changes of the next turn too, but not for ever', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const tools = { backup: spy('write', never, { approval: false, timeout: 5 }), drop: receipts() };
  const script = (step, { messages }) => {
    if (step === 1) return calling('backup');
    return JSON.stringify(messages.at(-1)).includes('Go on') ? calling('drop') : 'That is all.';
  };
  const { agent } = setUp(script, { tools });
  const { runId } = await agent.run('Go');
  expect(states(await agent.resume(runId, { message: 'Go on' }))).toEqual(['drop not_run']);
  vi.advanceTimersByTime(600_001);
  expect(states(await agent.resume(runId, { message: 'Go on' }))).toEqual(['drop made']);
});
