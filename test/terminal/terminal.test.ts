import truncate from 'cli-truncate';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { compact, duration, money, percent, plural } from '../../src/core/base/numbers.js';
import { clip, measureWidth, wrap, wrapExactly } from '../../src/terminal/layout.js';
import { createProgress } from '../../src/terminal/progress.js';

test('wrapping loses nothing, and wrapped and clipped text fits, in any script', () => {
  const text = fc.string({
    unit: fc.constantFrom('a', 'word', ' ', '退', '，', '👍🏽', 'é'),
    maxLength: 80,
    size: 'max',
  });
  const fits = (line, columns) => {
    const [prose, exact] = [wrap(line, columns), wrapExactly(line, columns)];
    expect(exact.join('')).toBe(line);
    expect(prose.join('').replaceAll(' ', '')).toBe(line.replaceAll(' ', ''));
    for (const row of [...prose, ...exact, clip(line, columns)]) expect(measureWidth(row)).toBeLessThanOrEqual(columns);
    expect(clip(line, columns)).toBe(truncate(line, columns));
    expect(clip(line, columns) === line).toBe(measureWidth(line) <= columns);
  };
  fc.assert(fc.property(text, fc.integer({ min: 4, max: 60 }), fits), { seed: 1 });
});

test('rounding never crosses into the next unit, or to none or all', () => {
  expect([999, 1250, 999_600].map(compact)).toEqual(['999', '1.25k', '1M']);
  expect([0, 0.00001, 0.0123, 0.5, 12].map(money)).toEqual(['$0.00', '<$0.0001', '$0.012', '$0.50', '$12.00']);
  expect([0, 1e-5, 0.025, 1 / 3, 0.9999, 1].map(percent)).toEqual(['0%', '<0.1%', '2.5%', '33%', '>99.9%', '100%']);
  expect([12, 999.9, 59_990, 90_000, 3_599_000].map((ms) => duration(ms))).toEqual(['12ms', '1s', '1m', '1.5m', '1h']);
  expect([plural(1, 'run'), plural(1200, 'run')]).toEqual(['1 run', '1,200 runs']);
});

test('a bar skips what comes too fast but ends on the latest, and a pipe gets nothing', () => {
  vi.useFakeTimers();
  vi.stubEnv('TERM', 'xterm');
  onTestFinished(() => void vi.useRealTimers());
  const written = (isTTY) => {
    let text = '';
    const bar = createProgress({ isTTY, columns: 0, rows: 0, write: (more) => (text += more) });
    for (const done of [1, 2, 3]) bar.show(done / 4, `${done}/4`);
    vi.runAllTimers();
    bar.clear();
    return text;
  };
  expect(written(true).match(/█+░+ \d/g)).toEqual([
    `${'█'.repeat(6).padEnd(24, '░')} 1`,
    `${'█'.repeat(18).padEnd(24, '░')} 3`,
  ]);
  expect(written(false)).toBe('');
});
