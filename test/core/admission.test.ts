import { expect, test } from 'vitest';
import { screen } from '../../src/features/calls/admission.js';
import { defaultKey, screenRepeat } from '../../src/features/calls/repeats.js';
import { asked, decided, ended, NOW, replied, started, stateAfter } from './states.js';

const toolOf = (effect) => ({ effect, schema: {}, pollForMs: 500 });
const finding = { guard: 'mine', level: 'refuse', call: 1, calls: [1], message: 'No.' };
const polled = [replied('look'), ended('c1', 'look', { pending: true }), replied('look')];

test.each([
  ['a sound call', [replied('pay')], {}, undefined],
  ['a rejected call', [replied('pay'), asked('c1'), decided(false)], { finding }, 'REJECTED'],
  [
    'an approval that expired',
    [replied('pay'), asked('c1', { expiresAt: NOW }), decided(true)],
    {},
    'APPROVAL_EXPIRED',
  ],
  ['a call after the time limit', [replied('pay')], { now: NOW + 600_000 }, 'NOT_RUN'],
  ['a call that a guard refuses', [replied('pay')], { finding }, 'CALL_REFUSED'],
  ['an unknown tool', [replied('nope')], { tool: undefined }, 'UNKNOWN_TOOL'],
  ['a call past the limit', [replied('look')], { spentLimit: 100 }, 'TOOL_CALL_LIMIT'],
  ['a poll in time', polled, { now: NOW + 499 }, undefined],
  ['a poll too late', polled, { now: NOW + 500 }, 'POLL_TIMEOUT'],
  ['an interrupted write', [replied('pay'), started('c1', 'write')], {}, 'OUTCOME_UNKNOWN'],
  [
    'an interrupted idempotent call',
    [replied('save'), started('c1', 'idempotent')],
    { tool: toolOf('idempotent') },
    undefined,
  ],
  ['one whose tool has become a write', [replied('save'), started('c1', 'idempotent')], {}, 'OUTCOME_UNKNOWN'],
])('the screen on %s', (_name, events, circumstances, code) => {
  const state = stateAfter(events);
  const given = { now: NOW, tool: toolOf('write'), finding: undefined, ...circumstances };
  expect(screen(state, state.calls.open[0], given)?.result.code).toBe(code);
});

test('a read has no key, a change has its own, and a second try takes over the key of the first', () => {
  const state = stateAfter([replied('look', 'save', 'save')]);
  expect(defaultKey(state, state.calls.open[0], 'read')).toBeUndefined();
  expect(defaultKey(state, state.calls.open[1], 'idempotent')).toBe('r:c2');
  const retry = stateAfter([
    replied('save', 'save'),
    started('c1', 'idempotent'),
    ended('c1', 'save', { ok: false, key: 'k' }),
  ]);
  expect(defaultKey(retry, retry.calls.open[0], 'idempotent')).toBe('k');
});

test('a key that has succeeded gets the stored result', () => {
  const state = stateAfter([replied('pay', 'pay'), started('c1', 'write'), ended('c1', 'pay', { key: 'k' })]);
  expect(screenRepeat(state, state.calls.open[0], { args: {}, key: 'k' }, NOW)?.result).toMatchObject({
    code: 'ALREADY_DONE',
    attempts: 0,
  });
});
