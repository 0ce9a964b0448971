import { createUIMessageStreamResponse } from 'ai';
import { toUIMessageStream } from 'haltwise/ai-sdk';
import { describe, expect, test } from 'vitest';
import { call, testAgent } from '../server/support.js';
import { reads } from '../support/runs.js';
import { inTurn, linesOf, pageWith, streamed, until } from './support.js';

const textsOf = (messages) => messages.map(({ role, text }) => `${role}: ${text}`);

describe('agent.messages', () => {
  test('gives each turn its own answer, with no notices or drafts', async () => {
    const { agent } = testAgent(['I have fixed it.', call('look'), 'It is one.', call('pay'), 'Paid.'], {
      reader: reads('claims', 'done'),
    });
    const history = [
      { role: 'user', content: 'Hello' },
      { role: 'assistant', content: 'Hello.' },
    ];
    const { runId } = await agent.run('What is it?', { history, messageId: 'first' });
    const { answer } = await agent.resume(runId, { message: 'Pay' });
    expect((await agent.messages(runId)).at(-1)).toMatchObject({ content: answer, outcome: { status: 'waiting' } });
    await agent.resume(runId, { replies: [{ id: 'a1', approved: true }] });
    const messages = await agent.messages(runId);
    expect(textsOf(messages)).toEqual([
      'user: Hello',
      'assistant: Hello.',
      'user: What is it?',
      'assistant: It is one.',
      'user: Pay',
      'assistant: Paid.',
    ]);
    expect(messages[2]).toEqual({
      id: 'first',
      role: 'user',
      text: 'What is it?',
      content: 'What is it?',
      at: expect.any(Number),
    });
    expect(messages.at(-1).outcome.changes).toMatchObject([{ tool: 'pay', state: 'made' }]);
  });

  test('has a message that joins a turn once, and drops the account of a run that went on', async () => {
    const { agent } = testAgent([call('pay'), 'Paid.']);
    const { runId } = await agent.run('Pay');
    await agent.resume(runId, { message: 'Thanks', keepPending: true });
    await agent.resume(runId, { replies: [{ id: 'a1', approved: true }] });
    expect(textsOf(await agent.messages(runId))).toEqual(['user: Pay', 'user: Thanks', 'assistant: Paid.']);

    const other = testAgent(['Hello.']).agent;
    const aborted = await other.run('Hi', { signal: AbortSignal.abort() });
    expect(textsOf(await other.messages(aborted.runId))).toEqual(['user: Hi', `assistant: ${aborted.answer}`]);
    await other.resume(aborted.runId);
    expect(textsOf(await other.messages(aborted.runId))).toEqual(['user: Hi', 'assistant: Hello.']);
  });

  test("does not find another owner's run", async () => {
    const { agent } = testAgent(['Hello.']);
    const { runId } = await agent.run('Hi', { owner: 'alice' });
    expect(await agent.messages(runId, { owner: 'alice' })).toHaveLength(2);
    await expect(agent.messages(runId, { owner: 'bob' })).rejects.toMatchObject({ code: 'RUN_NOT_FOUND' });
    await expect(agent.messages('none')).rejects.toMatchObject({ code: 'RUN_NOT_FOUND' });
  });
});

describe('toUIMessageStream', () => {
  const pageOver = (streams) =>
    pageWith({ fetch: async () => createUIMessageStreamResponse({ stream: toUIMessageStream(streams.shift()()) }) });

  test('carries a draft, an approval and a later turn to a page', async () => {
    const draft = (request) => streamed(request, ['I have ', 'paid it.']);
    const { agent } = testAgent(
      inTurn(draft, call('look'), call('pay'), 'Paid.', call('pay', { n: 2 }), 'Very well.', 'Very well.'),
      { reader: reads('claims', 'done') },
    );
    const page = pageOver([
      () => agent.stream('Pay', { id: 'chat' }),
      () => agent.resumeStream('chat', { replies: [{ id: 'a1', approved: true }] }),
      () => agent.resumeStream('chat', { message: 'Pay more' }),
      () => agent.resumeStream('chat', { message: 'Never mind' }),
    ]);
    await page.sendMessage({ text: 'Pay' });
    await page.addToolApprovalResponse({ id: 'a1', approved: true });
    await until(() => page.status === 'ready' && page.lastMessage.metadata.status === 'done');
    expect(linesOf(page.messages)).toEqual([
      'user: Pay',
      'tool-look output-available',
      'tool-pay output-available',
      'assistant: Paid.',
    ]);
    await page.sendMessage({ text: 'Pay more' });
    await page.sendMessage({ text: 'Never mind' });
    expect(page.error).toBeUndefined();
    expect(linesOf(page.messages).at(-1)).toBe('assistant: Very well.');
    expect(page.lastMessage.id).toBe((await agent.messages('chat')).at(-1).id);
  });

  test('gives the answer of a request that was sent twice, and the error of one that is refused', async () => {
    const { agent } = testAgent(['Hello.']);
    await agent.run('Hi', { id: 'chat' });
    const page = pageOver([() => agent.stream('Hi', { id: 'chat' }), () => agent.resumeStream('none')]);
    await page.sendMessage({ text: 'Hi' });
    expect(linesOf(page.messages)).toEqual(['user: Hi', 'assistant: Hello.']);
    await page.sendMessage({ text: 'Hi' });
    expect(page.error.message).toContain('There is no such run');
  });
});
