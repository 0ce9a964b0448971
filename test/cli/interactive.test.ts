import { PassThrough } from 'node:stream';
import { createAgent, tool } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { expect, test, vi } from 'vitest';
import { converse } from '../../src/cli/conduct.js';
import { personAt } from '../../src/cli/person.js';
import { createSession } from '../../src/cli/session.js';
import { chooseLook } from '../../src/cli/view/look.js';
import { createScreen } from '../../src/cli/view/screen.js';
import { serveShop } from '../support/mcp/http.js';
import { connect } from '../support/mcp/servers.js';
import { call, REFUND } from './support.js';

/** A run on a terminal that the test types at. Without a task it is a conversation. */
function atTerminal(script, task?, endings = [], more = {}) {
  const input = new PassThrough();
  const output = Object.assign(new PassThrough(), { isTTY: true, columns: 80, rows: 24 });
  let shown = '';
  let read = 0;
  output.on('data', (text) => (shown += text));
  const look = chooseLook(output, { NO_COLOR: '1' });
  const stage = {
    look,
    screen: createScreen(output, look),
    person: personAt(input, output, look, 'ana'),
    steerable: true,
  };

  const refund = vi.fn(() => 'sent');
  const model = scriptedModel(script, { reading: () => endings.shift() ?? 'done' });
  const schema = { type: 'object', properties: { id: { type: 'string' }, amount: { type: 'number' } } };
  const tools = { refund: tool({ description: 'Refund.', input: schema, effect: 'write', run: refund }) };
  const agent = createAgent({ model, tools: { ...tools, ...more } });
  const start = (text) => (drive) => agent.stream(text, { ...drive, id: 'r1' });
  const interrupts = {
    controller: new AbortController(),
    get signal() {
      return this.controller.signal;
    },
    rearm() {
      this.controller = new AbortController();
      return true;
    },
  };
  const first = task ? { request: start(task) } : { ask: start };
  const plan = { runId: 'r1', flags: {}, first, chat: !task, unmoved: () => undefined };
  const outcome = converse(agent, stage, createSession(agent, stage, { runId: 'r1' }), interrupts, plan);

  async function sees(text) {
    await vi.waitFor(() => expect(shown.slice(read)).toMatch(text), { timeout: 20_000 });
    read = shown.length;
  }
  return {
    outcome,
    input,
    agent,
    refund,
    model,
    sees,
    interrupt: () => interrupts.controller.abort('SIGINT'),
    inputs: async () => (await agent.store.read('r1')).filter(({ type }) => type === 'input_received'),
    async type(prompt, keys) {
      await sees(prompt);
      input.write(keys);
    },
  };
}

test('a question and an approval are asked in place, in the name of the person', async () => {
  const run = atTerminal([call('ask_user', { question: 'Which order?' }), REFUND, 'Sent.'], 'Refund it');
  await run.type('Answer: ', '订单 A1\r');
  await run.type('Approve refund?', 'y\r');
  expect(await run.outcome).toMatchObject({ status: 'done' });
  expect(await run.inputs()).toMatchObject([
    { answer: '订单 A1', by: 'ana' },
    { approved: true, by: 'ana' },
  ]);
  expect(run.refund).toHaveBeenCalledOnce();
});

test('a question in a plain reply is answered in place, and the turn goes on', async () => {
  const run = atTerminal(['Which order do you mean?', REFUND, 'Sent.'], 'Refund my order', ['asks']);
  await run.type('Answer: ', 'A1\r');
  await run.type('Approve refund?', 'y\r');
  expect(await run.outcome).toMatchObject({ status: 'done', goals: [{ text: 'Refund my order' }] });
  expect(await run.inputs()).toMatchObject([{ answer: 'A1', by: 'ana' }, { approved: true }]);
});

test('only a plain yes, typed after the request was shown, approves', async () => {
  const run = atTerminal([REFUND, 'Not sent.'], 'Refund it');
  run.input.write('y\r');
  await run.type('Approve refund?', '\r');
  await run.type('Approve refund?', 'yes, but only half\r');
  await run.type('Approve refund? [y / n / n REASON / e NAME=VALUE] \x1b', 'n paid already\r');
  await run.outcome;
  expect(await run.inputs()).toMatchObject([{ approved: false, reason: 'paid already' }]);
  expect(run.refund).not.toHaveBeenCalled();
});

test('an edit is shown before it is approved, and one that is refused brings the request back', async () => {
  const run = atTerminal([call('refund', { id: 'A1', amount: 129 }), 'Sent.'], 'Refund it');
  await run.type('Approve refund?', 'e amount=half\r');
  await run.type('refund {"id":"A1","amount":"half"}', 'y\r');
  await run.type(/was refused[\s\S]*Approve refund\?/, 'e amount=50\r');
  await run.type('refund {"id":"A1","amount":50}', 'e id=7\r');
  await run.type('refund {"id":"7","amount":50}', 'y\r');
  await run.outcome;
  expect(run.refund).toHaveBeenCalledExactlyOnceWith({ id: '7', amount: 50 }, expect.anything());
});

