// A message that arrives while a turn is unfinished.
import { expect, test, vi } from 'vitest';
import { call, calling, calls, expectWellFormed, promptText, setUp, spy } from '../support/runs.js';

const paying = (...ids) => calls(...ids.map((id) => call('pay', { id })));
const yes = (id) => ({ replies: [{ id, approved: true }] });
const states = ({ changes }) => changes.map(({ args, state }) => `${args.id} ${state}`);

function scene(script, options = {}) {
  const pay = spy('write', ({ id }) => `paid ${id}`, options.pay);
  const { agent, model } = setUp((step) => script[step - 1] ?? 'That is all.', {
    tools: { pay },
    checks: options.checks,
  });
  const heard = () => {
    expectWellFormed(model.requests.at(-1).messages);
    return promptText(model.requests.at(-1));
  };
  return { agent, model, pay, heard };
}

test('an approval that is queued still runs, and the model hears the message after its result', async () => {
  const { agent, heard } = scene([calls(call('pay', { id: 'A' }), call('finish', { answer: 'Too early.' }))]);
  await agent.run('Go', { id: 'r' });
  await agent.enqueueResume('r', yes('a1'));
  await agent.enqueueResume('r', { message: 'thanks' });
  await agent.enqueueResume('r', { message: 'bye' });
  const outcome = await agent.resume('r');
  expect(states(outcome)).toEqual(['A made']);
  expect(outcome.text).toBe('That is all.');
  expect(heard()).toMatch(/paid A[\s\S]*thanks\nbye/);
});

test('a message cancels only the requests that nobody has decided', async () => {
  const { agent, heard } = scene([paying('A', 'B', 'C')]);
  await agent.run('Go', { id: 'r' });
  await agent.resume('r', {
    replies: [
      { id: 'a2', approved: true },
      { id: 'a3', approved: false, reason: 'Wrong card' },
    ],
  });
  expect(states(await agent.resume('r', { message: 'Leave A' }))).toEqual(['A not_run', 'B made', 'C rejected']);
  expect(heard()).toMatch(/Wrong card[\s\S]*Leave A/);
});

test.each([
  ['a message', (agent) => agent.enqueueResume('r', { message: 'and hurry' })],
  ['an abort', (agent) => agent.abort('r')],
])('an answer that is queued reaches the model after %s', async (_name, interrupt) => {
  const { agent, heard } = scene([calling('ask_user', { question: 'Which order?' })]);
  await agent.run('Go', { id: 'r' });
  await agent.enqueueResume('r', { replies: [{ id: 'q1', answer: 'ORDER-77' }] });
  await interrupt(agent);
  await agent.resume('r');
  expect(heard()).toContain('ORDER-77');
});

test.each(['enqueue', 'run'])(
  "a checked goal outlives a message after %s, and the message's goals join it",
  async (begin) => {
    const sent = vi.fn(() => false);
    const { agent } = scene(begin === 'run' ? [paying('A')] : [], { checks: { sent } });
    await agent[begin]('Go', { id: 'r', goals: [{ text: 'Money sent', check: 'sent' }] });
    const outcome = await agent.resume('r', { message: 'please hurry', goals: ['Say when'] });
    expect(outcome).toMatchObject({
      status: 'stopped',
      goals: [
        { id: 'g1', check: 'sent' },
        { id: 'g2', text: 'Say when' },
      ],
    });
    expect(sent).toHaveBeenCalled();
  },
);

test('with keepPending the approval goes on waiting, and the message is heard once', async () => {
  const { agent, model, heard } = scene([paying('A')]);
  const waiting = await agent.run('Go', { id: 'r' });
  const messages = [
    { message: 'thanks' },
    { message: 'thanks' },
    { message: 'ok', messageId: 'm' },
    { message: 'ok', messageId: 'm' },
  ];
  for (const message of messages) {
    expect(await agent.resume('r', { ...message, keepPending: true })).toMatchObject({
      status: 'waiting',
      pending: waiting.pending,
    });
  }
  expect(model.requests).toHaveLength(1);
  expect(states(await agent.resume('r', yes('a1')))).toEqual(['A made']);
  expect(heard()).toMatch(/paid A\nthanks\nok$/);
});

test('a message that was kept outlives an abort, and comes before the next one', async () => {
  const { agent, heard } = scene([paying('A')]);
  await agent.run('Go', { id: 'r' });
  await agent.resume('r', { message: 'first', keepPending: true });
  await agent.abort('r');
  await agent.resume('r', { message: 'second' });
  expect(heard()).toMatch(/first\nsecond/);
});

test('a message that was written before a change was made is no reason to make it again', async () => {
  const { agent } = scene([paying('A'), paying('A')]);
  await agent.run('Go', { id: 'r' });
  await agent.resume('r', { message: 'please pay', keepPending: true });
  expect(states(await agent.resume('r', yes('a1')))).toEqual(['A made', 'A not_run']);
});

test('with nothing to keep, keepPending changes nothing', async () => {
  const { agent } = scene([]);
  await agent.run('Hello', { id: 'r' });
  expect((await agent.resume('r', { message: 'Next', keepPending: true })).goals).toMatchObject([{ text: 'Next' }]);
  await expect(agent.resume('r', { keepPending: true })).rejects.toMatchObject({ code: 'CONFIG' });
});
