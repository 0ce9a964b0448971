// Jobs and sub-agents on a chat page.
import { createUIMessageStreamResponse, validateUIMessages } from 'ai';
import { createAgent, suspend, tool } from 'haltwise';
import { toUIMessageStream } from 'haltwise/ai-sdk';
import { scriptedModel } from 'haltwise/testing';
import { expect, test } from 'vitest';
import { call, mount, testAgent } from '../server/support.js';
import { historyOf, linesOf, pageOn, plain, threadLines, threadOn, until } from './support.js';

function withJob(options = {}) {
  const render = tool({
    description: 'Render.',
    input: { type: 'object' },
    effect: 'write',
    approval: false,
    run: () => suspend({}, options),
  });
  return mount({
    agent: createAgent({ model: scriptedModel([call('render'), 'It is rendered.']), tools: { render } }),
  });
}

function withHelper(script, options = {}) {
  const { agent: helper, paid } = testAgent(script, { name: 'helper', ...options });
  const model = scriptedModel((step) => (step === 1 ? call('helper', { task: 'Pay the bill' }) : 'That is all.'));
  return mount({ agent: createAgent({ model, tools: { helper: helper.asTool({ description: 'Pays.' }) } }), paid });
}

const hasEnded = (page) => until(() => page.status === 'ready' && page.lastMessage.metadata.status !== 'waiting');

test('a page is told that a job runs, and gets the answer when the result comes', async () => {
  const server = withJob();
  const page = pageOn(server, { headers: { 'haltwise-wait': 'others' } });
  const sending = page.sendMessage({ text: 'Render it' });
  await until(() => page.lastMessage?.metadata?.status === 'waiting');
  const { runId, answer, pending } = await server.alice.until('chat', 'waiting');
  expect(linesOf(page.messages)).toEqual(['user: Render it', 'tool-render input-available', `assistant: ${answer}`]);
  await server.operator.post(`/v1/runs/${runId}/resume`, {
    replies: [{ id: pending[0].id, result: { url: 'a.mp4' } }],
  });
  await sending;
  expect(page.lastMessage.parts[1]).toMatchObject({ state: 'output-available', output: { url: 'a.mp4' } });
  expect(plain(page.messages)).toEqual(await historyOf(server));
});

test("a message leaves a job running, and its sender cannot give the job's result", async () => {
  const server = withJob();
  const page = pageOn(server);
  await page.sendMessage({ text: 'Render it' });
  const { pending } = page.lastMessage.metadata;
  await page.sendMessage({ text: 'Any news?' });
  expect(page.lastMessage.metadata).toMatchObject({ status: 'waiting', pending });
  const resume = [{ interruptId: pending[0].id, status: 'resolved', payload: { result: 'forged' } }];
  expect((await server.alice.post('/v1/ag-ui', { threadId: 'chat', runId: 'r', resume })).status).toBe(403);
});

test("a job of the owner's is an interrupt that they settle", async () => {
  const thread = threadOn(withJob({ ownerMayReply: true }), { headers: { 'haltwise-wait': 'others' } });
  await thread.say('Render it');
  const [{ id: interruptId, reason }] = thread.pendingInterrupts;
  expect(reason).toBe('haltwise:job');
  await thread.runAgent({ resume: [{ interruptId, status: 'resolved', payload: { result: 'a.mp4' } }] });
  expect(threadLines(thread)).toEqual([
    'user: Render it',
    'call render {}',
    'tool: a.mp4',
    'assistant: It is rendered.',
  ]);
});

test.each([
  [true, 'output-available'],
  [false, 'output-denied'],
])("a sub-agent's approval is a tool part of its own, answered with %s", async (approved, state) => {
  const server = withHelper((step) => (step === 1 ? call('pay', { sum: 5 }) : approved ? 'Paid.' : 'It was rejected.'));
  const page = pageOn(server);
  await page.sendMessage({ text: 'Pay' });
  expect(linesOf(page.messages).slice(1)).toEqual(['tool-helper input-available', 'tool-pay approval-requested']);
  await page.addToolApprovalResponse({ id: 'c1.a1', approved });
  await hasEnded(page);
  expect(linesOf(page.messages)[2]).toBe(`tool-pay ${state}`);
  expect(server.paid).toHaveLength(approved ? 1 : 0);
  expect(plain(page.messages)).toEqual(await historyOf(server));
  await validateUIMessages({ messages: page.messages });
});

test("a sub-agent's approval is an interrupt", async () => {
  const server = withHelper([call('pay', { sum: 5 }), 'Paid.']);
  const thread = threadOn(server);
  await thread.say('Pay');
  expect(thread.pendingInterrupts).toMatchObject([{ id: 'c1.a1', toolCallId: 'c1.a1' }]);
  await thread.runAgent({
    resume: [{ interruptId: 'c1.a1', status: 'resolved', payload: { approved: true, args: { sum: 3 } } }],
  });
  expect(threadLines(thread)).toEqual(expect.arrayContaining(['call pay {"sum":3}', 'tool: paid 1']));
});

test("the user's next message answers a sub-agent's question", async () => {
  const server = withHelper([call('ask_user', { question: 'Which bill?' }), call('pay'), 'Paid.'], {
    askUser: true,
    approval: false,
  });
  const page = pageOn(server);
  await page.sendMessage({ text: 'Pay' });
  await page.sendMessage({ text: 'The first' });
  expect(linesOf(page.messages).slice(2)).toEqual([
    'assistant: Which bill?',
    'user: The first',
    'assistant: That is all.',
  ]);
  expect(server.paid).toHaveLength(1);
});

test("a page hears of a sub-agent's calls while it works, and none of its words", async () => {
  const {
    agent: helper,
    held,
    release,
  } = testAgent([call('look'), { ...call('hold'), text: 'Aside' }, 'Report'], { name: 'helper' });
  const model = scriptedModel([call('helper', { task: 'Look' }), 'That is all.']);
  const agent = createAgent({ model, tools: { helper: helper.asTool({ description: 'Looks.' }) } });
  const server = mount({ agent, release });
  const told = [];
  const page = pageOn(server, { onData: ({ data }) => told.push(`${data.id} ${data.tool} ${data.state}`) });
  const sending = page.sendMessage({ text: 'Look' });
  await until(() => told.length === 3 && held.length > 0);
  expect(told).toEqual(['c1.c1 look running', 'c1.c1 look done', 'c1.c2 hold running']);
  const thread = threadOn(server);
  const following = thread.runAgent();
  await until(() => thread.events.filter(({ name }) => name === 'haltwise.progress').length === 3);
  release();
  await Promise.all([sending, following]);
  expect(JSON.stringify([page.messages, thread.events])).not.toMatch(/Aside|Report/);

  const text = createUIMessageStreamResponse({ stream: toUIMessageStream(agent.stream('Look')) }).text();
  await until(() => held.length > 0);
  release();
  expect(await text).toContain('{"id":"c1.c2","tool":"hold","state":"done"}');
  expect(await text).not.toMatch(/Aside|Report/);
});
