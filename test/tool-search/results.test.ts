import { expect, test } from 'vitest';
import { estimateTokens } from '../../src/core/base/tokens.js';
import { prose, setUp, spy, told } from '../support/runs.js';
import { search, shop } from './support.js';

const read = (description, more) => spy('read', () => 'x', { description, ...more });

async function show(tools, ...queries) {
  const { agent, model, events } = setUp([...queries.map(search), 'Done.'], { tools, toolSearch: true });
  const results = await events(await agent.run('Go.'), 'call_finished');
  return results.map(({ found, gain }, step) => ({ ...found, gain, text: told(model, step + 2) }));
}

test.each([
  ['refunding orders', 'refund_order'],
  ['给订单退款', 'refund_order'],
  ['天气', 'get_forecast'],
  ['city weather', 'get_forecast'],
  ['erase a folder', 'deleteDirectory'],
  ['jira', 'add_item'],
  ['CAFE', 'rate_place'],
  ['盆栽', 'care'],
  ['予約', 'yoyaku'],
  ['filler17', 'filler17'],
  ['call get_order to refund an order and pay the money back', 'get_order'],
])('%s finds %s first', async (query, name) => {
  const tools = {
    ...shop(),
    deleteDirectory: read(''),
    add_item: read('Adds an item.', { keywords: ['Jira'] }),
    rate_place: read('Rates a café.'),
    care: read('给出盆栽的养护方法'),
    yoyaku: read('レストランを予約します'),
  };
  const [{ tools: whole }] = await show(tools, query);
  expect(whole[0].name).toBe(name);
});

test('ten are shown at most, the best whole, and a name gives the whole of another', async () => {
  const input = { type: 'object', properties: { cents: { type: 'integer', description: 'In cents.' } } };
  const tools = Object.fromEntries(
    Array.from({ length: 15 }, (_, n) => [
      `pay_${n + 10}`,
      spy(n % 2 ? 'read' : 'write', () => 1, { description: `Pays. ${prose(n, 80)}`, input }),
    ]),
  );
  const [first, second, third] = await show(tools, 'pay', 'pay_19', 'pay_19');
  expect([first.tools.length, first.listed.length]).toEqual([2, 8]);
  expect(first.text).toContain('\npay_18(…): Pays.\npay_19(cents?): Pays.');
  expect(second).toMatchObject({ gain: 1, tools: [{ name: 'pay_19' }], listed: [] });
  expect(second.text).toContain(prose(9, 80));
  expect(third).toMatchObject({ gain: 0, tools: [] });
});

test('a definition keeps all that its schema says', async () => {
  const line = { type: 'object', properties: { sku: { type: 'string', pattern: '^A' } }, required: ['sku'] };
  const properties = {
    title: { type: ['string', 'null'], title: 'Title', description: 'Shown\n  on top.' },
    speed: { type: 'string', enum: ['slow', 'fast'], default: 'slow' },
    lines: { type: 'array', items: line, minItems: 1 },
    when: { anyOf: [{ type: 'integer' }, { $ref: '#/$defs/day' }] },
  };
  const input = { type: 'object', properties, required: ['lines'], $defs: { day: { type: 'string' } } };
  const [{ text }] = await show({ ship: read('Ships.', { input }) }, 'ship');
  expect(text).toBe(`ship({
 title?: string|null /* Shown on top. */
 speed?: "slow"|"fast" {"default":"slow"}
 lines: Array<{
  sku: string {"pattern":"^A"}
 }> {"minItems":1}
 when?: integer | any {"$ref":"#/$defs/day"}
} {"$defs":{"day":{"type":"string"}}})
Ships.

To run one, call call_tool with its name and arguments.`);
});

test('a huge definition is cut to the room of one result, and keeps its arguments', async () => {
  const fields = Object.fromEntries(
    Array.from({ length: 900 }, (_, n) => [`f${n}`, { type: 'string', description: prose(n) }]),
  );
  const input = {
    type: 'object',
    properties: { id: { type: 'string' }, body: { type: 'object', properties: fields } },
  };
  const [{ text }] = await show({ huge: read(prose(1, 9000), { input }) }, 'huge');
  expect(estimateTokens(text)).toBeLessThan(6600);
  expect(text).toMatch(/id\?: string[\s\S]*body\?[\s\S]*characters left out/);
});
