import { createMonitor } from 'haltwise/guards';
import { expect, test } from 'vitest';

const ORDER = { id: 'A001', status: 'paid', amount: 120 };

/** A user's loop whose model asks for the same thing for ever. Gives how often the tool ran. */
function loop(monitor, output, { details, marks } = {}) {
  let ran = 0;
  for (let step = 1; step <= 50 && !monitor.stopped; step++) {
    const call = monitor.call('get_order', { id: 'A001' }, details?.(step));
    if (call.refusal) continue;
    ran++;
    call.result(output, marks);
  }
  return ran;
}

test('a loop of your own is warned, refused and stopped, and can say why', () => {
  const findings = [];
  const monitor = createMonitor({ onFinding: (finding) => findings.push(finding) });
  expect(loop(monitor, ORDER)).toBe(2);
  expect(findings.map(({ level }) => level)).toEqual(['warn', 'refuse', 'stop']);
  expect(findings[0].notice).toMatch(/already have this result.*ask the user/);
  expect(monitor.stopped).toMatchObject({ guard: 'repeat', calls: [1, 2, 4] });
});

test('once stopped it refuses every call, until the user speaks', () => {
  const monitor = createMonitor();
  loop(monitor, ORDER);
  expect(monitor.call('other', {}).refusal.level).toBe('stop');
  monitor.note({ type: 'user' });
  expect(loop(monitor, ORDER)).toBe(2);
});

test('a pending result may be polled, up to a time bound', () => {
  const tools = { get_order: { effect: 'read', pending: (text) => text === 'running', pollFor: '10s' } };
  const details = (step) => ({ at: step * 1000 });
  expect(loop(createMonitor({ tools }), 'running', { details })).toBe(12);
  expect(loop(createMonitor(), 'running', { details, marks: { pending: true } })).toBe(50);
});

test('a status such as "running" counts as pending only where the tool has no marks or hints', () => {
  const runs = (hints, marks) => loop(createMonitor({ tools: { get_order: hints } }), 'running', { marks });
  expect(runs({})).toBeGreaterThan(20);
  expect(runs({ pending: () => false })).toBe(4);
  expect(runs({}, { pending: false })).toBe(4);
});

test("an effect that is a function tells a tool's reads from its writes, and one that throws gives a write", () => {
  const effect = ({ sql }) => (sql.startsWith('SELECT') ? 'read' : 'write');
  for (const hint of [effect, { effect }]) {
    const monitor = createMonitor({ tools: { query: hint } });
    monitor.call('query', { sql: 'UPDATE orders SET paid = 1' }).result(new Error('Locked'));
    monitor.call('query', {}).result(new Error('No statement'));
    monitor.call('query', { sql: 'SELECT nothing' }).result(new Error('No such column'));
    monitor.call('query', { sql: 'SELECT paid FROM orders' }).result([{ paid: 0 }]);
    expect(monitor.doubts({ task: 'Mark it paid.', answer: 'Done.' })).toMatchObject([
      { code: 'change_failed', calls: ['1'] },
      { code: 'change_failed', calls: ['2'] },
    ]);
  }
});

test('an Error is a failure, and values that JSON cannot hold are taken', () => {
  const ring = { big: 1n };
  ring.self = ring;
  const monitor = createMonitor();
  expect(monitor.call('a', ring).result(ring).gain).toBe(1);
  expect(monitor.call('b', undefined).result(undefined).gain).toBe(1);
  const findings = [1, 2, 3, 4].map((n) => monitor.call('c', { n }).result(new Error('Nope')).finding?.guard);
  expect(findings).toEqual([undefined, undefined, undefined, 'no_gain']);
});

test.each([
  ['eager', 'takes an object'],
  [{ guard: 'eager' }, 'has no option "guard"'],
  [{ tools: { a: 'readonly' } }, 'tools.a: effect must be'],
  [{ tools: { a: { pending: true } } }, 'tools.a: pending must be a function'],
  [{ tools: { a: { staleAfter: 'soon' } } }, 'tools.a.staleAfter'],
])('the options %j get a clear error', (options, message) => {
  expect(() => createMonitor(options)).toThrow(message);
});
