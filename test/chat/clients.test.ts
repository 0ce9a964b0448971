// What real clients send and need: their own tools, their whole history, and a last step that lets them reply.

import {
  jsonSchema,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  lastAssistantMessageIsCompleteWithToolCalls,
  validateUIMessages,
} from 'ai';
import fc from 'fast-check';
import { suspend, tool } from 'haltwise';
import { fromAiSdk } from 'haltwise/ai-sdk';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { AgUiStream } from '../../src/adapters/chat/ag-ui.js';
import { UiStream } from '../../src/adapters/chat/ui-stream.js';
import { Conversation } from '../../src/core/conversation/conversation.js';
import { liveAfter } from '../../src/core/conversation/live.js';
import { bodyLimits, readBody } from '../../src/server/body.js';
import { call, mount, refusal, testAgent } from '../server/support.js';
import {
  historyOf,
  inTurn,
  linesOf,
  pageOn,
  plain,
  reload,
  shows,
  streamed,
  threadLines,
  threadOn,
  until,
} from './support.js';

const make = (more = {}) =>
  tool({ description: 'Does it.', input: { type: 'object' }, effect: 'read', run: () => 'ok', ...more });
const all = (tools) => ({ calls: Object.keys(tools).map((name) => ({ tool: name, args: {} })) });
const only = (name) => ({ effect: 'write', approval: { approvers: (_args, { by }) => by === name } });
const isIdle = (page) => until(() => page.status === 'ready');
const partOf = (page, name) => page.lastMessage.parts.find(({ type }) => type === `tool-${name}`);

test.each([
  ['a plain read', { mine: make({ approval: true }), other: make() }],
  ['a job', { other: make({ run: () => suspend() }), mine: make({ approval: true }) }],
  ['a later approval for staff', { mine: make(only('alice@shop')), other: make(only('operator')) }],
  ['an earlier approval for staff', { other: make(only('operator')), mine: make(only('alice@shop')) }],
])('Approve is sent once when %s stands beside the call', async (_name, tools) => {
  const server = mount(testAgent([all(tools), 'Finished.'], { tools }));
  let responses = 0;
  const page = pageOn(server, { onFinish: () => responses++ });
  await page.sendMessage({ text: 'Do both' });
  const { id } = partOf(page, 'mine').approval;
  await page.addToolApprovalResponse({ id, approved: true });
  await until(() => responses === 2);
  const { requests } = (await server.alice.get('/v1/runs/chat/requests')).body;
  expect(requests).toContainEqual(expect.objectContaining({ id, state: 'approved' }));
  expect([page.status, responses]).toEqual(['ready', 2]);
  expect(plain(page.messages)).toEqual(await historyOf(server));
  await validateUIMessages({ messages: page.messages });
});

test('the words before a call are never taken back', async () => {
  const words = (request) => streamed(request, ['I will ', 'pay now. '], call('pay'));
  const server = mount(testAgent(inTurn(words, 'Paid.')));
  const messages = [{ id: 'u', role: 'user', parts: [{ type: 'text', text: 'Pay' }] }];
  const response = await server.alice.raw('/v1/chat', {
    method: 'POST',
    body: JSON.stringify({ id: 'chat', messages }),
  });
  expect(await response.text()).not.toContain('reset-step');
  expect(linesOf(await historyOf(server)).slice(1)).toEqual([
    'assistant: I will pay now.',
    'tool-pay approval-requested',
  ]);
});

test('a message that is sent again is stored, though the client names an earlier answer', async () => {
  const server = mount(testAgent([call('pay'), 'Paid.']));
  const page = pageOn(server, { sendAutomaticallyWhen: undefined });
  await page.sendMessage({ text: 'Pay' });
  await page.addToolApprovalResponse({ id: 'a1', approved: true });
  page.messages.push({ id: 'lost', role: 'user', parts: [{ type: 'text', text: 'By card' }] });
  await page.sendMessage();
  expect(linesOf(await historyOf(server)).slice(1)).toEqual([
    'tool-pay output-available',
    'user: By card',
    'assistant: Paid.',
  ]);
});

