import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { call, calling, calls, ending, prose, setUp, spy } from '../support/runs.js';

const KEY = 'sk_test_4eC39HqLy';
const redact = (text) => text.replace(/sk_test_\w+/g, '***').replace(/\w+@\w+\.org/g, '[email]');
const approve = (agent, { runId, pending }, more = {}) =>
  agent.resume(runId, { replies: [{ id: pending[0].id, approved: true, ...more }] });

test.each([
  ['is asked about again if it changes', 'eve@bank.org', 0],
  ['is not asked about again if it stays', 'ann@bank.org', 1],
])('the hidden part of an impact %s', async (_name, later, paid) => {
  let payee = 'ann@bank.org';
  const pay = spy('write', () => 'paid', { approval: { impact: () => `Pay 500 to ${payee}` } });
  const { agent, events } = setUp([calling('pay'), 'Paid.'], { redact, tools: { pay } });
  const waiting = await agent.run('Pay.');
  payee = later;
  const outcome = await approve(agent, waiting);
  expect([pay.seen.length, outcome.pending.length]).toEqual([paid, 1 - paid]);
  expect(JSON.stringify(await events(outcome))).not.toContain('bank.org');
});

test('an approval’s arguments are redacted, and the tool gets the real ones even from a reply that repeats them', async () => {
  const input = z.object({ id: z.string().transform((id) => `${id} ${KEY}`) });
  const pay = spy('write', () => 'paid', { input });
  const { agent, events } = setUp([calling('pay', { id: 'A' }), 'Paid.'], { redact, tools: { pay } });
  const waiting = await agent.run('Pay.');
  expect(waiting.pending[0].args).toEqual({ id: 'A ***' });
  await approve(agent, waiting, waiting.pending[0]);
  expect(pay.seen.map(({ args }) => args)).toEqual([{ id: `A ${KEY}` }]);
  expect(JSON.stringify(await events(waiting))).not.toContain(KEY);
});

test('the model’s text, reasoning and questions are redacted', async () => {
  const reply = { text: `Using ${KEY}.`, reasoning: `It is ${KEY}.`, providerData: { copy: `It is ${KEY}.` } };
  const script = [{ ...reply, ...calling('ask_user', { question: `Is it ${KEY}?` }) }];
  const { agent, events } = setUp(script, { redact, tools: { look: spy('read', () => 'x') } });
  const outcome = await agent.run('Look.');
  expect(outcome.pending[0].question).toBe('Is it ***?');
  expect(JSON.stringify(await events(outcome))).not.toContain(KEY);
});

test('no part of a secret reaches a stream, however long it is', async () => {
  const text = `Here: BEGIN ${prose(1, 3000)} END.`;
  const redact = (words) => words.replace(/BEGIN.*END/s, '***');
  const streaming = (_step, { onDelta }) => {
    for (const piece of text.match(/.{1,300}/g)) onDelta('text', piece);
    return text;
  };
  const model = { name: 'streaming', generate: async (request) => ({ text: streaming(1, request) }) };
  const deltas = [];
  for await (const item of setUp([], { redact, model }).agent.stream('Write.')) {
    if (item.type === 'delta' || item.type === 'retract') deltas.push(item.text);
  }
  expect(deltas.join('')).toBe('Here: ***.');
});

test('arguments run as written and edited, and are redacted wherever they are shown', async () => {
  const save = spy('write', () => 'saved');
  const heard = [];
  const first = calling('save', { key: KEY, note: 'a' });
  const { agent, model } = setUp([first, 'Saved.'], { redact, tools: { save }, onEvent: (event) => heard.push(event) });
  const waiting = await agent.run('Save it.');
  const replies = [{ id: 'a1', approved: true, args: { note: `b ${KEY}` } }];
  const outcome = await agent.resume(waiting.runId, { replies });
  expect(await agent.resume(waiting.runId, { replies })).toEqual(outcome);
  expect(save.seen).toMatchObject([{ args: { key: KEY, note: `b ${KEY}` } }]);
  expect(JSON.stringify([waiting, outcome, heard, model.requests[1].messages])).not.toContain(KEY);
});

