import { expect, test } from 'vitest';
import { decide } from '../../src/core/decide.js';
import { asked, decided, ended, NOW, replied, started, stateAfter } from './states.js';

/** The next action in a few words. */
function next(events, moment = {}, limits = {}) {
  const action = decide(stateAfter(events, limits), { now: NOW, aborted: false, draining: false, ...moment });
  const open = action.calls ?? (action.call ? [action.call] : []);
  const details = [...open.map(({ call }) => call.id), action.cause?.code, action.notice?.kind];
  return [action.type, ...details.filter(Boolean)].join(' ');
}

const lookedOnce = [replied('look'), ended('c1', 'look')];

test.each([
  ['a new task goes to the model', [], 'ask_model'],
  ['so does the last result of a reply', lookedOnce, 'ask_model'],
  ['a reply without calls is an answer', [replied()], 'judge_answer'],
  ['reads run together', [replied('look', 'look', 'pay', 'look')], 'run_calls c1 c2'],
  ['a change runs alone', [replied('pay', 'look', 'look')], 'run_calls c1'],
  ['a question parts two reads', [replied('look', 'ask_user', 'look')], 'run_calls c1'],
  ['recall and finish do not', [replied('finish', 'look', 'recall', 'look')], 'run_calls c2 c4'],
  ['a read that was interrupted runs alone', [replied('look', 'look'), started('c1', 'read')], 'run_calls c1'],
  ['the runtime answers its own tools', [replied('recall', 'look')], 'run_control_call c1'],
  ['finish is judged last', [replied('finish', 'look'), ended('c2', 'look')], 'judge_answer'],
  ['an undecided request makes the run wait', [replied('pay', 'look'), asked('c1')], 'halt approval'],
  ['a decided one does not', [replied('pay'), asked('c1'), decided(false)], 'run_calls c1'],
  ['nor does an expired one', [replied('pay'), asked('c1', { expiresAt: NOW })], 'run_calls c1'],
])('%s', (_name, events, action) => {
  expect(next(events)).toBe(action);
});

test('an abort comes before everything else', () => {
  expect(next([replied('pay')], { aborted: true })).toBe('halt aborted');
});

test('a run is handed over only between steps', () => {
  expect(next([replied('pay')], { draining: true })).toBe('run_calls c1');
  expect(next(lookedOnce, { draining: true })).toBe('drain');
});

test('the last step is kept for a wrap-up, and after it the run stops', () => {
  expect(next(lookedOnce, {}, { steps: 2 })).toBe('notify wrap_up');
  expect(next(lookedOnce, {}, { steps: 1 })).toBe('halt steps');
});

test('a run that was taken over five times without progress has crashed', () => {
  expect(next(Array(4).fill({ type: 'resumed' }))).toBe('ask_model');
  expect(next(Array(5).fill({ type: 'resumed' }))).toBe('halt crashed');
});
