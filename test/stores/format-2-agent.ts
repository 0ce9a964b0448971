import { createAgent, type Store, suspend, tool } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';

const call = (name: string, args: object) => ({ calls: [{ tool: name, args }] });

export const RECEIPT = Buffer.from('%PDF-1.4\nA receipt for order A1.\n%%EOF\n');

/** The scripted agent that wrote the runs in fixtures/format-2. */
export function deskAgent(store: Store, onWrite: (tool: string) => unknown) {
  const write = (name: string, approval: boolean, result: () => unknown) =>
    tool({
      description: `${name} an order.`,
      input: { type: 'object' },
      effect: 'write',
      approval,
      async run() {
        await onWrite(name);
        return result();
      },
    });
  const billing = createAgent({
    name: 'billing',
    model: scriptedModel([call('refund', { order: 'A1', amount: 120 }), 'I refunded order A1.']),
    tools: { refund: write('refund', true, () => 'Refunded.') },
  });
  return createAgent({
    name: 'desk',
    store,
    model: scriptedModel([
      call('collect', { order: 'A1' }),
      call('billing', { task: 'Refund order A1.' }),
      '已取件并退款。',
      '不客气。',
      'Goodbye.',
    ]),
    tools: {
      // The deadline is far off, so that the stored job goes on waiting.
      collect: write('collect', false, () => suspend({ courier: 'C7' }, { deadline: '36500d' })),
      billing: billing.asTool({ description: 'Handles refunds.' }),
    },
    hooks: { beforeCall: () => undefined },
    limits: { total: { tokens: 100_000 } },
  });
}
