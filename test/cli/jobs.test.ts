import { expect, test } from 'vitest';
import { call, printed, project } from './support.js';

const AGENT = `
  import { createAgent, suspend, tool } from 'haltwise';
  import { scriptedModel } from 'haltwise/testing';
  const refund = tool({ description: 'Refund.', input: { type: 'object' }, effect: 'write', run: () => suspend({ transfer: 'T1' }) });
  const billing = createAgent({ model: scriptedModel(${JSON.stringify([call('refund', { id: 'A1' }), 'Refunded.'])}), tools: { refund } });
  export default createAgent({
    model: scriptedModel(${JSON.stringify([call('billing', { task: 'Refund A1' }), 'Refunded.'])}),
    tools: { billing: billing.asTool({ description: 'Handles billing.' }) },
  });`;

test("the printed commands approve a child's call and end its job, and show links the two runs", async () => {
  const app = project({ 'agent.mjs': AGENT });
  const asked = await app.run(['run', 'Refund A1', '--agent', 'agent.mjs', '--id', 'r1']);
  const parked = await app.paste(printed(asked.out, 'To approve'));
  expect(parked).toMatchObject({
    code: 4,
    out: expect.stringMatching(/Job c1\.j1\S* of refund is under way.*\n│ {"transfer":"T1"}/),
  });
  expect((await app.paste(printed(parked.out, "To give the job's result"))).code).toBe(0);

  const [, child] = /Sub-agent's run: (\S+)/.exec((await app.run(['show', 'r1'])).out);
  expect((await app.run(['show', child])).out).toMatch(/sub-agent of r1[\s\S]*THE RESULT/);
});
