import { expect, test } from 'vitest';
import { call, mount, testAgent } from './support.js';

test("a caller's own Agent, without the members of a FullAgent, shows its approvals and takes their replies", async () => {
  const scene = testAgent([call('pay', { amount: 1 }), 'Paid.']);
  const { file, messages, mayDecide, asTool, ...agent } = scene.agent;
  const { operator } = mount({ ...scene, agent });
  await operator.start('waiting', { id: 'r' });
  const { body } = await operator.get('/v1/runs/r/requests');
  expect(body.requests).toMatchObject([{ state: 'waiting', canDecide: true }]);
  await operator.post('/v1/runs/r/resume', { replies: [{ id: 'a1', approved: true }] });
  await operator.until('r', 'done');
  expect(scene.paid).toHaveLength(1);
});
