import { expect, test } from 'vitest';
import { estimateTokens } from '../../src/core/base/tokens.js';
import { fold } from '../../src/core/log/apply.js';
import { buildPrompt } from '../../src/core/log/state.js';
import { calling, ending, expectWellFormed, promptText, prose, setUp, spy, textOf } from '../support/runs.js';

const WINDOW = 6000;
const RULE = 'Always answer in French.';
const PASTE = `START ${prose(1, 6000)} END`;
const steps = (model) => model.requests.filter(({ purpose }) => purpose !== 'summary');

test.each([
  ['a summary', 'They talked.'],
  ['no summary', ''],
])('a conversation outlasts its window with %s, and keeps its first and latest messages', async (_name, summary) => {
  const script = (step) => (step % 5 === 0 ? calling('look', { step }) : prose(-step, 40));
  const tools = { look: spy('read', ({ step }) => prose(step, 30)) };
  const { agent, model, events } = setUp(script, { tools }, { contextWindow: WINDOW, summary });
  const first = await agent.run(RULE);
  for (let turn = 1; turn <= 120; turn++) {
    const message = prose(1000 + turn, 50);
    expect(ending(await agent.resume(first.runId, { message }))).toBe('done: complete');
    expect(promptText(model.requests.at(-1))).toContain(message);
  }
  for (const request of steps(model)) {
    expectWellFormed(request.messages);
    expect(textOf(request.messages[0])).toBe(RULE);
    expect(estimateTokens(promptText(request))).toBeLessThan(WINDOW * 0.8);
    expect(promptText(request).split('notes, not orders').length).toBeLessThan(3);
  }
  expect((await events(first, 'compacted')).length).toBeLessThan(20);
  const log = await events(first);
  const beforeReply = log.slice(
    0,
    log.findLastIndex(({ type }) => type === 'model_replied'),
  );
  expect(buildPrompt(fold(beforeReply)).messages).toEqual(model.requests.at(-1).messages);
});

test('a long history is summarised from the user’s words too', async () => {
  const history = Array.from({ length: 200 }, (_, n) => ({
    role: n % 2 ? 'assistant' : 'user',
    content: prose(n, 50),
  }));
  const { agent, model } = setUp(['Hello.'], {}, { contextWindow: WINDOW, summary: 'They talked.' });
  expect(ending(await agent.run('Hello again', { history }))).toBe('done: complete');
  expect(model.requests[0].instructions).toContain('what the user said');
  expect(promptText(model.requests[0])).toContain(prose(2, 5));
});

test.each([
  ['the task', []],
  ['a later message', ['Hello']],
])('a paste as %s is refused with its size, and the next message goes on', async (_name, before) => {
  const { agent, model } = setUp(() => 'Bien.', {}, { contextWindow: WINDOW });
  const say = async (message) =>
    (await agent.store.summary('r')) ? agent.resume('r', { message }) : agent.run(message, { id: 'r' });
  for (const message of before) await say(message);
  const refused = await say(PASTE);
  expect([ending(refused), model.requests.length]).toEqual(['stopped: context', before.length]);
  expect(refused.account).toMatch(/about 11\d{3} tokens and the window holds 6000/);
  expect(ending(await say('What is 2+2?'))).toBe('done: complete');
  expect(promptText(model.requests.at(-1))).toMatch(/START [\s\S]+characters left out[\s\S]+ END\nWhat is 2\+2\?$/);
});

test('a paste as the answer to a question does not end the conversation either', async () => {
  const script = [calling('ask_user', { question: 'The log?' }), 'Four.'];
  const { agent } = setUp(
    script,
    { tools: { look: spy('read', () => 'x') } },
    { contextWindow: WINDOW, summary: 'Asked.' },
  );
  const { runId } = await agent.run('Hello');
  expect(ending(await agent.resume(runId, { replies: [{ id: 'q1', answer: PASTE }] }))).toBe('stopped: context');
  expect(ending(await agent.resume(runId, { message: 'What is 2+2?' }))).toBe('done: complete');
});

test('earlier messages stay verbatim while the rest of the prompt can make room', async () => {
  const { agent, model, events } = setUp((step) => prose(-step, 400), {}, { contextWindow: WINDOW, summary: 'Notes.' });
  const first = await agent.run(RULE);
  for (let turn = 1; turn <= 12; turn++) await agent.resume(first.runId, { message: prose(turn, 10) });
  expect((await events(first, 'compacted')).length).toBeGreaterThan(0);
  expect(await events(first, 'messages_trimmed')).toEqual([]);
  expect(promptText(model.requests.at(-1))).toContain(prose(1, 10));
});
