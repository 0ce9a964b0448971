import { expect, test } from 'vitest';
import { compareShares, per } from '../../src/dashboard/overview/compare.js';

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
