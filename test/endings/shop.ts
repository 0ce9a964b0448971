import { pending, ToolError } from 'haltwise';
import { setUp, spy } from '../support/runs.js';

const ORDERS = {
  A1: { item: 'grinder', total: 129, refunded: false },
  A2: { item: 'lamp', total: 45, refunded: false },
  A3: { item: 'kettle', total: 60, refunded: true },
};

const fail = (code, message) => {
  throw new ToolError({ code, message });
};

/** What the refund tool does, by the order's id. */
const REFUNDS = {
  A1: () => ({ refund: 'R7', status: 'paid' }),
  A2: () => fail('CARD_EXPIRED', 'The card has expired.'),
  A4: () => Promise.reject(new Error('socket hang up')),
  A5: () => pending({ refund: 'R9', status: 'processing' }),
  A6: () => ({ ok: false, error: 'channel_closed' }),
  A7: () => ({ success: false }),
};

/** A scripted agent of a small shop. When the script runs out, the model repeats its last reply. */
export function shop(script, { approval = false, ...options } = {}) {
  const tools = {
    get_order: spy('read', ({ id }) => ORDERS[id] ?? fail('NOT_FOUND', `There is no order ${id}.`)),
    list_disputes: spy('read', () => []),
    get_weather: spy('read', ({ city }) => `${city}: ${city.length * 3} degrees`),
    count_parcels: spy('read', () => 42),
    refund: spy('write', ({ id }) => (REFUNDS[id] ?? (() => fail('NOT_FOUND', 'No such order.')))(), { approval }),
    send_email: spy('write', () => 'sent', { approval: false }),
  };
  return { tools, ...setUp((step) => script[step - 1] ?? script.at(-1), { tools, ...options }) };
}

export const codes = ({ doubts }) => doubts.map(({ code, weak }) => (weak ? `${code} (weak)` : code));
export const states = ({ changes }) => changes.map(({ state }) => state);
