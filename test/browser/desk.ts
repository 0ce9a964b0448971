// A support desk. The task "Refund A1" asks to pay that order, and "Refund A1 and A2" asks for both at once.
import { createAgent, tool } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { z } from 'zod';

export function deskAgent(approval = {}) {
  const paid = [];
  const model = scriptedModel((step, { messages }) => {
    const orders = messages[0].content[0].text.match(/A\d+/g) ?? [];
    const calls = orders.map((order) => ({ tool: 'refund', args: { order, amount: 129 } }));
    return step === 1 && calls.length > 0 ? { calls } : 'That is all.';
  });
  const refund = tool({
    description: 'Refund an order.',
    input: z.object({ order: z.string(), amount: z.number().positive() }),
    effect: 'write',
    approval: { impact: ({ order, amount }) => `Pays $${amount} for order ${order}.`, ...approval },
    run: (args) => `Payment ${paid.push(args)} was sent.`,
  });
  const agent = createAgent({ name: 'desk', model, tools: { refund } });
  const ask = (id, options = {}) => agent.run(`Refund ${id}`, { id, ...options });
  return { agent, paid, ask };
}

/** A token is its holder's name. Staff have names that end in "@shop". */
export const byToken = (_request, token) =>
  token && (token.endsWith('@shop') ? { operator: true as const, by: token } : { owner: token });
