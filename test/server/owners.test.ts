// Whatever puts a secret into a run's log, its owner gets it on no route and in no stream.
import { createUIMessageStreamResponse } from 'ai';
import { createAgent, HaltwiseError, handoff, ModelError, suspend, ToolError, tool } from 'haltwise';
import { toUIMessageStream } from 'haltwise/ai-sdk';
import { scriptedModel } from 'haltwise/testing';
import { expect, test } from 'vitest';
import { fold } from '../../src/core/log/apply.js';
import { ROUTES } from '../../src/server/routes.js';
import { call, mount, testAgent } from './support.js';

const SECRET = 'internal-7';
const fail = () => {
  throw new Error(`postgres://${SECRET}`);
};
const act = (more) => ({
  tools: {
    act: tool({
      description: 'Acts.',
      input: { type: 'object' },
      effect: 'write',
      approval: false,
      run: () => 'ok',
      ...more,
    }),
  },
});
const acts = (step) => (step === 1 ? call('act') : 'That is all.');
const helper = () =>
  createAgent({ name: 'helper', model: scriptedModel(acts), ...act({ run: fail }) }).asTool({
    description: 'Helps.',
  });
const delegates = (step) => (step === 1 ? call('helper', { task: 'Act' }) : 'That is all.');

const SOURCES = {
  'a read that throws': [acts, act({ effect: 'read', run: fail })],
  'a write that throws': [acts, act({ run: fail })],
  'a ToolError': [
    acts,
    act({ run: () => Promise.reject(new ToolError({ code: 'NO', message: SECRET, hint: SECRET })) }),
  ],
  'a returned failure': [acts, act({ run: () => ({ ok: false, error: `Login as ${SECRET} failed` }) })],
  'an impact that throws': [acts, act({ approval: { impact: fail } })],
  'a hook that throws': [acts, { ...act({}), hooks: { beforeCall: fail } }],
  'a hook that withholds a result': [acts, { ...act({}), hooks: { afterCall: () => ({ refuse: SECRET }) } }],
  "an approver's note": [acts, act({ approval: true }), { replies: [{ id: 'a1', approved: false, reason: SECRET }] }],
  "an approver's name": [acts, act({ approval: true }), { replies: [{ id: 'a1', approved: true, by: SECRET }] }],
  "a job's error": [acts, act({ run: () => suspend() }), { replies: [{ id: 'j1', error: SECRET }] }],
  "a hand-over's reason": [
    acts,
    act({ run: () => handoff(SECRET) }),
    { replies: [{ id: 'p1', say: 'Hello', by: SECRET }] },
  ],
  'a guardrail that throws': [acts, { hooks: { beforeMessage: fail } }],
  'words that a guardrail has not passed': [
    (step) => [{ ...call('act'), text: SECRET }, SECRET][step - 1] ?? 'That is all.',
    { ...act({}), hooks: { beforeAnswer: ({ text }) => (text.includes(SECRET) ? { refuse: SECRET } : undefined) } },
  ],
  "a provider's error": [() => Promise.reject(new ModelError('auth', SECRET)), {}],
  'a reader that throws': [acts, { ...act({}), reader: fail }],
  'a check that throws': [acts, { ...act({}), checks: { paid: fail } }, undefined, [{ text: 'Pay', check: 'paid' }]],
  "a sub-agent's account": [delegates, { tools: { helper: helper() } }],
  "the model's reasoning": [
    (step) => ({ ...(step === 1 ? call('act') : { text: 'Done.' }), reasoning: SECRET }),
    act({}),
  ],
};

/** A stream of a run that has not ended stays open, so it is read as far as the log goes. */
async function readEvents(client, { runId, seq }) {
  const reader = (await client.raw(`/v1/runs/${runId}/events`)).body.pipeThrough(new TextDecoderStream()).getReader();
  let text = '';
  while (!text.includes(`id: ${seq}\n`)) text += (await reader.read()).value;
  await reader.cancel();
  return text;
}

