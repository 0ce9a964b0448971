import { createAgent, tool } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { z } from 'zod';
import { attemptCase } from '../../src/eval/attempt.js';
import { preflight } from '../../src/eval/preflight.js';
import { readCases } from '../../src/eval/read-cases.js';

export const call = (name, args = {}) => ({ calls: [{ tool: name, args }] });
export const GET = call('get_order', { id: 'A1' });
export const refund = (amount) => call('refund', { id: 'A1', amount });

/** A shop whose tools and hooks all write to `touched`. */
export function shop(script, options = {}) {
  const touched: string[] = [];
  const touch = (what, value) => () => {
    touched.push(what);
    return value;
  };
  const model = scriptedModel(script, { price: { input: 1, output: 2 } });
  const tools = {
    get_order: tool({
      description: 'Reads an order.',
      input: z.object({ id: z.string().toUpperCase(), page: z.number().default(1) }),
      effect: 'read',
      run: touch('get_order', { total: 129 }),
    }),
    refund: tool({
      description: 'Refunds an amount.',
      input: z.object({ id: z.string(), amount: z.number() }),
      effect: 'write',
      approval: {
        when: ({ amount }) => touch('when', amount > 10)(),
        impact: touch('impact', 'Pays.'),
        approvers: (_args, { by }) => touch('approvers', by !== 'intern')(),
        authorize: ({ amount }) => touch('authorize', amount < 1000)(),
      },
      run: touch('refund', 'sent'),
    }),
  };
  return { agent: createAgent({ model, tools, ...options }), model, tools, touched };
}

/** One run of a case that is given as users write it. */
export async function attempt(agent, written, signal = new AbortController().signal, judge = undefined) {
  const cases = readCases(JSON.stringify(written), 'cases.json');
  await preflight(agent, cases);
  return await attemptCase(agent, cases[0], signal, judge);
}
