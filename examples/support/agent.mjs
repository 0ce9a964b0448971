import { createAgent, handoff, ToolError, tool } from 'haltwise';
import { z } from 'zod';

/**
 * @typedef {{ customer: string }} Context
 * @typedef {{ runId: string, text: string }} Notification
 * @typedef {object} Options
 * @property {import('./shop.mjs').Shop} shop
 * @property {(notification: Notification) => unknown} notify
 * @property {import('haltwise').AgentOptions['model']} [model]
 * @property {import('haltwise').Store} [store]
 */

/** @param {Options} options */
export function supportAgent({ shop, notify, model, store }) {
  return createAgent({
    name: 'support',
    model,
    store,
    instructions:
      "You are a shop's support agent. You act only by calling tools. " +
      'To refund an order, call refund; if no amount is named, get the price from list_orders first. ' +
      'If the customer asks for a person, or for something that your tools cannot do, call ask_staff. ' +
      "Answer in one sentence in the customer's language, from the tools' results.",
    tools: (/** @type {Context} */ { customer }) => toolsOf(shop, customer),
    hooks: { beforeMessage: screenMessage },
    limits: { steps: 8, total: { tokens: 200_000 } },
    onEvent(event, { runId, owner }) {
      if (event.type !== 'input_requested') return;
      const { request } = event;
      if (request.kind === 'approval')
        return notify({ runId, text: `${owner} is waiting for an approval: ${request.impact}` });
      if (request.kind === 'person')
        return notify({ runId, text: `${owner} is waiting for a person: ${request.reason}` });
    },
  });
}

const CARD_NUMBER = /\b\d{4}(?:[ -]?\d){11,15}\b/g;
const LINK = /(?:https?:\/\/|www\.)\S+/gi;

/**
 * The guardrail. No card number is stored, and no link reaches the model.
 * @param {{ text: string }} message
 */
function screenMessage({ text }) {
  // A refused message is stored as it is, so one with a card number is cleaned instead.
  if (text.match(CARD_NUMBER)) return { text: text.replace(CARD_NUMBER, '****').replace(LINK, '****') };
  if (!text.match(LINK)) return undefined;
  return {
    refuse: /\p{Script=Han}/u.test(text)
      ? '为了安全，我们不接收链接。请用文字说明，或添加图片。'
      : 'For safety, we do not accept links. Please describe the problem, or attach a picture.',
  };
}

/**
 * These tools reach one customer's orders and no others, whatever the model asks for.
 * @param {import('./shop.mjs').Shop} shop
 * @param {string} customer
 */
function toolsOf(shop, customer) {
  /** @param {string} id */
  const orderOf = (id) => {
    const order = shop.orders(customer).find((each) => each.id === id.toUpperCase());
    if (order) return order;
    throw new ToolError({ code: 'NOT_FOUND', message: `You have no order ${id}.`, hint: 'Call list_orders.' });
  };

  return {
    list_orders: tool({
      description: "List the customer's orders, with their prices in dollars and what has been refunded.",
      input: z.object({}),
      effect: 'read',
      run: () => shop.orders(customer),
    }),
    ask_staff: tool({
      description: 'Hand this chat over to a person on our staff.',
      input: z.object({ reason: z.string().trim().min(1).describe('What the customer needs, in one sentence.') }),
      effect: 'read',
      run: ({ reason }) => handoff(reason),
    }),
    refund: tool({
      description: 'Pay money back for an order. The amount is in dollars.',
      input: z.object({ order_id: z.string(), amount: z.number().min(0.01) }),
      effect: 'idempotent',
      approval: {
        // Whoever holds the server's token is named "operator". Without this, customers could approve for themselves.
        approvers: (_args, { by }) => by === 'operator',
        impact: ({ order_id, amount }) => {
          const { id, item, price, refunded } = orderOf(order_id);
          return `Refund $${amount} for order ${id} (${item}, $${price}, of which $${refunded} was refunded before).`;
        },
        expires: '3d',
      },
      run: ({ order_id, amount }, { idempotencyKey }) => {
        const order = orderOf(order_id);
        if (shop.refund(order, amount, idempotencyKey)) return { order_id: order.id, refunded: amount };
        throw new ToolError({
          code: 'TOO_MUCH',
          message: `Only $${order.price - order.refunded} of this order can still be refunded. Nothing was paid.`,
        });
      },
    }),
  };
}
