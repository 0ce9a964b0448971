import { turnsOf } from 'haltwise';
import { expect, test, vi } from 'vitest';
import { calling, ending, promptText, reads, setUp, spy, told } from '../support/runs.js';

const beforeMessage = ({ text }) => {
  if (text.includes('bomb')) return { refuse: 'I cannot help with that.' };
  if (text.includes('4111')) return { text: text.replace('4111', 'my card') };
};
const beforeAnswer = ({ text }) => (text.includes('rival') ? { refuse: 'Name no competitor.' } : undefined);
const seenByModel = (model) => model.requests.map(promptText).join();

test.each(['run', 'enqueue'])('a refused message stops its turn, and no model ever sees it (%s)', async (method) => {
  const { agent, model, events } = setUp(() => 'Hello.', { hooks: { beforeMessage } });
  const refused = await agent[method]('A bomb?', { id: 'r' });
  expect([ending(refused), refused.answer]).toEqual(['stopped: guardrail', 'I cannot help with that.']);
  expect(await agent.run('A bomb?', { id: 'r' })).toEqual(refused);
  await agent.resume('r', { limits: { steps: 5 } });
  await agent.resume('r', { message: 'Hi' });
  await agent.resume('r', { message: 'The bomb?' });
  const outcome = await agent.resume('r', { message: 'Bye' });
  expect(turnsOf(await events(outcome)).map(({ status }) => status)).toEqual(['stopped', 'done', 'stopped', 'done']);
  expect((await events(outcome, 'guardrail_decided')).map(({ decision }) => decision)).toHaveLength(4);
  expect(seenByModel(model)).not.toContain('bomb');
});

test('a replaced message is never stored as it was sent, and may be sent twice', async () => {
  const { agent, model, events } = setUp(() => 'Hello.', { hooks: { beforeMessage } });
  await agent.run('Use 4111', { id: 'r' });
  await agent.run('Use 4111', { id: 'r' });
  await agent.resume('r', { message: 'Or 4111', messageId: 'm' });
  const outcome = await agent.resume('r', { message: 'Or 4111', messageId: 'm' });
  await expect(agent.resume('r', { message: 'No 4111', messageId: 'm' })).rejects.toMatchObject({ code: 'CONFLICT' });
  expect(told(model, 2)).toBe('Or my card');
  expect(JSON.stringify(await events(outcome, 'user_message'))).not.toContain(' 4111');
});

test('a refused message reaches no model as mail, as a reply or beside an approval, and cancels nothing', async () => {
  const look = spy('read', async () => void (await agent.send('r', 'A bomb?')));
  const script = [calling('look'), calling('ask_user', { question: 'Which?' }), calling('pay'), 'Paid.'];
  const tools = { look, pay: spy('write', () => 'paid') };
  const { agent, model } = setUp(script, { hooks: { beforeMessage }, tools, askUser: true });
  await agent.run('Pay.', { id: 'r' });
  expect((await agent.resume('r', { replies: [{ id: 'q1', answer: 'The bomb' }] })).answer).toMatch(/cannot help/);
  await agent.resume('r', { replies: [{ id: 'q1', answer: 'The bill' }] });
  const { pending } = await agent.resume('r', { message: 'And a bomb' });
  expect(ending(await agent.resume('r', { replies: [{ id: pending[0].id, approved: true }] }))).toBe('done: complete');
  expect(seenByModel(model)).not.toContain('bomb');
});

test.each([
  ['beforeMessage', () => Promise.reject(new Error('policy is down'))],
  ['beforeMessage', () => false],
  ['beforeAnswer', () => Promise.reject(new Error('policy is down'))],
  ['beforeAnswer', () => ({ refuse: '' })],
])('%s fails closed', async (name, hook) => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const outcome = await setUp(['Secret.'], { hooks: { [name]: hook } }).agent.run('Hi');
  warn.mockRestore();
  expect(ending(outcome)).toBe('stopped: guardrail');
  expect(outcome.answer + outcome.text).not.toMatch(/Secret|policy/);
});

async function streamed(script, hooks, more = {}) {
  const made = setUp(script, { hooks, tools: { look: spy('read', () => 'found') }, ...more });
  const stream = made.agent.stream('Which shop?');
  let text = '';
  for await (const item of stream) if (item.type === 'delta') text += item.text;
  const outcome = await stream.outcome;
  const shown = JSON.stringify([text, outcome, await made.agent.messages(outcome.runId)]);
  return { ...made, outcome, text, shown };
}

test('a refused answer is sent back with the reason, and is shown nowhere', async () => {
  const script = [{ text: 'Let me ask our rival.', ...calling('look') }, 'Try our rival.', 'Try us.'];
  const { outcome, text, shown, model } = await streamed(script, { beforeAnswer });
  expect([ending(outcome), outcome.answer, text]).toEqual(['done: complete', 'Try us.', 'Try us.']);
  expect(told(model, 3)).toContain('Name no competitor.');
  expect(shown).not.toContain('rival');
});

test('an answer is sent back twice at most', async () => {
  const reader = reads('done');
  const { outcome, shown, model } = await streamed(() => 'Try our rival.', { beforeAnswer }, { reader });
  expect([ending(outcome), model.requests.length, reader.seen.length]).toEqual(['stopped: guardrail', 3, 0]);
  expect(shown).not.toContain('rival');
});

test('an answer and a question may be replaced', async () => {
  const hooks = { beforeAnswer: ({ text }) => ({ text: text.replace('rival', 'shop') }) };
  const answer = await streamed(['Try our rival.'], hooks);
  const question = await streamed([calling('ask_user', { question: 'Our rival?' })], hooks);
  expect([answer.text, answer.outcome.answer, question.outcome.answer]).toEqual([
    'Try our shop.',
    'Try our shop.',
    'Our shop?',
  ]);
});

test("a sub-agent's question passes the parent's guardrail, and its words are not streamed", async () => {
  const child = setUp([{ text: 'Our rival...', ...calling('ask_user', { question: 'Our rival?' }) }]);
  const tools = { helper: child.agent.asTool({ description: 'Helps.' }) };
  const { agent } = setUp([calling('helper', { task: 'Help' }), 'Sorry.'], { tools, hooks: { beforeAnswer } });
  const stream = agent.stream('Hi');
  for await (const { kind, item } of stream) if (kind === 'progress') expect(item.type).not.toBe('delta');
  const { status, text, pending } = await stream.outcome;
  expect([status, text, pending]).toEqual(['stopped', 'Sorry.', []]);
});

test('an output is read again from the text that replaces it', async () => {
  const hooks = { beforeAnswer: ({ text }) => ({ text: text.replace('4111', '****') }) };
  const { agent } = setUp(['{"card":"4111"}'], { hooks, output: { type: 'object' } });
  expect((await agent.run('Which card?')).output).toEqual({ card: '****' });
});
