// npx haltwise run "Why did the refund for order A001 fail?" --agent examples/refund/agent.mjs
import { createAgent } from 'haltwise';
import { openShop } from './shop.mjs';
import { refundTools } from './tools.mjs';

// In a file, so that a refund can be approved later, from another process. Delete it to start afresh.
const shop = openShop(process.env.SHOP_DB ?? '.haltwise/shop.db');

export default createAgent({
  name: 'refunds',
  instructions:
    'You investigate failed refunds for a shop. Never guess what an error code means. ' +
    'First call get_refunds. Then call explain_error with the error code. ' +
    'Only then answer, in two sentences: the cause, and what to do next. ' +
    'UNSPECIFIED is not a cause: for that code, say only that you could not find the cause and that a person must check. ' +
    'Re-issue a refund only if you are asked to.',
  tools: refundTools(shop),
  limits: { steps: 10, toolCalls: 8 },
});
