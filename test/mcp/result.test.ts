import { expect, test } from 'vitest';
import { resultText } from '../../src/mcp/result.js';
import { connect, unruly } from '../support/mcp/servers.js';

const text = (words) => ({ type: 'text', text: words });
const IMAGE = { type: 'image', mimeType: 'image/png', data: 'QUJD' };
const SHOWN = '[image/png of 3 bytes, not shown]';

test.each([
  ['an image', [IMAGE], { count: 3 }, `${SHOWN}\n{"count":3}`],
  ['a link', [{ type: 'resource_link', name: 'a', uri: 'x://a' }], { rows: [] }, '[Link: a x://a]\n{"rows":[]}'],
  ['other JSON', [text('{"page":1}')], { count: 3 }, '{"page":1}\n{"count":3}'],
  ['a longer number', [text('Order 135.')], { count: 3 }, 'Order 135.\n{"count":3}'],
  ['its own image', [IMAGE], { png: 'QUJD', count: 3 }, `${SHOWN}\n{"png":"[not shown]","count":3}`],
])('structured content is kept beside %s', (_, content, structuredContent, expected) => {
  expect(resultText({ content, structuredContent })).toBe(expected);
});

test.each([
  [[text('{"city": "\\u676d\\u5dde", "count": 3.0}')], { city: '杭州', count: 3 }],
  [[text('3 orders for Ada.')], { name: 'Ada', count: 3 }],
  [[IMAGE], { content: [IMAGE] }],
])('structured content that only repeats %j is left out', (content, structuredContent) => {
  expect(resultText({ content, structuredContent })).toBe(resultText({ content }));
});

test('a call that reports progress may outlast its time-out', async () => {
  const { call } = await connect({ s: { ...unruly(['slow']), timeout: '1s' } });
  expect(await call('slow')).toBe('Finished.');
});

test('the instructions of the servers in use are passed on', async () => {
  const { instructions } = await connect({
    shop: unruly(['find'], { instructions: 'Amounts are in cents.' }),
    unused: { ...unruly(['wipe'], { instructions: 'Wipe first.' }), tools: { wipe: false } },
    silent: unruly(['ping']),
  });
  expect(instructions).toBe('The MCP server shop says this about its tools:\nAmounts are in cents.');
});
