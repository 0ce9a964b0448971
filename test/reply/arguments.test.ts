import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { readArguments } from '../../src/reply/arguments.js';
import { parseExactly } from '../../src/reply/long-integers.js';

test.each([
  ['{"id":"A1"}', { id: 'A1' }],
  [JSON.stringify('{"id":"A1"}'), { id: 'A1' }],
  ['```json\n{"id":"A1"}\n```', { id: 'A1' }],
  ['{"code":"```js\\nx\\n```"}', { code: '```js\nx\n```' }],
  ["{id: 'A1', tags: ['a', 'b',], ok: True, note: None,}", { id: 'A1', tags: ['a', 'b'], ok: true, note: null }],
  ['{"text": "one\ntwo" // a comment\n "n": 2}', { text: 'one\ntwo', n: 2 }],
  ['{“订单”: “甲”}', { 订单: '甲' }],
  ['{"id":"A1"}}', { id: 'A1' }],
  ['{"code": "if (a) {", "more": "f(x",}', { code: 'if (a) {', more: 'f(x' }],
  [String.raw`{'say': 'it\'s "{"', 'url': 'http://a/#1'}`, { say: `it's "{"`, url: 'http://a/#1' }],
  ['', {}],
  [' \n', {}],
  ['null', {}],
  [undefined, {}],
])('%j is read', async (raw, args) => {
  expect(await readArguments(raw)).toEqual({ args });
});

test.each([
  ['{"id":"A1","amount":12', /"amount"/],
  ['{"path":"/var/lo', /"path"/],
  ['{"amount": }', /"amount"/],
  ['{"ids":[1,2,...]}', /"ids"/],
  ['{"amount": 1,000}', /"amount"/],
  ['{"amount": 2 + 3}', /"amount"/],
  [String.raw`{"pattern":"\d+"}`, /"pattern"/],
  ['{"say":"he said "no" twice"}', /"say"/],
  ['{"id":"A1"}{"id":"B2"}', /follows/],
  ['[1]', /a list/],
  ['A1', /not a JSON object/],
  [7, /bare value/],
])('%j would take a guess, so it is a problem', async (raw, problem) => {
  expect(await readArguments(raw)).toEqual({ problem: expect.stringMatching(problem) });
});

test('the result is a copy, and a cycle is a problem', async () => {
  const raw = { list: [1] };
  expect((await readArguments(raw)).args.list).not.toBe(raw.list);
  raw.list.push(raw);
  expect(await readArguments(raw)).toHaveProperty('problem');
});

const objects = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 3 }), { minKeys: 1 }).map((o) => JSON.stringify(o));

test('arguments cut at any point are never completed', async () => {
  const property = fc.asyncProperty(objects, fc.nat(), async (text, at) => {
    expect(await readArguments(text.slice(0, 1 + (at % (text.length - 1))))).toHaveProperty('problem');
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('a repair never changes a value', async () => {
  const property = fc.asyncProperty(objects, async (text) => {
    expect(await readArguments(`${text.slice(0, -1)},}`)).toEqual({ args: parseExactly(text) });
  });
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});
