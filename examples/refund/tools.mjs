import { ToolError, tool } from 'haltwise';
import { z } from 'zod';

const byOrder = z.object({ order_id: z.string() });

/**
 * Five tools that look, and one that pays.
 * @param {import('./shop.mjs').Shop} shop
 * @param {(by: string | undefined) => boolean} mayRefund Your permission check. Here, any approver will do.
 */
export function refundTools(shop, mayRefund = () => true) {
  /** @param {string} id */
  const order = (id) => shop.order(id) ?? notFound(`order ${id}`, "Use the order id from the user's message.");

  return {
    get_order: tool({
      description: 'Look up an order: its item, amount, status and payment channel.',
      input: byOrder,
      effect: 'read',
      run: ({ order_id }) => order(order_id),
    }),
    get_refunds: tool({
      description:
        "List an order's refund records, with their status and error code. explain_error tells what a code means.",
      input: byOrder,
      effect: 'read',
      run: ({ order_id }) => shop.refunds(order(order_id).id),
    }),
    get_channel: tool({
      description: 'Check the status of a payment channel.',
      input: z.object({ name: z.string() }),
      effect: 'read',
      run: ({ name }) => shop.channel(name) ?? notFound(`channel ${name}`, 'get_order names the channel.'),
    }),
    explain_error: tool({
      description: 'Say what an error code means and what to do about it.',
      input: z.object({ code: z.string() }),
      effect: 'read',
      run: ({ code }) => shop.errorCode(code) ?? notFound(`error code ${code}`, 'get_refunds gives the code.'),
    }),
    get_log: tool({
      description: "Read an order's operation log.",
      input: byOrder,
      effect: 'read',
      run: ({ order_id }) => shop.operations(order(order_id).id),
    }),

    reissue_refund: tool({
      description: 'Send a failed refund again. This moves money.',
      input: byOrder,
      effect: 'idempotent',
      // One order, one re-issue, however often the model proposes it.
      key: ({ order_id }) => `reissue:${order_id}`,
      approval: {
        // What the approver sees. If it has changed by the time they say yes, they are asked again.
        impact: ({ order_id }) => {
          const { id, item, amount, channel } = order(order_id);
          const earlier = shop.refunds(id).map((refund) => `${refund.id} ${refund.status}`);
          return `Pays ${amount} for order ${id} (${item}) through ${channel}. Earlier refunds: ${earlier.join(', ')}.`;
        },
        authorize: (_args, { by }) => mayRefund(by),
        expires: '1d',
      },
      run: ({ order_id }, { idempotencyKey }) => {
        const refund = shop.reissue(order(order_id).id, idempotencyKey);
        if (refund) return refund;
        throw new ToolError({
          code: 'MAY_BE_PAID',
          message: `An earlier refund of order ${order_id} was paid, or may have been. Nothing was sent.`,
          hint: 'A person must check with the payment channel.',
        });
      },
    }),
  };
}

/** @type {(what: string, hint: string) => never} */
const notFound = (what, hint) => {
  throw new ToolError({ code: 'NOT_FOUND', message: `There is no ${what}.`, hint });
};
