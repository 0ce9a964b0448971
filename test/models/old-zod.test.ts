import { expect, test } from 'vitest';
import { z } from 'zod';
import { setUp, spy } from '../support/runs.js';

test('the descriptions of a Zod that has its own registry reach the model', async () => {
  const amount = Object.defineProperty(z.number(), 'meta', { value: () => ({ description: 'In cents' }) });
  const input = z.object({ amount });
  Object.defineProperty(input, '~standard', { value: { ...input['~standard'], jsonSchema: undefined } });
  const { agent, model } = setUp(['Hello.'], { tools: { refund: spy('write', () => 'ok', { input }) } });
  await agent.run('Hello');
  expect(model.requests[0].tools[0].schema.properties.amount).toEqual({ type: 'number', description: 'In cents' });
});