test('a known message with another file is a conflict, and with the same file is not', async () => {
  const server = mount(testAgent(() => 'Seen.'));
  const file = (text) => ({ type: 'file', mediaType: 'text/plain', url: `data:text/plain;base64,${btoa(text)}` });
  const page = pageOn(server);
  await page.sendMessage({ text: 'Read', files: [file('one')] });
  const messageId = page.messages[0].id;
  await page.sendMessage({ messageId, text: 'Read', files: [file('one')] });
  expect(page.error).toBeUndefined();
  for (const files of [[file('two')], []]) {
    await page.sendMessage({ messageId, text: 'Read', files });
    expect(page.error.message).toContain('CONFLICT');
  }
});

describe('a tool that runs in the page', () => {
  const inPage = (effect = 'read') =>
    fromAiSdk(
      { locate: { inputSchema: jsonSchema({ type: 'object' }) } },
      { locate: { effect, approval: false, inPage: true } },
    );
  const serve = (effect = undefined) => mount(testAgent([call('locate'), 'It is near.'], { tools: inPage(effect) }));
  const heard = ({ agent }) => JSON.stringify(agent.options.model.requests.at(-1).messages.at(-1));

  test.each([
    ['read', { output: { city: 'Oslo' } }],
    ['write', { output: 'Oslo' }],
    ['read', { state: 'output-error', errorText: 'No signal in Oslo' }],
  ])('is called once by useChat (%s, %j)', async (effect, result) => {
    const server = serve(effect);
    let calls = 0;
    const page = pageOn(server, {
      sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithToolCalls,
      onToolCall({ toolCall: { toolCallId } }) {
        calls++;
        void page.addToolOutput({ tool: 'locate', toolCallId, ...result });
      },
    });
    await page.sendMessage({ text: 'Where is the shop?' });
    await until(() => linesOf(page.messages).at(-1).includes('It is near.'));
    await isIdle(page);
    expect([calls, heard(server)]).toEqual([1, expect.stringContaining('Oslo')]);
    expect(plain(page.messages)).toEqual(await historyOf(server));
  });

  test('is called again after a reload, outlasts a message, and is given up without keepPending', async () => {
    const server = serve('write');
    await pageOn(server).sendMessage({ text: 'Where is the shop?' });
    const called = [];
    const page = await reload(server, { onToolCall: ({ toolCall }) => void called.push(toolCall.toolName) });
    await page.resumeStream();
    expect(called).toEqual(['locate']);
    await page.sendMessage({ text: 'Well?' });
    expect(page.lastMessage.metadata.pending).toMatchObject([{ kind: 'job' }]);
    await page.sendMessage({ text: 'Forget it' }, { body: { keepPending: false } });
    expect(page.lastMessage.metadata).toMatchObject({ pending: [], changes: [{ state: 'unknown' }] });
  });

  test.each(['useChat', 'AG-UI'])('corrects an unknown change with a result that %s sends too late', async (client) => {
    const tools = { save: make({ effect: 'write', approval: false, run: () => suspend({}, { ownerMayReply: true }) }) };
    const server = mount(testAgent((step) => (step === 1 ? call('save') : 'Noted.'), { tools }));
    const [page, thread] = [pageOn(server), threadOn(server)];
    const own = { tools: [{ name: 'save', description: 'Save.', parameters: {} }] };
    await (client === 'useChat' ? page.sendMessage({ text: 'Save' }) : thread.say('Save', own));
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 25 * 3600_000, shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    const stateOfChange = async () => (await server.alice.get('/v1/runs/chat')).body.changes[0].state;
    await vi.waitUntil(async () => (await stateOfChange()) === 'unknown', { timeout: 20_000 });
    await server.alice.until('chat', 'stopped');

    // A client that holds only the server's own word on the call sends no result.
    const other = threadOn(server);
    for (const _again of [1, 2]) await other.runAgent(own);
    await (await reload(server)).sendMessage();
    expect(await stateOfChange()).toBe('unknown');

    if (client === 'useChat') await page.addToolOutput({ tool: 'save', toolCallId: 'c1', output: 'Saved' });
    else thread.addMessage({ id: 'own', role: 'tool', toolCallId: 'c1', content: 'Saved' });
    await (client === 'useChat' ? page.sendMessage() : thread.runAgent(own));
    expect(await stateOfChange()).toBe('made');
  });

  test('shows the message and the link of a form that it waits for', async () => {
    const form = { message: 'Sign in first.', url: 'https://example.com/in' };
    const tools = { mail: make({ run: () => suspend(form, { ownerMayReply: true, again: true }) }) };
    const page = pageOn(mount(testAgent([call('mail')], { tools })));
    await page.sendMessage({ text: 'Read my mail' });
    expect(linesOf(page.messages).slice(1)).toEqual([
      `assistant: ${form.message}\n${form.url}`,
      'tool-mail input-available',
    ]);
  });

  test("is answered by an AG-UI client's tool message", async () => {
    const server = serve();
    const thread = threadOn(server);
    const tools = [{ name: 'locate', description: 'Locate.', parameters: {} }];
    await thread.say('Where is the shop?', { tools });
    expect(thread.events.at(-1).outcome).toEqual({ type: 'success', pendingToolCallIds: ['c1'] });
    thread.addMessage({ id: 'own', role: 'tool', toolCallId: 'c1', content: 'Oslo' });
    await thread.runAgent({ tools });
    expect(threadLines(thread).slice(1)).toEqual(['call locate {}', 'tool: Oslo', 'assistant: It is near.']);
    expect(thread.events.filter(({ type }) => type === 'TOOL_CALL_START')).toHaveLength(1);
  });
});

