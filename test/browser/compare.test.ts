import { expect, test } from 'vitest';
import { comparePeriods, compareShares, per } from '../../src/dashboard/overview/compare.js';

test.each([
  [[90, 100], [70, 100], 'better'],
  [[70, 100], [90, 100], 'worse'],
  [[9, 10], [7, 10], 'unclear'],
  [[2, 2], [0, 2], 'unclear'],
  [[801, 1000], [800, 1000], 'same'],
  [[50, 50], [50, 50], 'same'],
])('a share of %j done against %j is %s', (now, before, verdict) => {
  expect(compareShares(per(...now), per(...before), 'up')).toBe(verdict);
});

test.each([
  [{ done: 88, stopped: 12 }, { done: 67, stopped: 3, failed: 30 }, 'mixed'],
  [{ done: 97, stopped: 3 }, { done: 67, stopped: 3, failed: 30 }, 'better'],
  [{ done: 70, stopped: 30 }, { done: 97, stopped: 3 }, 'worse'],
  [{}, { done: 97, stopped: 3 }, undefined],
])('a period with %j after one with %j is %s', (now, before, verdict) => {
  expect(comparePeriods({ byStatus: now, byReason: {} }, { byStatus: before, byReason: {} })).toBe(verdict);
});
