import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { repetitionDetector } from '../../src/reply/repetition.js';

/** How many characters pass before the detector fires. */
function firesAt(text, size = 5) {
  const isChanting = repetitionDetector();
  for (let at = 0; at < text.length; at += size) if (isChanting(text.slice(at, at + size))) return at;
  return undefined;
}

const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join('\n');
const paragraph = lines(12, (n) => `Wait, I should check the order again, and then look at point ${n} once more.`);

test.each([
  ['a sentence', 'I will check the order again. ', 2_000],
  ['a Chinese sentence', '我需要再检查一下订单的状态。', 1_000],
  ['a paragraph of like sentences', `${paragraph}\n\n`, 9_000],
  ['one word', 'the ', 13_000],
  ['blank lines', '\n', 13_000],
  ['a call', '<tool_call>{"name":"a"}</tool_call>\n', 13_000],
])('%s repeated without end is repeating', (_, passage, within) => {
  const text = `Here is what I found so far. ${passage.repeat(40_000 / passage.length)}`;
  expect(firesAt(text)).toBeLessThan(within);
  expect(firesAt(text, 1)).toBeLessThan(within);
});

test.each([
  ['a long table', lines(2000, (n) => `| ${n} | refund pending review | 0.00 | n/a |`)],
  ['a table of equal rows', lines(150, () => '| not yet known | not yet known |')],
  ['ruled lines', lines(100, () => '-'.repeat(100))],
  ['a matrix of zeros', JSON.stringify(Array(50).fill(Array(50).fill(0)))],
  ['a log', lines(2000, (n) => `Request ${n} failed because the channel timed out`)],
  ['a Chinese list', lines(1000, (n) => `${n}. 该订单已经退款，无需处理。`)],
  ['a refrain', 'We will get there in the end.\n'.repeat(12)],
  ['a lock file', readFileSync(new URL('../../package-lock.json', import.meta.url), 'utf8')],
])('%s is not repeating', (_, text) => {
  expect(firesAt(text)).toBeUndefined();
});
