// What both protocols must show, whatever the run does.
import fc from 'fast-check';
import { memoryStore } from 'haltwise';
import { expect, test, vi } from 'vitest';
import { call, mount, testAgent } from '../server/support.js';
import { historyOf, linesOf, pageOn, plain, reload, streamed, threadLines, threadOn } from './support.js';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const tick = () => new Promise((resolve) => setImmediate(resolve));

const replyArb = fc.record({
  thought: fc.constantFrom('', 'Hm. '),
  text: fc.constantFrom('', ' It is one.\n', 'I will look it up now.', 'I could not do it.', 'Which one do you mean?'),
  tools: fc.constantFrom(
    [],
    [],
    [],
    ['look'],
    ['pay'],
    ['look', 'pay', 'look'],
    ['pay', 'pay'],
    ['missing'],
    ['finish'],
  ),
  isSlow: fc.boolean(),
});

function scriptOf(replies) {
  return (step, request) => {
    const { thought, text, tools, isSlow } = replies[step - 1] ?? { thought: '', text: 'That is all.', tools: [] };
    request.onDelta('reasoning', thought);
    const pieces = text.split(/(?= )/).flatMap((word) => (isSlow ? [word, tick()] : word));
    const calls = tools.map((tool, place) => ({
      tool,
      args: tool === 'finish' ? { answer: text } : { n: step * 10 + place },
    }));
    return streamed(request, pieces, { reasoning: thought, calls });
  };
}

test('a client that has followed any run shows what the log holds, and ends with the answer', async () => {
  vi.spyOn(console, 'error').mockImplementation(() => {});
  const property = fc.asyncProperty(fc.array(replyArb, { maxLength: 7 }), fc.boolean(), async (replies, approved) => {
    const [server, other] = [1, 2].map(() =>
      mount({ ...testAgent(scriptOf(replies), { limits: { steps: 5 } }), showReasoning: approved }),
    );
    const page = pageOn(server, { sendAutomaticallyWhen: undefined });
    const thread = threadOn(other);
    await Promise.all([page.sendMessage({ text: 'Go' }), thread.say('Go')]);
    for (
      let outcome = page.lastMessage.metadata;
      outcome.reason.code === 'approval';
      outcome = page.lastMessage.metadata
    ) {
      for (const { id } of outcome.pending) await page.addToolApprovalResponse({ id, approved });
      const resume = outcome.pending.map(({ id }) => ({ interruptId: id, status: 'resolved', payload: { approved } }));
      await Promise.all([page.sendMessage(), thread.runAgent({ resume })]);
      expect(page.error).toBeUndefined();
    }
    const { answer } = (await server.alice.get('/v1/runs/chat')).body;
    expect(plain(page.messages)).toEqual(await historyOf(server));
    const fresh = threadOn(other);
    await fresh.runAgent();
    expect(threadLines(thread)).toEqual(threadLines(fresh));
    for (const lines of [linesOf(page.messages), threadLines(thread)]) {
      const afterCalls = lines.slice(lines.findLastIndex((line) => /^(tool|call )/.test(line)) + 1);
      expect(afterCalls.filter((line) => line.startsWith('assistant: '))).toEqual(
        answer ? [`assistant: ${answer}`] : [],
      );
    }
    await Promise.all([server.handler.close(), other.handler.close()]);
  });
  const thinks = (text) => ({ thought: 'Hm. ', text, tools: [], isSlow: false });
  const examples = [[[thinks('I will look it up now.'), thinks('')], false]];
  await fc.assert(property, {
    seed: 1,
    numRuns: 10,
    examples,
  });
  vi.restoreAllMocks();
});

test('an upload reaches the model, and the history gives its address', async () => {
  const server = mount(testAgent(() => 'It is a dot.'));
  const file = { type: 'file', mediaType: 'image/png', filename: 'dot.png', url: `data:image/png;base64,${PNG}` };
  await pageOn(server).sendMessage({ files: [file] });
  const source = { type: 'data', value: PNG, mimeType: 'image/png' };
  await threadOn(server, { user: 'bob' }).say([
    { type: 'text', text: 'And this?' },
    { type: 'image', source },
  ]);
  for (const { messages } of server.agent.options.model.requests) {
    expect(messages[0].content.at(-1)).toMatchObject({ mediaType: 'image/png', data: PNG });
  }

  const page = await reload(server);
  const thread = threadOn(server, { user: 'bob' });
  await thread.runAgent();
  const [shown] = page.messages[0].parts;
  expect(shown).toEqual({ ...file, url: expect.stringMatching(/^\/v1\/runs\//) });
  for (const [client, url] of [
    [server.alice, shown.url],
    [server.bob, thread.messages[0].content[1].source.value],
  ]) {
    expect(Buffer.from(await (await client.raw(url)).arrayBuffer()).toString('base64')).toBe(PNG);
  }
  const [neutral] = (await server.alice.get('/v1/runs/chat/messages')).body.messages;
  expect(neutral.content).toMatchObject([{ type: 'file', name: 'dot.png' }]);
  expect(JSON.stringify(neutral)).not.toContain(PNG);

  await page.sendMessage({ files: [shown] });
  expect(page.error.message).toContain('BAD_REQUEST');
  await page.sendMessage({ text: 'Thanks' });
  expect(page.error).toBeUndefined();
});

test('a message of a long chat reads only the new events, unless the run has been replaced', async () => {
  const store = memoryStore();
  const server = mount(testAgent((step) => (step % 2 ? call('look', { n: step }) : `Answer ${step}.`), { store }));
  const page = pageOn(server);
  for (let turn = 0; turn < 15; turn++) await page.sendMessage({ text: `Question ${turn}` });
  const read = vi.spyOn(store, 'read');
  await page.sendMessage({ text: 'One more' });
  const lengths = (await Promise.all(read.mock.results.map(({ value }) => value))).map(({ length }) => length);
  expect(Math.max(...lengths)).toBeLessThan(20);
  expect(plain(page.messages)).toEqual(await historyOf(server));

  const { runId } = page.lastMessage.metadata;
  await vi.waitUntil(() => store.delete({ runId }));
  await server.agent.run('Another', { id: runId, owner: 'alice' });
  for (let turn = 0; turn < 25; turn++) await server.agent.resume(runId, { message: `Other ${turn}` });
  expect(linesOf(await historyOf(server))[0]).toBe('user: Another');
});
