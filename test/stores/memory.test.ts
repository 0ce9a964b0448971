import { createAgent, tool } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { describe, expect, test, vi } from 'vitest';
import { memoryStore } from '../../src/stores/memory.js';
import { conformance } from './conformance.js';
import { put } from './support.js';

describe('conformance', () => {
  conformance(() => {
    const store = memoryStore();
    return [store, store];
  });
});

test('past `keep`, the runs that ended longest ago are forgotten, but none that waits or is being written', async () => {
  const store = memoryStore({ keep: 3 });
  await put(store, 'waiting', 1, { status: 'waiting' });
  await store.lock('locked');
  for (const runId of ['locked', 'revived', 'oldest']) await put(store, runId);
  await put(store, 'revived', 2);
  await put(store, 'newest');
  expect((await store.list()).runs.map((run) => run.runId)).toEqual(['newest', 'revived', 'locked', 'waiting']);
});

test.each([0, -1, Number.NaN])('keep: %d is refused', (keep) => {
  expect(() => memoryStore({ keep })).toThrow(/from 1/);
});

test('past `maxBytes`, ended runs are forgotten, and a new run is refused only when the others fill the store', async () => {
  const store = memoryStore({ maxBytes: 25_000 });
  const text = 'x'.repeat(10_000);
  const kept = async () => (await store.list()).runs.map((run) => run.runId);
  await put(store, 'waiting', 1, { status: 'waiting' }, text);
  for (const runId of ['old', 'new']) await put(store, runId, 1, {}, text);
  expect(await kept()).toEqual(['new', 'waiting']);
  for (const seq of [2, 3, 4]) await put(store, 'waiting', seq, { status: 'waiting' }, text);
  await expect(put(store, 'refused')).rejects.toThrow(/raise maxBytes/);
  expect(await kept()).toEqual(['waiting']);
  await store.delete({ runId: 'waiting' });
  await put(store, 'accepted');
  expect(await kept()).toEqual(['accepted']);
});

test('an unknown option is refused', () => {
  expect(() => memoryStore({ kept: 5 } as never)).toThrow(/no option "kept"/);
});

test.each(['refund', 'helper'])('a forgotten run that called %s is not run again under its id', async (name) => {
  const store = memoryStore({ keep: 1 });
  const run = vi.fn(() => 'Refunded.');
  const refund = tool({ description: 'Refunds.', input: { type: 'object' }, effect: 'write', approval: false, run });
  const calling = (tool: string) => scriptedModel([{ calls: [{ tool, args: { task: 'Refund A1.' } }] }, 'Refunded.']);
  const helper = createAgent({ name: 'helper', model: calling('refund'), tools: { refund } });
  const tools = { refund, helper: helper.asTool({ description: 'Refunds.' }) };
  const agent = createAgent({ store, model: calling(name), tools });
  const greeter = createAgent({ store, model: scriptedModel(['Hello.']) });
  await agent.run('Refund A1.', { id: 'ticket', owner: 'ann' });
  // A run that changed nothing may begin again.
  for (const id of ['a', 'b', 'a']) expect((await greeter.run('Hi', { id })).status).toBe('done');
  expect((await store.list()).runs.map(({ runId }) => runId)).toEqual(['a']);
  const retry = () => agent.run('Refund A1.', { id: 'ticket', owner: 'ann' });
  await expect(retry()).rejects.toThrow(/has forgotten it/);
  expect(run).toHaveBeenCalledOnce();
  await store.delete({ owner: 'ann' });
  expect((await retry()).status).toBe('done');
});
