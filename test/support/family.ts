import { createAgent, suspend, tool } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { calling } from './runs.js';

/** A desk that hands a refund to a sub-agent, whose tool needs approval and then starts a job. Both have the default name. */
export function deskWithChild(store = undefined, deadline = '1h') {
  const started = [];
  const refund = tool({
    description: 'Refund an order.',
    input: { type: 'object' },
    effect: 'write',
    run: (_args, { job }) => suspend({ transfer: `T${started.push(job)}` }, { deadline }),
  });
  const firstThen = (first) => scriptedModel((step) => (step === 1 ? first : 'I refunded order A1.'));
  const billing = createAgent({ model: firstThen(calling('refund', { order: 'A1' })), tools: { refund } });
  const agent = createAgent({
    model: firstThen(calling('billing', { task: 'Refund order A1' })),
    tools: { billing: billing.asTool({ description: 'Handles billing.' }) },
    store,
  });
  return { agent, started };
}
