import { handoff } from 'haltwise';
import { expect, test } from 'vitest';
import { call, calling, calls, ending, expectWellFormed, reads, setUp, spy, told } from '../support/runs.js';

const escalate = (effect = 'read') => spy(effect, () => handoff('A disputed charge.'), { approval: false });
const reply = (agent, fields, more) => agent.resume('r', { replies: [{ id: 'p1', ...fields }], ...more });

test('the model is silent while a person has taken over, and then sees all that was said, in order', async () => {
  const reader = reads('done');
  const first = calls(call('escalate'), call('finish', { answer: 'Bye.' }));
  const { agent, model } = setUp([first, 'You are welcome.'], { tools: { escalate: escalate('write') }, reader });
  const waiting = await agent.run('Help!', { id: 'r', owner: 'ann' });
  expect(waiting).toMatchObject({
    status: 'waiting',
    pending: [{ id: 'p1', kind: 'person', reason: 'A disputed charge.' }],
  });
  expect(waiting.answer).toBe('A person will take over and write to you here.');
  await agent.resume('r', { message: 'Hello?' });
  await reply(agent, { say: 'I have refunded it.', by: 'staff' }, { messageId: 's' });
  await reply(agent, { say: 'I have refunded it.', by: 'staff' }, { messageId: 's' });
  expect(ending(await agent.send('r', 'Thanks!'))).toBe('waiting: person');
  expect(model.requests).toHaveLength(1);

  const outcome = await reply(agent, { handBack: true });
  expect([ending(outcome), outcome.changes[0].state]).toEqual(['done: complete', 'made']);
  expect(told(model, 2)).toMatch(/\nHello\?\nStaff wrote to the user: I have refunded it.\nThanks!\nStaff have handed/);
  expectWellFormed(model.requests[1].messages);
  expect(reader.seen[0].request).toContain('Staff: I have refunded it.');
  expect(await reply(agent, { handBack: true })).toEqual(outcome);
  await expect(reply(agent, { say: 'Late.' })).rejects.toThrow('has ended');
});

test('only an operator replies, with words or a hand-back', async () => {
  const { agent } = setUp([calling('escalate')], { tools: { escalate: escalate() } });
  await agent.run('Help!', { id: 'r', owner: 'ann' });
  await expect(reply(agent, { handBack: true }, { owner: 'ann' })).rejects.toMatchObject({ code: 'NOT_APPROVER' });
  expect([await agent.mayDecide('r', { id: 'p1', owner: 'ann' }), await agent.mayDecide('r', { id: 'p1' })]).toEqual([
    false,
    true,
  ]);
  for (const bad of [{}, { say: ' ' }, { approved: true }, { handBack: 'yes' }])
    await expect(reply(agent, bad)).rejects.toMatchObject({ code: 'BAD_REPLY' });
  expect((await agent.abort('r')).pending).toEqual([]);
});

test("a sub-agent's hand-over is its parent's", async () => {
  const child = setUp([calling('escalate')], { tools: { escalate: escalate() } });
  const tools = { billing: child.agent.asTool({ description: 'Bills.' }) };
  const { agent } = setUp([calling('billing', { task: 'Help' }), 'Anything else?'], { tools });
  expect((await agent.run('Help!', { id: 'r' })).pending).toEqual([
    { id: 'p1', kind: 'person', reason: 'A disputed charge.' },
  ]);
  expect((await reply(agent, { say: 'Done.', handBack: true })).text).toBe('Anything else?');
  expect(child.model.requests).toHaveLength(1);
});

test('the rest of a reply is dropped once a person has been asked for', async () => {
  const refund = spy('write', () => 'ok', { approval: false });
  const reply = calls(call('escalate'), call('refund'), call('ask_user', { question: 'Which?' }));
  const { agent } = setUp([reply], { tools: { escalate: escalate(), refund } });
  expect((await agent.run('Help!')).pending).toMatchObject([{ kind: 'person' }]);
  expect(refund.seen).toEqual([]);
});

test('after staff have dealt with the user, a change needs a person until the user writes again', async () => {
  const refund = spy('write', () => 'ok', { approval: false });
  const { agent } = setUp([calling('escalate'), calling('refund'), calling('refund'), 'Done.'], {
    tools: { escalate: escalate(), refund },
  });
  await agent.run('Refund me!', { id: 'r' });
  expect(ending(await reply(agent, { say: 'I have refunded it.', handBack: true }))).toBe('waiting: approval');
  expect(refund.seen).toEqual([]);
  await agent.resume('r', { message: 'And the other order too.' });
  expect(refund.seen).toHaveLength(1);
});
