import { expect, test } from 'vitest';
import { order, play, prose } from './support.js';

const fresh = (n) => ({ tool: 'read', args: { path: `f${n}` }, text: prose(n) });
const edit = (from, to) => ({ tool: 'edit', args: { old: from, new: to }, effect: 'write', text: 'ok' });
const check = (text) => ({ tool: 'terminal', args: { command: 'npm test' }, effect: 'write', text });
const lap =
  (...calls) =>
  (n) =>
    calls[(n - 1) % calls.length];
const vague = (tool) => ({ tool, args: { id: 'A001' }, text: `The ${tool} shows nothing out of the ordinary.` });

test('a repeated look-up is warned, refused, then stopped', () => {
  const { ladder, findings } = play(() => order);
  expect(ladder).toEqual(['2 repeat warn', '3 repeat refuse', '4 repeat stop']);
  expect(findings[0].message).toBe(
    'Call 2 (get_order) repeated call 1 and got the same answer: you already have this result.',
  );
  expect(findings[0].calls).toEqual([1, 2]);
});

test('the order of arguments does not make another call', () => {
  expect(play(lap({ ...order, args: { a: 1, b: 2 } }, { ...order, args: { b: 2, a: 1 } })).ladder[0]).toBe(
    '2 repeat warn',
  );
});

test('no call is refused before the model could see the warning, nor a run stopped before it saw a refusal', () => {
  const { ladder } = play(() => [order, order, order]);
  const levels = ladder.map((line) => line.replace('repeat ', ''));
  expect(levels).toEqual(['2 warn', '4 refuse', '5 refuse', '6 refuse', '7 stop', '8 stop', '9 stop']);
});

test('a model that heeds a refusal goes on', () => {
  expect(play((n) => (n <= 3 ? order : fresh(n))).ladder).toEqual(['2 repeat warn', '3 repeat refuse']);
});

test.each([
  ['a write', (n) => (n % 2 ? order : edit(n, n + 1))],
  ["the user's reply", () => ({ ...order, note: { type: 'user' } })],
  ['a pending result (F1)', () => ({ ...order, pending: true })],
  ['a retryable failure', () => ({ ...order, ok: false, retryable: true })],
  ["the tool's staleAfter", (n) => ({ ...order, at: n * 1000, staleAfterMs: 1000 })],
  ['a changed result', (n) => ({ ...order, text: `${prose(0, 400)} progress ${n}%` })],
])('the same call is allowed after %s', (_, script) => {
  expect(play(script).ladder).toEqual([]);
});

test.each([
  ['a result that is still fresh', (n) => ({ ...order, at: n * 10, staleAfterMs: 1000 }), '2 repeat warn'],
  ['a write that failed', (n) => (n % 2 ? order : { ...edit(n, 0), ok: false }), '3 repeat warn'],
  ['another read', (n) => (n % 2 ? order : fresh(n)), '3 repeat warn'],
  ['a closed goal', () => ({ ...order, note: { type: 'progress' } }), '2 repeat warn'],
])('%s is no reason to repeat a call', (_, script, first) => {
  expect(play(script).ladder[0]).toBe(first);
});

test('three vague look-ups in turn are a cycle', () => {
  const { ladder, findings } = play(lap(vague('order'), vague('refund'), vague('channel')));
  expect(ladder).toEqual(['4 repeat warn', '5 cycle warn', '6 cycle warn', '7 cycle refuse', '8 cycle stop']);
  expect(findings.at(-1).message).toContain('calls 4 to 6 (order, refund, channel)');
});

test.each([2, 4, 5, 6, 7, 8])('a cycle of %i calls is stopped as a cycle', (length) => {
  expect(play((n) => vague(`tool${n % length}`)).ladder.at(-1)).toMatch(/cycle stop/);
});

test('a failing call interleaved with a harmless one is a cycle', () => {
  const failing = { tool: 'pay', effect: 'write', ok: false, text: 'Declined.' };
  expect(play(lap(failing, order)).ladder.at(-1)).toBe('6 cycle stop');
});

