import { expect, test } from 'vitest';
import { play, prose } from './support.js';

const read = (n) => ({ tool: 'read', args: { path: `f${n}` }, text: prose(n) });
const steps = 150;

test('endless reading is warned at 30 calls and stopped before 100', () => {
  const { ladder, findings } = play(read, { steps });
  expect(ladder).toEqual(['30 stall warn', '60 stall warn', '90 stall warn', '91 stall refuse', '92 stall stop']);
  expect(findings[0].message).toBe('Calls 1 to 30 changed nothing and closed no goal.');
});

test('in wide batches too, no read past the 90th runs', () => {
  const { gains, ladder } = play((n) => Array.from({ length: 25 }, (_, k) => read(n * 25 + k)));
  expect(gains.filter((gain) => gain > 0)).toHaveLength(90);
  expect(ladder.at(-1)).toMatch(/stall stop/);
});

test.each([
  ['a write', { effect: 'write' }],
  ['a closed goal', { note: { type: 'progress' } }],
  ["the user's reply", { note: { type: 'user' } }],
])('%s starts the count again', (_, extra) => {
  expect(play((n) => ({ ...read(n), ...(n % 25 === 0 && extra) }), { steps }).ladder).toEqual([]);
});

test('a write is not refused, and lets the run go on', () => {
  const { ladder } = play((n) => ({ ...read(n), effect: n === 92 ? 'write' : 'read' }), { steps: 110 });
  expect(ladder.at(-1)).toBe('91 stall refuse');
});

test('polls are not reading', () => {
  expect(play(() => ({ tool: 'job', text: 'running', pending: true }), { steps }).ladder).toEqual([]);
});

test('where effects are unknown it never fires', () => {
  expect(play(read, { steps, effects: false }).ladder).toEqual([]);
});
