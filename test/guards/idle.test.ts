import { expect, test } from 'vitest';
import { calling, ending, setUp, spy } from '../support/runs.js';

async function idleRun(guards) {
  const { agent, events } = setUp(() => calling('recall', { call: 'c9' }), {
    tools: { look: spy('read', () => 'x') },
    limits: { steps: 8 },
    guards,
  });
  const outcome = await agent.run('Go');
  return [...(await events(outcome, 'finding')).map(({ level }) => level), ending(outcome)];
}

test('replies that call only the runtime get a warning, then a stop, unless guards are off', async () => {
  expect(await idleRun('careful')).toEqual(['warn', 'stop', 'stopped: repeat']);
  expect(await idleRun(false)).toEqual(['stopped: steps']);
});

test('a guard of your own hears of idle replies too', async () => {
  const idle = (replies) =>
    replies === 3 ? { guard: 'mine', level: 'stop', call: 0, calls: [], message: 'Idle.' } : undefined;
  expect(await idleRun([{ name: 'mine', start: () => ({ idle }) }])).toEqual(['stop', 'stopped: mine']);
});
