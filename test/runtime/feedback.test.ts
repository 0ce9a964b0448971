import { turnsOf } from 'haltwise';
import { expect, test } from 'vitest';
import { calling, setUp, spy } from '../support/runs.js';

test('feedback belongs to a turn, is taken while the run is busy, and replaces what was said before', async () => {
  const look = spy(
    'read',
    async () => void (await agent.feedback('r', { turn: 1, good: false, note: 'Wrong.', owner: 'ann' })),
  );
  const { agent, events } = setUp(['One.', calling('look'), 'Two.'], { tools: { look } });
  const first = await agent.run('First', { id: 'r', owner: 'ann' });
  expect(await agent.feedback('r', { good: true })).toEqual({ ...first, feedback: { turn: 1, good: true } });
  const turns = turnsOf(await events(await agent.resume('r', { message: 'Second' })));
  expect(turns.map(({ status, feedback }) => [status, feedback])).toEqual([
    ['done', { turn: 1, good: false, note: 'Wrong.', by: 'ann' }],
    ['done', undefined],
  ]);
  await expect(agent.feedback('r', { turn: 3, good: true })).rejects.toThrow('has no turn 3');
  await expect(agent.feedback('r', { note: 'Hm' })).rejects.toThrow('good must be');
  await expect(agent.feedback('r', { good: true, owner: 'bob' })).rejects.toMatchObject({ code: 'RUN_NOT_FOUND' });
});
