import { createAgent, memoryStore, suspend, ToolError } from 'haltwise';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { ending, spy } from '../support/runs.js';

const input = z.object({ amount: z.number() });

test('a call shows its impact, waits for a person, is authorised and runs once, with no model', async () => {
  const approval = { impact: ({ amount }) => `Pays ${amount}.`, authorize: (_args, { by }) => by === 'lead' };
  const refund = spy('write', ({ amount }) => ({ paid: amount }), { input, approval });
  const store = memoryStore();
  const restart = () => createAgent({ tools: { refund }, store });
  const waiting = await restart().call('refund', { amount: 50 }, { id: 'r' });
  expect(waiting.pending).toMatchObject([{ id: 'a1', impact: 'Pays 50.' }]);
  await expect(restart().resume('r', { message: 'Hi' })).rejects.toThrow('takes no message');
  const outcome = await restart().resume('r', {
    replies: [{ id: 'a1', approved: true, by: 'lead', args: { amount: 40 } }],
  });
  expect(outcome).toMatchObject({
    status: 'done',
    output: { paid: 40 },
    usage: { steps: 0, toolCalls: 1, inputTokens: 0 },
  });
  expect(await restart().call('refund', { amount: 50 }, { id: 'r' })).toEqual(outcome);
  await expect(restart().call('refund', { amount: 60 }, { id: 'r' })).rejects.toMatchObject({ code: 'CONFLICT' });
  expect(refund.seen).toHaveLength(1);
});

test.each([129, '129', '{"a":1}', false, [1], undefined])('the output is the result %j', async (value) => {
  const outcome = await createAgent({ tools: { look: spy('read', () => value) } }).call('look', {});
  expect([outcome.status, outcome.output]).toEqual(['done', value]);
});

test.each([
  ['fails', () => Promise.reject(new ToolError({ code: 'NO', message: 'No.' })), 5, 'stopped: incomplete', 'failed'],
  ['throws', () => Promise.reject(new Error('hang up')), 5, 'stopped: incomplete', 'unknown'],
  ['is miswritten', () => 'ok', 'five', 'stopped: incomplete', 'not_run'],
  ['starts a job', () => suspend(), 5, 'waiting: job', 'pending'],
])('a call that %s is not done', async (_name, run, amount, ends, state) => {
  const agent = createAgent({ tools: { refund: spy('write', run, { input, approval: false }) } });
  const outcome = await agent.call('refund', { amount });
  expect([ending(outcome), outcome.changes[0].state, outcome.output]).toEqual([ends, state, undefined]);
});

test('a tool that the agent lacks is refused, and no run is left', async () => {
  const agent = createAgent({ tools: { look: spy('read', () => 'ok') } });
  await expect(agent.call('refund', {})).rejects.toThrow('no tool "refund". It has look.');
  expect((await agent.store.list()).runs).toEqual([]);
});

test('a late result ends an aborted call done', async () => {
  const agent = createAgent({ tools: { pay: spy('write', () => suspend(), { approval: false }) } });
  await agent.call('pay', {}, { id: 'r' });
  await agent.abort('r');
  expect(await agent.resume('r', { replies: [{ id: 'j1', result: { paid: 5 } }] })).toMatchObject({
    status: 'done',
    output: { paid: 5 },
    doubts: [],
  });
});

test('new limits try a call again, under the same key', async () => {
  const pay = spy(
    'idempotent',
    (_args, _info, count) => (count === 1 ? Promise.reject(new Error('hang up')) : 'paid'),
    { approval: false },
  );
  const agent = createAgent({ tools: { pay } });
  expect((await agent.call('pay', {}, { id: 'r' })).status).toBe('stopped');
  expect((await agent.resume('r', { limits: {} })).output).toBe('paid');
  expect(pay.seen[1].key).toBe(pay.seen[0].key);
});

test('arguments that differ only in what is redacted are other arguments', async () => {
  const agent = createAgent({
    tools: { look: spy('read', () => 'ok') },
    redact: (text) => text.replace(/\d{4}/, '[card]'),
  });
  await agent.call('look', { card: '4111' }, { id: 'r' });
  await expect(agent.call('look', { card: '5500' }, { id: 'r' })).rejects.toMatchObject({ code: 'CONFLICT' });
});
