import { expect, test } from 'vitest';
import { compareAmounts, compareShares, per } from '../../src/dashboard/overview/compare.js';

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
  [[80, 100], [100, 100], 'better'],
  [[120, 100], [100, 100], 'worse'],
  [[105, 100], [100, 100], 'same'],
  [[1, 10], [100, 100], 'unclear'],
])('a cost and its turns of %j against %j is %s', (now, before, verdict) => {
  expect(compareAmounts(per(...now), per(...before), 'down')).toBe(verdict);
});