test.each([
  ['Ctrl-C', '\x03'],
  ['Ctrl-D', '\x04'],
])('%s at an approval leaves the run waiting', async (_name, key) => {
  const run = atTerminal([REFUND], 'Refund it');
  await run.type('Approve refund?', key);
  expect(await run.outcome).toMatchObject({ status: 'waiting', pending: [{ id: 'a1' }] });
});

test('a conversation streams, takes a paste as one message, and outlives an interrupted turn', async () => {
  let asked = 0;
  const run = atTerminal((_step, { onDelta }) => {
    asked++;
    if (asked !== 2) return `Reply ${asked}.`;
    onDelta('text', 'So far\x1b[2J');
    return new Promise(() => {});
  });
  await run.type('> ', 'one\rtwo\r');
  await run.type('Reply 1.', 'Go on\r');
  await run.sees('So far\\u001b[2J');
  run.interrupt();
  await run.type('stopped (aborted)', 'Again\r');
  await run.type('Reply 3.', '/exit\r');
  expect(await run.outcome).toMatchObject({ status: 'done' });
  expect(run.model.requests[0].messages[0].content[0].text).toBe('one\ntwo');
});

/** A model reply that the test lets go when it likes. */
function held(reply) {
  let release: () => void;
  const promise = new Promise((resolve) => {
    release = () => resolve(reply);
  });
  return { promise, release };
}

test('a message that is typed while the run works is heard before the next model call, and approves nothing', async () => {
  const first = held(REFUND);
  const replies = [first.promise, 'Not sent.'];
  const run = atTerminal(() => replies.shift(), 'Refund it');
  await run.type('Thinking', '只退一半');
  await run.type('> 只退一半', '\r');
  await vi.waitFor(async () => expect(JSON.stringify(await run.agent.store.read('r1'))).toContain('只退一半'));
  run.input.write('half a li');
  await run.sees('> half a li');
  first.release();
  await run.type('Approve refund?', 'n\r');
  await run.outcome;
  expect(run.refund).not.toHaveBeenCalled();
  const prompt = JSON.stringify(run.model.requests.at(-1).messages);
  expect([prompt.includes('只退一半'), prompt.includes('half a li')]).toEqual([true, false]);
});

test('a line that is not finished when the turn ends waits at the next prompt', async () => {
  const first = held('One.');
  const replies = [first.promise, 'Two.'];
  const run = atTerminal(() => replies.shift());
  await run.type('> ', 'Go\r');
  await run.type('Thinking', 'and th');
  await run.sees('> and th');
  first.release();
  await run.type(/One\.[\s\S]*and th/, 'en?\r');
  await run.type('Two.', '/exit\r');
  await run.outcome;
  expect(run.model.requests[1].messages.at(-1).content[0].text).toBe('and then?');
});

test('a message that is stored only after the run has ended is answered too', async () => {
  const first = held('One.');
  const replies = [first.promise, 'Two.'];
  const run = atTerminal(() => replies.shift(), 'Go');
  const { send } = run.agent;
  vi.spyOn(run.agent, 'send').mockImplementation(async (...args) => {
    first.release();
    await vi.waitFor(async () => expect((await run.agent.get('r1')).status).toBe('done'));
    return send(...args);
  });
  await run.type('Thinking', 'More\r');
  expect(await run.outcome).toMatchObject({ status: 'done', text: 'Two.' });
});

test('an answer that a message crossed is still shown, before the next turn', async () => {
  const first = held('One.');
  const replies = [first.promise, 'Two.'];
  const run = atTerminal(() => replies.shift(), 'Go');
  await run.type('Thinking', 'More\r');
  await vi.waitFor(async () => expect(JSON.stringify(await run.agent.store.read('r1'))).toContain('More'));
  first.release();
  await run.sees(/next step: More[\s\S]*One\.\n\n■ done[\s\S]*Two\.\n\n■ done/);
});

test("a server's form is filled in field by field, and comes back if a value does not fit", async () => {
  const shop = await serveShop();
  const { mcp } = await connect({ shop: { url: shop.url, approval: false } });
  const run = atTerminal([call('book'), 'Booked.'], 'Book', [], mcp.tools);
  for (const seats of ['0', '2']) {
    await run.type(/How many seats\?[\s\S]*Fill it in\?/, 'y\r');
    await run.type('seats: ', `${seats}\r`);
    await run.type('row: ', '7\r');
  }
  expect(await run.outcome).toMatchObject({ status: 'done' });
  expect(shop.made).toEqual(['2 in row 7, quote 7']);
});