test("a result that an AG-UI client makes up beside its approval is replaced by the tool's", async () => {
  const thread = threadOn(mount(testAgent([call('pay'), 'Paid.'])));
  await thread.say('Pay');
  thread.addMessage({ id: 'own', role: 'tool', toolCallId: 'c1', content: '{"approved":true}' });
  await thread.runAgent({ resume: [{ interruptId: 'a1', status: 'resolved', payload: { approved: true } }] });
  expect(threadLines(thread).slice(1)).toEqual(['call pay {}', 'tool: paid 1', 'assistant: Paid.']);
});

describe('a history that is over the limit', () => {
  const script = (step) =>
    step % 3 === 1 ? call('look', { n: step, size: 5000 }) : step % 3 ? call('pay', { step }) : 'Paid.';

  test('stops neither a message nor a decision, while a message over the limit is refused', async () => {
    const server = mount({ ...testAgent(script), bodyBytes: 2000 });
    const page = pageOn(server);
    await page.sendMessage({ text: 'Pay' });
    await page.addToolApprovalResponse({ id: 'a1', approved: true });
    await shows(page, 'assistant: Paid.');
    await isIdle(page);
    await page.sendMessage({ text: 'x'.repeat(3000) });
    expect(page.error.message).toContain('TOO_LARGE');
    await page.sendMessage({ text: 'Again' });
    expect(page.error).toBeUndefined();
    const thread = threadOn(server);
    await thread.runAgent();
    await thread.say('Once more', {
      resume: thread.pendingInterrupts.map(({ id }) => ({ interruptId: id, status: 'cancelled' })),
    });
    expect(threadLines(thread)).toContain('user: Once more');
  });

  test.each([1, 2, 7, 1000])('is cut between messages, however it arrives (%i bytes at a time)', async (size) => {
    const messages = Array.from({ length: 30 }, (_, id) => ({
      id,
      text: '中\\"],{"messages":[\\',
      messages: [[], {}],
    }));
    const sent = { note: '"messages":[', inner: { messages: [1, 2] }, messages, after: [3, 4] };
    const bytes = Buffer.from(JSON.stringify(sent, null, 1));
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
      bytes.subarray(n * size, (n + 1) * size),
    );
    const init = {
      method: 'POST',
      headers: { authorization: 'Bearer t' },
      body: ReadableStream.from(chunks),
      duplex: 'half',
    };
    const body = await readBody(new Request('http://localhost', init), bodyLimits(200, false), true);
    expect(body).toEqual({ ...sent, messages: messages.slice(-4) });
  });
});

