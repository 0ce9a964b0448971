import { calling, prose, spy } from '../support/runs.js';

const ID = {
  type: 'object',
  properties: { id: { type: 'string', description: 'The order number.' } },
  required: ['id'],
};

/** Tools that share no word with each other or with a search. */
export function filler(count, words = 12) {
  return Object.fromEntries(
    Array.from({ length: count }, (_, n) => [
      `filler${n}`,
      spy('read', () => 'x', { description: prose(n, words), input: { type: 'object', properties: {} } }),
    ]),
  );
}

export function shop() {
  return {
    ...filler(200),
    get_order: spy('read', ({ id }) => `${id} was shipped.`, { description: 'Look up an order.', input: ID }),
    refund_order: spy('write', () => 'Refunded.', { description: 'Pay the money for an order back.', input: ID }),
    get_forecast: spy('read', () => 'Rain.', { description: '查询城市的天气预报。' }),
  };
}

export const search = (query) => calling('search_tools', { query });
export const through = (name, args = {}) => calling('call_tool', { name, arguments: args });
export const offered = (request) => request.tools.map(({ name }) => name);
