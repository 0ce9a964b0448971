import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import * as mini from 'zod/mini';
import { z as z3 } from 'zod/v3';
import { calling, setUp, spy } from '../support/runs.js';

async function resultOf(tool) {
  const { agent, events } = setUp([calling('get', { id: 'A' }), 'Done.'], { tools: { get: tool } });
  return (await events(await agent.run('Look up A.'), 'call_finished'))[0];
}

const down = async () => {
  await nextTurn();
  throw new Error('The database is down.');
};

test.each([
  ['a refinement', z.object({ id: z.string().refine(down) })],
  ['a transform', z.object({ id: z.string().transform(down) })],
  ['a refinement in Zod 3', z3.object({ id: z3.string().refine(down) })],
  ['a refinement in Zod Mini', mini.object({ id: mini.string().check(mini.refine(down)) })],
])('%s that rejects fails the call, and not the process', async (_name, input) => {
  const unhandled = vi.fn();
  process.on('unhandledRejection', unhandled);
  onTestFinished(() => void process.off('unhandledRejection', unhandled));
  const result = await resultOf(spy('read', () => 'found', { input }));
  await nextTurn();
  expect(result).toMatchObject({ ok: false, content: expect.stringContaining('The database is down.') });
  expect(unhandled).not.toHaveBeenCalled();
});

test('an asynchronous refinement runs once for a call', async () => {
  const exists = vi.fn(async () => true);
  await resultOf(spy('read', () => 'found', { input: z.object({ id: z.string().refine(exists) }) }));
  expect(exists).toHaveBeenCalledOnce();
});

test.each([
  [new Map([['A', new Set([1, 2])]]), { A: [1, 2] }],
  [
    new Map<unknown, string>([
      [1, 'a'],
      ['1', 'b'],
    ]),
    [
      [1, 'a'],
      ['1', 'b'],
    ],
  ],
  [
    new URLSearchParams('a=1&a=2'),
    [
      ['a', '1'],
      ['a', '2'],
    ],
  ],
  [
    Object.assign(new TypeError('No.', { cause: new Error('Why.') }), { code: 7 }),
    { name: 'TypeError', message: 'No.', code: 7, cause: { name: 'Error', message: 'Why.' } },
  ],
  [
    [Number.NaN, 1n, /a/g, new Date(0)],
    ['NaN', '1', '/a/g', '1970-01-01T00:00:00.000Z'],
  ],
  [Promise.resolve(1), '[Promise, which cannot be shown as JSON]'],
  [Buffer.from('退款\n'), '退款\n'],
  [new Uint8Array([0, 255]), { type: 'Buffer', data: [0, 255] }],
])('%o in a result is written out', async (value, written) => {
  expect(JSON.parse((await resultOf(spy('read', () => ({ value })))).content)).toEqual({ value: written });
});

test('an error that is returned is a failure', async () => {
  const result = await resultOf(spy('read', () => new Error('No such order.')));
  expect(result).toMatchObject({ ok: false, code: 'TOOL_ERROR', content: expect.stringContaining('No such order.') });
});

test('a cycle through a Map is reported like any other', async () => {
  const map = new Map();
  const [viaMap, plain] = [map.set('self', map), {}];
  Object.assign(plain, { self: plain });
  expect((await resultOf(spy('read', () => viaMap))).content).toBe((await resultOf(spy('read', () => plain))).content);
});
