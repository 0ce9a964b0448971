import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { evalProgress } from '../../src/cli/view/eval-progress.js';
import { baselineText, compare, readBaseline } from '../../src/eval/baseline.js';
import { buildReport } from '../../src/eval/report.js';
import { chanceOfDrop, interval } from '../../src/eval/statistics.js';

const VERDICTS = { s: 'solved', u: 'unsolved', f: 'false_done', '?': 'unmeasured' };

/** Each case is a letter for each of its runs. */
function report(runs: Record<string, string>, task = 'Go') {
  const cases = Object.keys(runs).map((name) => ({ name, turns: [{ task }] }));
  const attempts = Object.values(runs).map((letters) =>
    [...letters].map((letter) => ({ verdict: VERDICTS[letter], problems: [], inputTokens: 10, outputTokens: 1 })),
  );
  return buildReport('agent', cases, attempts, attempts[0].length);
}

const against = (before, after, task?) =>
  compare(readBaseline(baselineText(report(before)), 'b.json'), report(after, task), Object.keys(after));
const many = (count, runs) => Object.fromEntries(Array.from({ length: count }, (_none, index) => [`c${index}`, runs]));

describe('against a baseline', () => {
  test.each([
    ['always solved to never', { a: 'sss' }, { a: 'uuu' }, ['a']],
    ['the same in one run', { a: 's' }, { a: 'u' }, ['a']],
    ['the same while another case improves', { a: 'ss', b: 'uu' }, { a: 'uu', b: 'ss' }, ['a']],
    ['a new false done', { a: 'uuu' }, { a: 'ssf' }, ['a']],
    ['a false done in a new case', { a: 's' }, { a: 's', b: 'f' }, ['b']],
    ['a large drop in one case', { a: 's'.repeat(20) }, { a: 'su'.repeat(10) }, ['a']],
    ['many more false dones', { a: `f${'u'.repeat(9)}` }, { a: 'f'.repeat(10) }, ['a']],
    ['a small drop in many cases', many(6, 'sss'), many(6, 'ssu'), [undefined]],
  ])('%s is a regression', (_what, before, after, cases) => {
    expect(against(before, after).regressions.map((found) => found.case)).toEqual(cases);
  });

  test.each([
    ['one lost run of three', { a: 'sss' }, { a: 'ssu' }],
    ['a false done more where there were some', { a: 'ssf' }, { a: 'sff' }],
    ['one failure beside an outage', { a: 'sss' }, { a: 'u??' }],
  ])('%s may be chance, and is said', (_what, before, after) => {
    expect(against(before, after)).toMatchObject({ regressions: [], withinNoise: [{ case: 'a' }] });
  });

  test('cases that were added, removed or changed are named', () => {
    expect(against({ a: 's', b: 's' }, { a: 's', c: 'u' }, 'Other')).toMatchObject({
      added: ['c'],
      removed: ['b'],
      changed: ['a'],
      regressions: [],
      after: { runs: 1, solved: 1 },
    });
  });

  test.each([
    ['', 'not a baseline'],
    ['[{"task":"Go"}]', 'not a baseline'],
    ['{"format":2}', 'A newer version'],
  ])('the file %j is refused', (text, message) => expect(() => readBaseline(text, 'b.json')).toThrow(message));
});

test('lost runs are in no figure, and an unknown cost is not zero', () => {
  const figures = report({ a: 'sf?' });
  expect(figures).toMatchObject({ planned: 3, runs: 2, solved: 1, falseDone: 1, unmeasured: 1, inputTokens: 20 });
  expect(figures.costUsd).toBeUndefined();
});

test("the interval is Wilson's, and repeating the same cases does not narrow it", () => {
  expect(interval(0.8, 10)).toEqual([expect.closeTo(0.4902, 4), expect.closeTo(0.9433, 4)]);
  expect(report(many(4, 's'.repeat(50))).solvedInterval).toEqual([expect.closeTo(0.5101, 4), 1]);
});

test("the chance of a drop is Fisher's", () => {
  const pair = (before, after, runs) => [
    { hits: before, runs },
    { hits: after, runs },
  ];
  expect(chanceOfDrop([pair(3, 1, 4)])).toBeCloseTo(17 / 70);
  expect(chanceOfDrop([pair(1, 0, 1), pair(1, 0, 1), pair(0, 1, 1), pair(5, 5, 5)])).toBeCloseTo(4 / 8);
});

test('progress is a bar on a terminal, and plain lines elsewhere', () => {
  const shown = (isTTY) => {
    const written = [];
    evalProgress({ isTTY, columns: 80, write: (text) => written.push(text) }, 2).add('a\x1b', { verdict: 'solved' });
    return written.at(-1);
  };
  expect(shown(false)).toMatch(/^\[1\/2\] a\P{Cc}+: solved\n$/u);
  vi.stubEnv('TERM', 'xterm');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(shown(true)).toContain('░ ');
});
