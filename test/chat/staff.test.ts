// A hand-over and the guardrails, as a customer's page meets them.
import { validateUIMessages } from 'ai';
import { handoff, tool } from 'haltwise';
import { expect, test } from 'vitest';
import { call, mount, refusal, testAgent } from '../server/support.js';
import { historyOf, linesOf, pageOn, plain, shows, threadLines, threadOn, until } from './support.js';

const headers = { 'haltwise-wait': 'others' };
const escalate = tool({
  description: 'Get staff.',
  input: { type: 'object' },
  effect: 'read',
  run: () => handoff('Angry'),
});
const beforeMessage = ({ text }) =>
  text.includes('rude') ? { refuse: 'Please be polite.' } : text.includes('4111') ? { text: 'My card' } : undefined;
const withStaff = () =>
  mount(testAgent([call('escalate'), 'Anything else?'], { tools: { escalate }, hooks: { beforeMessage } }));
async function reply({ alice, operator }, fields, messageId = undefined) {
  const { runId } = (await alice.get('/v1/runs/chat')).body;
  return await operator.post(`/v1/runs/${runId}/resume`, { replies: [{ id: 'p1', ...fields }], messageId });
}
const hasStored = async (server, text) => linesOf(await historyOf(server)).includes(`user: ${text}`);

test("staff's words reach a page as they are written, between the customer's own", async () => {
  const server = withStaff();
  const page = pageOn(server, { headers });
  const first = page.sendMessage({ text: 'Help' });
  await until(() => page.lastMessage?.metadata?.status === 'waiting');
  expect(await server.alice.post('/v1/runs/chat/resume', { replies: [{ id: 'p1', say: 'I am staff' }] })).toMatchObject(
    refusal(403, 'NOT_APPROVER'),
  );
  for (const _again of [1, 2]) await reply(server, { say: 'Ana here.' }, 's1');
  await shows(page, 'assistant: Ana here.');
  const second = page.sendMessage({ text: 'Hello Ana' });
  await first;
  await reply(server, { say: 'Fixed.' });
  await shows(page, 'assistant: Fixed.');
  const third = page.sendMessage({ text: 'rude' });
  await Promise.all([second, shows(page, 'assistant: Please be polite.')]);
  expect(page.lastMessage.metadata.pending).toEqual([{ id: 'p1', kind: 'person', reason: '' }]);
  await reply(server, { handBack: true });
  await third;
  expect(linesOf(page.messages)).toEqual(linesOf(await historyOf(server)));
  expect(page.messages[1].parts.at(-1)).toMatchObject({
    state: 'done',
    providerMetadata: { haltwise: { from: 'person' } },
  });
  await validateUIMessages({ messages: await historyOf(server) });
  const { messages } = (await server.alice.get('/v1/runs/chat/messages')).body;
  expect(messages.map(({ content }) => content)).not.toContain('rude');
  expect(
    messages.map(({ role, from, refused, text }) => `${from ?? role}${refused ? ' (refused)' : ''}: ${text}`),
  ).toEqual([
    'user: Help',
    'person: Ana here.',
    'user: Hello Ana',
    'person: Fixed.',
    'user (refused): rude',
    'assistant: Please be polite.',
    'assistant: Anything else?',
  ]);
});

test('an AG-UI client writes freely during a hand-over, and follows it', async () => {
  const server = withStaff();
  const thread = threadOn(server);
  expect((await thread.say('Help')).result.status).toBe('waiting');
  Object.assign(thread.headers, headers);
  const saying = thread.say('Hello?');
  await until(() => hasStored(server, 'Hello?'));
  await reply(server, { say: 'Ana here.' });
  await until(() => threadLines(thread).includes('assistant: Ana here.'));
  expect(thread.messages.at(-1).name).toBe('person');
  await reply(server, { say: 'Bye.', handBack: true });
  await saying;
  expect(threadLines(thread).slice(-4)).toEqual([
    'user: Hello?',
    'assistant: Ana here.',
    'assistant: Bye.',
    'assistant: Anything else?',
  ]);
});