test('a failing call is caught even if the harmless one is always new', () => {
  const { ladder } = play((n) => (n % 2 ? { ...order, ok: false } : fresh(n)));
  expect(ladder).toEqual(['3 repeat warn', '5 repeat refuse', '7 repeat refuse', '9 repeat stop']);
});

test.each([true, false])('an edit and its revert are a cycle (effects known: %s)', (effects) => {
  expect(play(lap(edit('a', 'b'), edit('b', 'a')), { effects }).ladder.at(-1)).toMatch(/cycle stop/);
  const tested = lap(edit('a', 'b'), check('1 failed: totals are off'), edit('b', 'a'), check('1 failed: tax is off'));
  expect(play(tested, { effects }).ladder.at(-1)).toMatch(/cycle stop/);
});

test('trying an edit, reverting it and putting it back is allowed', () => {
  expect(play(lap(edit('a', 'b'), edit('b', 'a')), { steps: 3 }).ladder).toEqual([]);
});

test('results that differ only in request ids, times, durations and pids are repeats', () => {
  const text = (n) => `2026-03-0${n}T10:00:0${n}Z pid=${n}01 request_id=ab${n}f9 no refund yet, took ${n * 7}ms`;
  expect(play((n) => ({ ...order, text: text(n) })).ladder.at(-1)).toBe('4 repeat stop');
});

test('a call that never runs can be repeated too, and is never news', () => {
  const { ladder, gains } = play(() => ({ tool: 'nope', skipped: true, ok: false, text: 'There is no such tool.' }));
  expect(ladder).toEqual(['2 repeat warn', '3 repeat refuse', '4 repeat stop']);
  expect(gains).toEqual([0, 0, 0, 0]);
});

test('what has left the prompt may be read again', () => {
  const note = { type: 'forgotten', calls: Array.from({ length: 12 }, (_, n) => n + 1) };
  expect(play((n) => ({ ...fresh((n - 1) % 12), note: n === 13 ? note : undefined }), { steps: 24 }).ladder).toEqual(
    [],
  );
});

test('a loop is stopped even if every result leaves the prompt at once', () => {
  const { ladder } = play((n) => ({ ...order, note: { type: 'forgotten', calls: [n - 1] } }));
  expect(ladder).toEqual(['3 repeat warn', '4 repeat refuse', '5 repeat stop']);
});

test('the user gives a stuck run a fresh start', () => {
  const { ladder } = play((n) => ({ ...order, note: n === 4 ? { type: 'user' } : undefined }));
  expect(ladder).toEqual(['2 repeat warn', '3 repeat refuse', '5 repeat warn', '6 repeat refuse', '7 repeat stop']);
});

test('where effects are unknown, a call not seen before may have been a write', () => {
  expect(play((n) => (n % 2 ? order : fresh(n)), { effects: false }).ladder).toEqual([]);
});

test('where effects are unknown, a bare answer may be asked for twice more', () => {
  const refusal = (call) => play(() => call, { effects: false }).findings.find(({ level }) => level === 'refuse').call;
  expect(refusal(order)).toBe(3);
  expect(refusal({ ...order, text: 'unknown' })).toBe(5);
});

test.each(['running', '{"job":"j1","status":"in_progress"}', 'The export is queued for tonight', '任务运行中'])(
  'where nothing is known of a tool, the status %j may be polled 20 times',
  (text) => {
    const poll = () => ({ tool: 'job', text });
    expect(play(poll, { effects: false, steps: 21 }).ladder).toEqual([]);
    expect(play(poll, { effects: false, steps: 30 }).ladder.at(-1)).toMatch(/repeat stop/);
    expect(play(poll).ladder.at(-1)).toBe('4 repeat stop');
  },
);

test.each(['Running 3 tests', 'The server is not running.', '{"status":"pending"}', 'Error: it is running'])(
  '%j is no sign of polling',
  (text) => {
    expect(play(() => ({ tool: 'job', text }), { effects: false }).ladder.at(-1)).toMatch(/stop/);
  },
);

test('a wait may be repeated between polls', () => {
  const poll = { tool: 'job', text: 'not yet', pending: true };
  expect(play((n) => (n % 2 ? poll : { tool: 'sleep', args: { seconds: 30 }, text: 'ok' })).ladder).toEqual([]);
});
