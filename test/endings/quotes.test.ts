import fc from 'fast-check';
import { expect, test } from 'vitest';
import { holds, LONGEST_QUOTE, locateQuote, normalise } from '../../src/features/endings/quotes.js';

function marked(text: string, quote: string): string | undefined {
  const span = locateQuote(text, quote);
  return span && `${text.slice(0, span[0])}«${text.slice(...span)}»${text.slice(span[1])}`;
}

test.each([
  ['{"id":1290,"amount":129}', '129', '{"id":1290,"amount":«129»}'],
  ['{"id":1290}', '129', undefined],
  ['{"id":"5129"}', '129', undefined],
  ['A129 cost 129.50, less 1,129, and 129 was paid', '129', 'A129 cost 129.50, less 1,129, and «129» was paid'],
  ['unpaid, then PAID', 'paid', 'unpaid, then «PAID»'],
  ['12 9 and 129', '129', '12 9 and «129»'],
  ['1290\\n129', '129', '1290\\n«129»'],
  ['订单１２９０，退款１２９元', '129', '订单１２９０，退款«１２９»元'],
  ['{"a":"\\u9000\\u6b3e\\u5931\\u8d25"}', '…退款…', '{"a":"«\\u9000\\u6b3e»\\u5931\\u8d25"}'],
  ['{\n  "status": "paid"\n}', '\\"status\\":\\"paid\\"', '{\n  "«status": "paid»"\n}'],
  ['"C:\\\\new\\\\tool"', 'new', '"C:«\\\\new»\\\\tool"'],
  ['😀 cafe\u0301 😀', 'café 😀', '😀 «cafe\u0301 😀»'],
  ['anything', '""', undefined],
])('in %j, the quote %j is marked as %j', (text, quote, expected) => {
  expect(marked(text, quote)).toBe(expected);
});

test('a quote that the runtime cut in the middle of a number is still found', () => {
  const text = `${'x'.repeat(LONGEST_QUOTE - 2)}123456`;
  expect(locateQuote(text, text.slice(0, LONGEST_QUOTE))).toEqual([0, LONGEST_QUOTE]);
});

test('a quote has a position exactly when it would be accepted as evidence', () => {
  const piece = fc.constantFrom('1', '2', '９', ' ', '"', 'a', 'B', 'n', ',', '\\n', '\\\\', '\\u9000', '退', '\n');
  const text = (most: number) => fc.array(piece, { maxLength: most }).map((pieces) => pieces.join(''));
  fc.assert(
    fc.property(text(12), text(3), (source, quote) => {
      fc.pre(normalise(quote).every(Boolean));
      expect(locateQuote(source, quote) !== undefined).toBe(holds(normalise(source), normalise(quote)));
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test.each([
  ['total: 1,129', '129', false],
  ['total: 129.5', '129', false],
  ['total: 0.129', '129', false],
  ['total: 129,000', 'total: 129', false],
  ['balance: -129', '129', false],
  ['total: 129.00', 'total: 129', true],
  ['It costs 129. Then 5 more.', '129', true],
  ['[7,129]', '[7,129]', true],
  ['order A-129', '129', true],
])('in "%s", the quote "%s" is the right value: %s', (text, quote, expected) => {
  expect(holds(normalise(text), normalise(quote))).toBe(expected);
});
