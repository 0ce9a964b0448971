// Messages that come while the run is busy.
import { memoryStore } from 'haltwise';
import { expect, test, vi } from 'vitest';
import { call, eventsIn, mount, refusal, testAgent } from '../server/support.js';
import {
  historyOf,
  inTurn,
  linesOf,
  pageOn,
  pause,
  plain,
  reload,
  shows,
  streamed,
  threadLines,
  threadOn,
  until,
} from './support.js';

const post = ({ alice }, id, text) =>
  alice.raw('/v1/chat', {
    method: 'POST',
    body: JSON.stringify({ id: 'chat', messages: [{ id, role: 'user', parts: [{ type: 'text', text }] }] }),
  });
const wordsOf = async (response) =>
  eventsIn((await response.text()).replace('data: [DONE]', ''))
    .flatMap(({ delta }) => delta ?? [])
    .join('');
const hasStored = async (server, text) => linesOf(await historyOf(server)).includes(`user: ${text}`);

test('a message is stored before it gets 200, and the model hears it after the call that is running', async () => {
  const server = mount(testAgent([call('hold'), 'Both done.']));
  const first = await post(server, 'u1', 'One');
  await until(() => server.held.length > 0);
  const second = await post(server, 'u2', 'Two');
  expect(await hasStored(server, 'Two')).toBe(true);
  server.release();
  expect([await wordsOf(first), await wordsOf(second)]).toEqual(['', 'Both done.']);
  expect(linesOf(await historyOf(server))).toEqual([
    'user: One',
    'tool-hold output-available',
    'user: Two',
    'assistant: Both done.',
  ]);
});

test('an answer that is being written goes on under its own message, on every client', async () => {
  const half = pause();
  const server = mount(testAgent(inTurn((request) => streamed(request, ['One ', half, 'done.']), 'Two done.')));
  const page = pageOn(server);
  const sending = [page.sendMessage({ text: 'One' })];
  await shows(page, 'assistant: One');
  sending.push(page.sendMessage({ text: 'Two' }));
  await until(() => hasStored(server, 'Two'));
  const [other, thread] = [await reload(server), threadOn(server)];
  const following = [other.resumeStream(), thread.runAgent()];
  await shows(other, 'assistant: One');
  half.end();
  await Promise.all([...sending, ...following]);
  const lines = ['user: One', 'assistant: One done.', 'user: Two', 'assistant: Two done.'];
  expect([linesOf(page.messages), linesOf(other.messages), threadLines(thread)]).toEqual([lines, lines, lines]);
  expect(plain(page.messages)).toEqual(await historyOf(server));
});

test('an AG-UI client that writes meanwhile gets both answers', async () => {
  const half = pause();
  const server = mount(testAgent(inTurn((request) => streamed(request, ['One ', half, 'done.']), 'Two done.')));
  const [first, second] = [threadOn(server), threadOn(server)];
  const one = first.say('One');
  await until(() => threadLines(first).includes('assistant: One'));
  const two = second.say('Two');
  await until(() => hasStored(server, 'Two'));
  half.end();
  expect([(await one).result.answer, (await two).result.answer]).toEqual(['One done.', 'Two done.']);
  expect(threadLines(second)).toEqual(['user: One', 'assistant: One done.', 'user: Two', 'assistant: Two done.']);
});

test('a message does not withdraw an approval that is asked for after it, which is offered under it', async () => {
  const thinking = pause();
  const server = mount(testAgent(inTurn(() => thinking.then(() => call('pay')), 'Paid.')));
  const page = pageOn(server);
  const sending = [page.sendMessage({ text: 'Pay' })];
  await until(() => server.agent.options.model.requests.length > 0 && page.messages.length === 2);
  sending.push(page.sendMessage({ text: 'Thanks' }));
  await until(() => hasStored(server, 'Thanks'));
  thinking.end();
  await Promise.all(sending);
  expect(linesOf(page.messages)).toEqual(['user: Pay', 'user: Thanks', 'tool-pay approval-requested']);
  await page.addToolApprovalResponse({ id: 'a1', approved: true });
  await shows(page, 'assistant: Paid.');
});

test('two servers that each get a first message keep both', async () => {
  const store = memoryStore();
  const servers = [1, 2].map(() => mount(testAgent(() => 'Noted.', { store })));
  await Promise.all(servers.map(async (server, n) => (await post(server, `u${n}`, `Text ${n}`)).text()));
  expect(linesOf(await historyOf(servers[0]))).toEqual(expect.arrayContaining(['user: Text 0', 'user: Text 1']));
});

test.each(['Red', 'Blue'])(
  'two messages that answer one question at once are both heard: Red and %s',
  async (second) => {
    const store = memoryStore();
    const script = (step) => (step === 1 ? call('ask_user', { question: 'Which one?' }) : 'Noted.');
    const servers = [1, 2].map(() => mount(testAgent(() => script(steps++), { store, askUser: true })));
    let steps = 1;
    await (await post(servers[0], 'u', 'Paint it')).text();
    const responses = await Promise.all(['Red', second].map((text, n) => post(servers[n], `u${n}`, text)));
    expect(responses.map(({ status }) => status)).toEqual([200, 200]);
    expect((await Promise.all(responses.map(wordsOf))).join('')).toContain('Noted.');
    const sent = (await historyOf(servers[0])).filter(({ role }) => role === 'user');
    expect(sent.map(({ id }) => id).sort()).toEqual(['u', 'u0', 'u1']);
  },
);

test('a retry stores the decision that came with a message, if only the message was stored', async () => {
  const server = mount(testAgent([call('pay'), 'Paid.']));
  const page = pageOn(server, { sendAutomaticallyWhen: undefined });
  await page.sendMessage({ text: 'Pay' });
  await page.addToolApprovalResponse({ id: 'a1', approved: true });
  await server.alice.post('/v1/runs/chat/resume', { message: 'Thanks', messageId: 'm', keepPending: true });
  await server.alice.until('chat', 'waiting');
  await page.sendMessage({ id: 'm', parts: [{ type: 'text', text: 'Thanks' }] });
  expect([server.paid.length, linesOf(page.messages).at(-1)]).toEqual([1, 'assistant: Paid.']);
});

test('a message over the plain API reaches a busy run, and other content under a known id is a conflict', async () => {
  const { alice, held, release } = mount(testAgent([call('hold'), 'Done.']));
  await alice.post('/v1/runs', { id: 'r', task: 'One' });
  await until(() => held.length > 0);
  const send = (message) => alice.post('/v1/runs/r/resume', { message, messageId: 'm' });
  expect([(await send('Two')).status, (await send('Two')).status]).toEqual([202, 202]);
  expect(await send('Three')).toMatchObject(refusal(409, 'CONFLICT'));
  expect(await alice.post('/v1/runs', { id: 'r', task: 'Other' })).toMatchObject(refusal(409, 'CONFLICT'));
  release();
  await alice.until('r', 'done');
});

test('with a free slot, one commit stands between a message and the model', async () => {
  const store = memoryStore();
  const append = vi.spyOn(store, 'append');
  const commits = [];
  const server = mount(testAgent(() => `Commits: ${commits.push(append.mock.calls.length)}.`, { store }));
  for (const id of ['u1', 'u2']) {
    await (await post(server, id, 'Hello')).text();
    await new Promise((resolve) => setImmediate(resolve));
    append.mockClear();
  }
  expect(commits).toEqual([1, 1]);
});