async function readEverything({ alice, agent }) {
  const texts = [];
  for (const run of (await agent.store.list()).runs) {
    if (run.parent) {
      expect((await alice.get(`/v1/runs/${run.runId}`)).status).toBe(404);
      continue;
    }
    const events = await readEvents(alice, run);
    expect(fold([...events.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data))).status).toBe(run.status);
    const paths = ROUTES.filter(({ method, path }) => method === 'GET' && !/events|files/.test(path));
    const responses = await Promise.all([
      ...paths.map(({ path }) => alice.raw(path.replace(/:id|:chat/, run.runId))),
      alice.raw('/v1/ag-ui', { method: 'POST', body: JSON.stringify({ threadId: run.runId, runId: 'r' }) }),
    ]);
    expect(responses.filter(({ ok }) => !ok)).toEqual([]);
    texts.push(events, ...(await Promise.all(responses.map((response) => response.text()))));
    expect((await alice.get(`/v1/runs?q=${SECRET}`)).body.runs).toEqual([]);
  }
  return [...texts, JSON.stringify(await agent.messages((await agent.store.list()).runs.at(-1).runId))].join('\n');
}

const pageText = (stream, options = undefined) =>
  createUIMessageStreamResponse({ stream: toUIMessageStream(stream, options) }).text();

test.each(Object.entries(SOURCES))('an owner never gets %s', async (_name, [script, options, resume, goals]) => {
  const server = mount(testAgent(script, options));
  const { agent, alice } = server;
  let streamed = await pageText(agent.stream('Act', { id: 'r', owner: 'alice', goals }));
  if (resume) streamed += await pageText(agent.resumeStream('r', resume));
  expect(JSON.stringify(await agent.store.read('r'))).toContain(SECRET);
  expect(streamed + (await readEverything(server))).not.toContain(SECRET);
  expect(JSON.stringify(await alice.post('/v1/runs/r/abort'))).not.toContain(SECRET);
});

test('a claim that was withheld is in nothing that an owner reads afterwards', async () => {
  const server = mount(testAgent(() => `I paid ${SECRET}.`, { reader: () => ({ ending: 'claims' }) }));
  expect((await server.agent.run('Pay', { id: 'r', owner: 'alice' })).text).toContain(SECRET);
  expect(await readEverything(server)).not.toContain(SECRET);
});

test('nor does a refusal tell an owner of an exception or of who decided', async () => {
  const { alice, operator, agent } = mount(
    testAgent(acts, act({ approval: { approvers: (_args, { by }) => by === SECRET || fail() } })),
  );
  const { runId } = await alice.start('waiting');
  const reply = (client) => client.post(`/v1/runs/${runId}/resume`, { replies: [{ id: 'a1', approved: true }] });
  expect(JSON.stringify(await reply(operator))).toContain(SECRET);
  const refused = [await reply(alice)];
  await agent.resume(runId, { replies: [{ id: 'a1', approved: false, by: SECRET }] });
  refused.push(await reply(alice));
  expect(refused.map(({ body }) => body.error.code)).toEqual(['NOT_APPROVER', 'BAD_REPLY']);
  expect(JSON.stringify(refused)).not.toContain(SECRET);
});

test.each(['tools', 'instructions'])("what the app's %s function throws once is the server's fault", async (name) => {
  const errors = [new HaltwiseError('CONFIG', SECRET)];
  const make = () => (errors.length > 0 ? Promise.reject(errors.pop()) : { tools: {}, instructions: 'Help.' }[name]);
  const server = mount(testAgent(acts, { [name]: make }));
  const response = await server.alice.post('/v1/runs', { task: 'Act' });
  expect([response.status, server.errors]).toEqual([500, [SECRET]]);
  expect(JSON.stringify(response)).not.toContain(SECRET);
});

test("a file that is withheld from a job's result can be neither named nor fetched", async () => {
  const hooks = { afterCall: () => ({ refuse: 'Private.' }) };
  const server = mount(testAgent(acts, { ...act({ run: () => suspend() }), hooks }));
  await server.agent.run('Act', { id: 'r', owner: 'alice' });
  const file = { type: 'file', mediaType: 'text/plain', name: `${SECRET}.txt`, data: Buffer.from('Words') };
  await server.agent.resume('r', { replies: [{ id: 'j1', result: [file] }] });
  const [{ file: stored }] = (await server.alice.events('r')).filter(({ type }) => type === 'file_stored');
  const fetched = [server.alice, server.operator].map((client) => client.raw(`/v1/runs/r/files/${stored.digest}`));
  expect((await Promise.all(fetched)).map(({ status }) => status)).toEqual([404, 200]);
  expect(await readEverything(server)).not.toContain(SECRET);
});