test('a message that is refused while the run is busy is answered at once, and the run goes on', async () => {
  const server = mount(testAgent([call('hold'), 'Done.'], { hooks: { beforeMessage } }));
  const page = pageOn(server);
  const first = page.sendMessage({ text: 'Work' });
  await shows(page, 'tool-hold input-available');
  await page.sendMessage({ text: 'rude' });
  expect(page.lastMessage.metadata).toMatchObject({ status: 'stopped', reason: { code: 'guardrail' } });
  server.release();
  await first;
  expect(linesOf(page.messages)).toEqual([
    'user: Work',
    'tool-hold output-available',
    'assistant: Done.',
    'user: rude',
    'assistant: Please be polite.',
  ]);
  const byId = (messages) => messages.toSorted((one, other) => one.id.localeCompare(other.id));
  expect(byId(plain(page.messages))).toEqual(byId(await historyOf(server)));
});

test('the answer to an approval still arrives after another message was refused', async () => {
  const server = mount(testAgent([call('pay'), call('hold'), 'Paid.'], { hooks: { beforeMessage } }));
  const page = pageOn(server);
  await page.sendMessage({ text: 'Pay' });
  await page.addToolApprovalResponse({ id: 'a1', approved: true });
  await shows(page, 'tool-hold input-available');
  await pageOn(server).sendMessage({ text: 'rude' });
  server.release();
  await until(() => page.status === 'ready');
  expect(linesOf(page.messages).at(-1)).toBe('assistant: Paid.');
});

test('an AG-UI client is told that its reply to a question was refused, and is asked again', async () => {
  const script = [call('ask_user', { question: 'Which one?' })];
  const thread = threadOn(mount(testAgent(script, { askUser: true, hooks: { beforeMessage } })));
  await thread.say('Help');
  await thread.runAgent({ resume: [{ interruptId: 'q1', status: 'resolved', payload: { answer: 'rude' } }] });
  expect(threadLines(thread).slice(-2)).toEqual(['user: rude', 'assistant: Please be polite.']);
  expect(thread.pendingInterrupts).toMatchObject([{ id: 'q1' }]);
});

test('a message that a guardrail has refused or replaced can be sent again', async () => {
  const server = mount(testAgent(() => 'Noted.', { hooks: { beforeMessage } }));
  const page = pageOn(server);
  for (const [text, answer] of [
    ['rude', 'Please be polite.'],
    ['My card 4111', 'Noted.'],
  ]) {
    await page.sendMessage({ text });
    await page.sendMessage({ text, messageId: page.messages.at(-2).id });
    expect([page.error, linesOf(page.messages).at(-1)]).toEqual([undefined, `assistant: ${answer}`]);
  }
  expect(server.agent.options.model.requests).toHaveLength(1);
});

test("an owner's words reach the model past the guardrail neither as goals nor as the answer to a question", async () => {
  const script = [call('ask_user', { question: 'Which one?' }), 'Noted.'];
  const server = mount(testAgent(script, { askUser: true, hooks: { beforeMessage } }));
  const page = pageOn(server);
  await page.sendMessage({ text: 'Help' });
  for (const [path, body] of [
    ['', { task: 'Hi' }],
    ['/chat/resume', { message: 'Hi' }],
  ])
    expect(await server.alice.post(`/v1/runs${path}`, { ...body, goals: ['rude'] })).toMatchObject(
      refusal(403, 'NOT_OPERATOR'),
    );
  await page.sendMessage({ text: 'rude' });
  expect([page.error, linesOf(page.messages).at(-1)]).toEqual([undefined, 'assistant: Please be polite.']);
  await page.sendMessage({ text: 'The first' });
  expect(linesOf(page.messages).at(-1)).toBe('assistant: Noted.');
  expect(JSON.stringify(server.agent.options.model.requests.at(-1).messages)).not.toContain('rude');
});