test('a number that JSON would round is refused', async () => {
  const { alice } = mount(testAgent([call('pay')]));
  const { runId } = await alice.start('waiting');
  const body = '{"replies":[{"id":"a1","approved":true,"args":{"to":9007199254740993}}]}';
  const response = await alice.raw(`/v1/runs/${runId}/resume`, { method: 'POST', body });
  expect({ status: response.status, body: await response.json() }).toEqual(
    refusal(400, 'BAD_REQUEST', expect.stringContaining('as a string')),
  );
  expect((await alice.post('/v1/runs', { task: 'Pay "\\", 9007199254740993' })).status).toBe(202);
});

test('a token is sent without a look at the text before it, on both protocols', () => {
  const conversation = Conversation.of([
    { seq: 1, at: 0, type: 'run_started', format: 3, runId: 'r', agent: 'agent' },
    { seq: 2, at: 0, type: 'user_message', content: [{ type: 'text', text: 'Hi' }], goals: [], messageId: 'u' },
  ]);
  const tokens = Array.from({ length: 300 }, (_, n) => ['\n\n', `${n} `, ' 字'][n % 3]);
  const request = { messages: [], messageId: 'u', tools: [], viewer: {}, unused: () => [] };
  for (const protocol of [new UiStream({ kind: 'answer', to: 'u' }, {}), new AgUiStream(request)]) {
    const show = vi.spyOn(protocol, 'show');
    let live: ReturnType<typeof liveAfter>;
    const chunks = tokens.flatMap((text) => {
      live = liveAfter(live, conversation.state, { type: 'delta', kind: 'answer', text });
      return [...protocol.showLive(conversation, live)];
    });
    expect(chunks.flatMap(({ delta }) => delta ?? []).join('')).toBe(tokens.join('').trim());
    expect(show).toHaveBeenCalledTimes(2);
  }
});

test('whatever waits beside a call, a page that settles all that it is offered reaches the answer', async () => {
  const tools = {
    look: make(),
    mine: make(only('alice@shop')),
    peek: make({ approval: true }),
    staff: make(only('operator')),
    job: make({ run: () => suspend() }),
    page: make({ run: () => suspend(null, { ownerMayReply: true }) }),
    both: make({ ...only('alice@shop'), run: () => suspend(null, { ownerMayReply: true }) }),
  };
  const names = fc.array(fc.constantFrom(...Object.keys(tools)), { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(fc.array(names, { minLength: 1, maxLength: 2 }), async (steps) => {
    const script = steps.map((step, n) => ({
      text: 'One moment.',
      calls: step.map((name, m) => ({ tool: name, args: { n, m } })),
    }));
    const server = mount(testAgent([...script, 'Finished.'], { tools }));
    const page = pageOn(server, { sendAutomaticallyWhen: undefined });
    await page.sendMessage({ text: 'Go' });
    while (page.lastMessage.metadata.status === 'waiting') {
      const { parts, metadata } = page.lastMessage;
      const offered = parts.filter(({ type, state, providerExecuted }) =>
        state === 'approval-requested' ? type !== 'tool-staff' : state === 'input-available' && !providerExecuted,
      );
      for (const { state, approval, toolCallId } of offered) {
        if (state === 'input-available') await page.addToolOutput({ tool: 'page', toolCallId, output: 'ok' });
        else await page.addToolApprovalResponse({ id: approval.id, approved: true });
      }
      const sends =
        lastAssistantMessageIsCompleteWithApprovalResponses(page) || lastAssistantMessageIsCompleteWithToolCalls(page);
      expect(sends).toBe(offered.length > 0);
      if (!sends) {
        const [{ id, kind }] = metadata.pending;
        const replies = [kind === 'job' ? { id, result: 'ok' } : { id, approved: true }];
        await server.operator.post(`/v1/runs/${metadata.runId}/resume`, { replies });
      }
      await (sends ? page.sendMessage() : page.resumeStream());
      expect(page.error).toBeUndefined();
    }
    expect(linesOf(page.messages)).toEqual(linesOf(await historyOf(server)));
    expect(linesOf(page.messages).at(-1)).toBe('assistant: Finished.');
    await server.handler.close();
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});
