import { scriptedModel } from 'haltwise/testing';
import { expect, test } from 'vitest';
import example from '../../examples/deploy/agent.mjs';

const call = (tool, args) => ({ calls: [{ tool, args }] });

test('the log shows that DATABASE_URL is missing, and the run waits for the answer', async () => {
  const question = 'Which database should DATABASE_URL name?';
  const done = [
    { id: 'g1', evidence: ['DATABASE_URL is not set'] },
    { id: 'g2', evidence: ['the production one'] },
  ];
  const model = scriptedModel([
    { calls: ['list_deploys', 'read_log', 'get_settings'].map((tool) => ({ tool, args: { service: 'orders-api' } })) },
    call('ask_user', { question }),
    call('finish', { answer: 'Set DATABASE_URL to orders-production and deploy again.', done }),
  ]);
  const agent = example.with({ model });

  const waiting = await agent.run('Why did the last deploy of orders-api fail?', {
    goals: ['Find the cause', 'Give the fix'],
  });
  expect(waiting).toMatchObject({
    status: 'waiting',
    pending: [{ kind: 'question', question }],
    progress: { failures: 0 },
  });

  const outcome = await agent.resume(waiting.runId, {
    replies: [{ id: waiting.pending[0].id, answer: 'Use the production one.' }],
  });
  expect(outcome.status).toBe('done');
  expect(outcome.goals.map(({ evidence }) => evidence[0].tool)).toEqual(['read_log', 'ask_user']);
});
