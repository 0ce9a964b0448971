import { expect, test } from 'vitest';
import { calling, done, finish, setUp, spy } from '../support/runs.js';

test('a listener that edits its events changes neither the outcome, nor the log, nor what other listeners hear', async () => {
  const { agent, events } = setUp([calling('look'), finish('Expired.', { done: [done('g1', 'has expired')] })], {
    tools: { look: spy('read', () => 'the card has expired') },
  });
  const trimmed = [];
  const onEvent = (event) => {
    if (event.type === 'model_replied') for (const call of event.calls) call.args.seen = true;
    if (event.type !== 'call_finished' || event.tool !== 'look') return;
    event.content = event.content.slice(0, 3);
    trimmed.push(event.content);
  };
  const stream = agent.stream('Why?', { goals: ['Find the cause'], onEvent });
  const streamed = [];
  for await (const item of stream) if ('seq' in item) streamed.push(item);
  const outcome = await stream.outcome;

  expect(trimmed).toEqual(['the']);
  expect(outcome.status).toBe('done');
  expect((await events(outcome, 'call_finished'))[0].content).toBe('the card has expired');
  expect(streamed).toEqual(await events(outcome));
});