test('two changes that differ only in what is hidden are two changes', async () => {
  const mail = spy('write', ({ to }) => (to === 'a@x.io' ? { ok: false } : 'sent'), { approval: false });
  const script = [calling('mail', { to: 'a@x.io' }), calling('mail', { to: 'b@x.io' }), 'Both are sent.'];
  const { agent } = setUp(script, { redact: (text) => text.replace(/\w+@x\.io/g, '[email]'), tools: { mail } });
  expect((await agent.run('Mail both.')).status).toBe('stopped');
  expect(mail.seen).toHaveLength(2);
});

test.each([
  ['bytes that are text', { file: Buffer.from(`key=${KEY}`) }, { file: 'key=***' }],
  ['bytes that are not', [Buffer.from(KEY, 'utf16le')], ['[34 bytes that are not text]']],
  ['a Map', new Map([['key', KEY]]), { key: '***' }],
  [
    'names that become equal',
    { 'a@x.org': 1, 'b@x.org': 2, '[email] (2)': 3 },
    { '[email]': 1, '[email] (3)': 2, '[email] (2)': 3 },
  ],
])('a result with %s is redacted and loses no field', async (_name, value, stored) => {
  const { agent, events } = setUp([calling('look'), 'Seen.'], {
    redact,
    tools: { look: spy('read', () => value) },
  });
  const [{ content }] = await events(await agent.run('Look.'), 'call_finished');
  expect(JSON.parse(content)).toEqual(stored);
});

test.each([
  ['text', `port=1\ntoken=${KEY}`, { content: 'port=2\ntoken=***' }],
  ['a field', { port: 1, token: KEY }, { settings: { port: 2, token: '***' } }],
  ['an address', 'Owner: ann@shop.org', { owner: '[email]' }],
])(
  'a change that would write back the placeholder in %s is refused, in a later turn too',
  async (_name, read, args) => {
    const tools = { look: spy('read', () => read), save: spy('write', () => 'saved') };
    const { agent, events } = setUp(
      (step) => [calling('look'), 'Seen.', calling('save', args)][step - 1] ?? 'I could not.',
      { redact, tools },
    );
    const { runId } = await agent.run('What is there?');
    const outcome = await agent.resume(runId, { message: 'Change the port.' });
    expect([tools.save.seen, await events(outcome, 'input_requested')]).toEqual([[], []]);
    expect((await events(outcome, 'call_finished'))[1].code).toBe('REDACTED_VALUE');
  },
);

test('a read, ordinary asterisks and a tool that accepts placeholders are let through', async () => {
  const tools = {
    look: spy('read', () => `token=${KEY} owner=ann@shop.org`),
    note: spy('write', () => 'noted', { approval: false }),
    send: spy('write', () => 'sent', { approval: false, acceptsPlaceholders: true }),
  };
  const later = calls(
    call('look', { who: '[email]' }),
    call('note', { text: 'A ***big*** day' }),
    call('send', { to: '[email]' }),
  );
  const outcome = await setUp([calling('look'), later, 'Sent.'], { redact, tools }).agent.run('Tell the owner.');
  expect([ending(outcome), outcome.usage.toolCalls]).toEqual(['done: complete', 4]);
});

test('the manual’s pattern hides a URL’s password, and nothing beside it', () => {
  const [, source] = /text\.replace\(\/(.+)\/g, '\$1\*\*\*@'\)/.exec(readFileSync('docs/conversations.md', 'utf8'));
  const hide = (text) => text.replace(new RegExp(source, 'g'), '$1***@');
  expect(hide('postgres://app:p4:ss@db/x redis://:pw@cache')).toBe('postgres://app:***@db/x redis://:***@cache');
  const json = '{"url":"http://host:8080","total":3,"owner":"ann@shop.org"}';
  expect(hide(json)).toBe(json);
});
