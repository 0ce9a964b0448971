// What the manual's examples need in order to run: a model's replies, and the values that they only `declare`.

import { writeFileSync } from 'node:fs';
import { createAgent, tool } from 'haltwise';
import { recordModel } from 'haltwise/testing';
import { z } from 'zod';
import { png } from '../support/files.js';

const calling = (tool, args) => ({ calls: [{ tool, args }] });
const lookUp = calling('get_order', { id: 'A001' });
const ORDER = { status: 'refund_failed', error: 'CARD_EXPIRED' };
const CAUSE = 'The refund failed because the card has expired.';

/** The model's replies in a run that its example leaves waiting, by the user's message. */
export const LEFT_WAITING = {
  'Refund $129 for A001.': [calling('refund', { id: 'A001', amount: 129 })],
  'I want my money back for A001.': [
    calling('search_tools', { query: 'money back' }),
    calling('call_tool', { name: 'refund', arguments: { id: 'A001', amount: 129 } }),
  ],
  'Give me my money back for A001.': [calling('createRefund', { id: 'A001' })],
};

/** The model's replies, by the user's message. A run with one of these messages must end `done`. */
export const REPLIES = {
  'Why did the refund for order A001 fail?': [
    calling('get_order', { order_id: 'A001' }),
    `${CAUSE} Next, you should ask the customer for a new card.`,
  ],
  'Why did the refund of A001 fail?': [lookUp, CAUSE],
  'Why did my refund fail?': [lookUp, CAUSE],
  'My refund has not come. Why?': ['Which order is it? Please give me its id.', lookUp, CAUSE],
  'And the other order?': [calling('get_order', { id: 'A002' }), 'Its refund failed for the same reason.'],
  'I was charged twice.': [calling('escalate', { reason: 'A double charge.' })],
  'When will it arrive?': ['It will arrive within three days.'],
  '"Write my history essay."': ['{"topic":"other"}'],
  'Deploy the web app.': [calling('deploy', { app: 'web' }), 'The web app is live.'],
  'Please refund my order A001.': [calling('billing', { task: 'Refund order A001.' }), 'Order A001 is refunded.'],
  'Refund order A001.': [calling('refund', { id: 'A001', amount: 129 }), 'Order A001 is refunded.'],
  'Please remember that I prefer email.': [
    calling('remember', { topic: 'contact', fact: 'Prefers email.' }),
    'I have saved that.',
  ],
  'Sort out the refund of A001.': [lookUp, `${CAUSE} The money is on its way by bank transfer.`],
  'The refund failed with CARD_EXPIRED. Classify it.': ['{"cause":"The card has expired.","retry":false}'],
  'Why did the refund of A007 fail?': [
    calling('get_order', { id: 'A007' }),
    calling('finish', {
      answer: 'The payment channel hit a timeout.',
      output: { cause: 'channel_timeout' },
      done: [{ id: 'g1', evidence: ['c1'] }],
    }),
  ],
};

const lookUps = () => ({
  get_order: tool({
    description: 'Look up an order.',
    input: z.object({ id: z.string() }),
    effect: 'read',
    run: ({ id }) => (id === 'A007' ? { ...ORDER, error: 'CHANNEL_TIMEOUT' } : ORDER),
  }),
});
const agent = () => createAgent({ tools: lookUps() });
const nothing = async () => {};
const refund = () =>
  tool({
    description: 'Refund an order.',
    input: z.object({ id: z.string(), amount: z.number() }),
    effect: 'write',
    approval: { impact: ({ id, amount }) => `Refund $${amount} for ${id}` },
    run: () => 'Refunded.',
  });

const SHOP_API = `openapi: 3.1.0
info: { title: Shop, version: '1' }
paths:
  /orders/search:
    post: { operationId: searchOrders, tags: [orders] }
  /orders/{id}/refunds:
    post:
      operationId: createRefund
      parameters: [{ name: id, in: path, required: true, schema: { type: string } }]
`;

/** By declared name. `given` holds the values that the example has declared before this one. */
export const STAND_INS = {
  agent,
  investigator: agent,
  lookUps,
  runId: async (given) => (await given.agent.run('Why did the refund of A001 fail?')).runId,
  user: () => ({ id: 'customer-42' }),
  shop: () => ({ order: () => ORDER }),
  shopTools: () => ({ ...lookUps(), refund: refund() }),
  sendOnce() {
    const sent = new Set();
    return async (key, text) => {
      if (!sent.has(key)) console.log(text);
      sent.add(key);
    };
  },
  payments() {
    let payouts = 0;
    return {
      describe: async (id, amount) => `Pays $${amount} for ${id}`,
      mayRefund: async () => true,
      isRefunded: async () => true,
      async refund() {
        if (++payouts > 1) console.log('The refund was paid twice.');
        return { refund: 'R8', state: 'paid' };
      },
    };
  },
  escalate: () => async (account) => console.log(account),
  tokenFor: () => async () => 'token',
  readOnly: () => ({ query: async () => ({ rows: [{ id: 'A001' }], rowCount: 1 }) }),
  readWrite: () => ({ query: async (text) => console.log(`Ran without approval: ${text}`) }),
  refunds: () => ({ find: async () => ORDER }),
  view: () => ({ think() {}, showAnswer() {} }),
  screenshot: () => png(),
  verify: () => nothing,
  askGateway: () => async () => ({ busy: false, text: CAUSE, calls: [] }),

  // Another program's loop, which repeats one call.
  nextCalls: () => async () => [{ id: 'call_1', tool: 'get_order', args: { id: 'A001' } }],
  runTool: () => async () => JSON.stringify(ORDER),
  sendResult: () => nothing,

  // The AI SDK's own model and tools.
  tools: () => ({}),
  async model() {
    const { MockLanguageModelV4 } = await import('ai/test');
    const usage = { inputTokens: { total: 20 }, outputTokens: { total: 10 } };
    const content = [{ type: 'text', text: 'I have refunded order A1.' }];
    return new MockLanguageModelV4({
      doGenerate: async () => ({ content, finishReason: { unified: 'stop' }, usage, warnings: [] }),
    });
  },
};

/** Makes the files that an example reads, in the current folder. */
export async function makeFiles(code) {
  if (code.includes('shop.yaml')) writeFileSync('shop.yaml', SHOP_API);
  if (!code.includes('replayModel(')) return;
  const model = await recordModel('scripted', 'test/recordings/refund.jsonl');
  await agent().with({ model }).run('Why did my refund fail?');
}
