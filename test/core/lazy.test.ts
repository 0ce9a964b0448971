import { expect, test, vi } from 'vitest';
import { isSameJson } from '../../src/core/base/json.js';
import { lazyField } from '../../src/core/base/lazy.js';

test('a lazy field is made only when it is read, and behaves as any other field', () => {
  const get = vi.fn(() => 7);
  const object = lazyField('late')({ early: 1 }, get);
  expect([Object.keys(object), get.mock.calls.length]).toEqual([['early', 'late'], 0]);
  expect({ ...object }).toStrictEqual({ early: 1, late: 7 });
  expect([new Proxy(object, {}).late, Object.create(object).late]).toEqual([7, 7]);
  object.late = 8;
  expect(object.late).toBe(8);
});

test.each([
  [{ a: 1, b: [null, { c: 'x' }] }, { b: [null, { c: 'x' }], a: 1 }, true],
  [{ a: 1 }, { a: 1, b: undefined }, false],
  [{ a: [1, 2] }, { a: [2, 1] }, false],
  [{ a: [] }, { a: {} }, false],
  [{ a: null }, { a: {} }, false],
  [{ a: '1' }, { a: 1 }, false],
])('%j is the same JSON as %j: %s', (one, other, same) => {
  expect(isSameJson(one, other)).toBe(same);
});
