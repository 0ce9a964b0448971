import { createAgent, type Store, tool } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';

const call = (name: string, args: object) => ({ calls: [{ tool: name, args }] });

/** The scripted agent that wrote the runs in fixtures/format-1. */
export function fixtureAgent(store: Store, onRefund: () => unknown) {
  const input = { type: 'object' };
  const model = scriptedModel(
    [
      ...['order', 'payment', 'parcel'].map((topic) => call('read_notes', { topic })),
      call('ask_user', { question: '退到哪张卡?' }),
      call('refund', { order: 'A1' }),
      '已退款。',
      '不客气。',
    ],
    { contextWindow: 1800, summary: 'The notes say that order A1 was lost.' },
  );
  const tools = {
    read_notes: tool<{ topic: string }>({
      description: 'Read the notes on a topic.',
      input,
      effect: 'read',
      run: ({ topic }) => Array.from({ length: 30 }, (_, day) => `Day ${day}: the ${topic} was checked.`).join('\n'),
    }),
    refund: tool({
      description: 'Refund an order.',
      input,
      effect: 'write',
      approval: { impact: () => ({ amount: 120 }) },
      async run() {
        await onRefund();
        return 'Refunded 120.';
      },
    }),
  };
  return createAgent({ name: 'refunds', model, tools, store, guards: false });
}