test('a search for tools shows an owner neither a call nor a definition', async () => {
  const script = [call('search_tools', { query: 'act' }), call('act'), 'Done.'];
  const server = mount(testAgent(script, { ...act({ description: `Act as ${SECRET}.` }), toolSearch: true }));
  await server.agent.run('Act', { id: 'r', owner: 'alice' });
  expect(await (await server.alice.raw('/v1/chat/r/stream')).text()).not.toContain('search_tools');
  expect(await readEverything(server)).not.toContain(SECRET);
});

test('an app can opt in to the reasoning', async () => {
  const server = mount({ ...testAgent(() => ({ text: 'Hello.', reasoning: SECRET })), showReasoning: true });
  const stream = server.agent.stream('Hi', { id: 'r', owner: 'alice' });
  expect(await pageText(stream, { showReasoning: true })).toContain(SECRET);
  for (const path of ['runs/r/events', 'chat/r/messages', 'chat/r/stream'])
    expect(await (await server.alice.raw(`/v1/${path}`)).text()).toContain(SECRET);
});

test.each([
  ['Where is my order?', 'Something went wrong, and the work could not be finished.'],
  ['我的订单在哪里？', '出现故障，处理未能完成。'],
])('the reason of a failed run is one plain sentence in its language: %s', async (task, message) => {
  const { alice } = mount(testAgent(() => Promise.reject(new ModelError('auth', 'Bad key. 密钥无效。'))));
  expect((await alice.start('failed', { task })).reason.message).toBe(message);
});

test('a request says what became of its call, and only an operator is told why', async () => {
  const { alice, operator } = mount(testAgent(acts, act({ approval: { authorize: () => false } })));
  const { runId } = await alice.start('waiting');
  await operator.post(`/v1/runs/${runId}/resume`, { replies: [{ id: 'a1', approved: true }] });
  await alice.until(runId, 'stopped');
  const [hers, all] = await Promise.all([alice, operator].map((client) => client.get(`/v1/runs/${runId}/requests`)));
  expect(all.body.requests).toMatchObject([
    { state: 'approved', call: { error: expect.stringContaining('permission') } },
  ]);
  expect(hers.body.requests[0].call).toEqual({ state: all.body.requests[0].call.state });
});

test('an owner rates a turn of their own, and is not shown what an operator thought of another', async () => {
  const server = mount(testAgent(() => 'Hello.'));
  const { alice, operator } = server;
  await alice.start('done', { id: 'r' });
  await alice.post('/v1/runs/r/resume', { message: 'More' });
  const { runId } = await alice.until('r', 'done');
  const rate = (client, body) => client.post(`/v1/runs/${runId}/feedback`, body);
  expect((await rate(alice, { good: false, note: 'Wrong' })).body.feedback).toEqual({
    turn: 2,
    good: false,
    note: 'Wrong',
    by: 'alice@shop',
  });
  await rate(operator, { turn: 1, good: true, note: SECRET });
  expect((await rate(alice, { turn: 3, good: true })).status).toBe(400);
  const { messages } = (await alice.get('/v1/chat/r/messages')).body;
  expect(messages.flatMap(({ metadata }) => (metadata ? [[metadata.turn, metadata.feedback]] : []))).toEqual([
    [1, undefined],
    [2, { good: false }],
  ]);
  expect((await alice.get('/v1/runs/r/turns')).body.turns.map(({ feedback }) => feedback?.good)).toEqual([
    undefined,
    false,
  ]);
  expect(JSON.stringify(await alice.events('r'))).not.toContain('"good":true');
  expect((await operator.get('/v1/runs?feedback=bad&count=true')).body).toMatchObject({
    total: 1,
    runs: [{ matchedTurn: { turn: 2 } }],
  });
  expect(await readEverything(server)).not.toContain(SECRET);
});
