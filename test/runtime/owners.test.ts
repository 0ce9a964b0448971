import { expect, test, vi } from 'vitest';
import { calling, ending, never, setUp, spy } from '../support/runs.js';

const refusal = (code) => ({ code });

async function waitingRun() {
  const made = setUp([calling('pay'), 'Left it.'], { tools: { pay: spy('write', () => 'paid') } });
  return { ...made, outcome: await made.agent.run('Pay.', { id: 'r', owner: 'ann' }) };
}

async function busyRun() {
  const look = spy('read', never);
  const made = setUp([calling('look'), 'Left it.'], { tools: { look } });
  const running = made.agent.run('Look.', { id: 'r', owner: 'ann' });
  await vi.waitFor(() => expect(look.seen).toHaveLength(1));
  return { ...made, running };
}

test('another owner’s run is not found, whatever is asked of it, and is left as it was', async () => {
  const { agent, outcome } = await waitingRun();
  const bo = { owner: 'bo' };
  const replies = [{ id: outcome.pending[0].id, approved: true }];
  for (const asking of [
    () => agent.get('r', bo),
    () => agent.abort('r', bo),
    () => agent.resume('r', { ...bo, replies }),
    () => agent.enqueueResume('r', { ...bo, message: 'Hello' }),
    () => agent.with({ name: 'other' }).resume('r', bo),
  ]) {
    await expect(asking()).rejects.toMatchObject(refusal('RUN_NOT_FOUND'));
  }
  expect(await agent.get('r', { owner: 'ann' })).toEqual(outcome);
  expect(outcome.owner).toBe('ann');
});

test('a run with no owner is not an owner’s, and a mistyped option is refused', async () => {
  const { agent } = setUp(['Hello.']);
  const { runId } = await agent.run('Hello');
  await expect(agent.get(runId, { owner: 'ann' })).rejects.toMatchObject(refusal('RUN_NOT_FOUND'));
  await expect(agent.get(runId, { ownr: 'ann' })).rejects.toThrow(/no option "ownr"/);
  await expect(agent.abort(runId, { owner: '' })).rejects.toThrow(/non-empty/);
});

test('another owner cannot tell that a run is busy', async () => {
  const { agent, running } = await busyRun();
  await expect(agent.resume('r', { owner: 'bo' })).rejects.toMatchObject(refusal('RUN_NOT_FOUND'));
  await expect(agent.resume('r', { owner: 'ann' })).rejects.toMatchObject(refusal('RUN_BUSY'));
  await agent.abort('r');
  await running;
});

test('the writer of a busy run records who aborted it, once', async () => {
  const { agent, running, events } = await busyRun();
  const aborted = await agent.abort('r', { by: 'lee' });
  expect(aborted.aborter).toEqual({ role: 'operator', by: 'lee' });
  expect(await running).toEqual(aborted);
  expect(await events(aborted, 'halted')).toHaveLength(1);
});

test('who aborted is recorded even if the store does not pass it on', async () => {
  const { agent } = await busyRun();
  const { interrupt } = agent.store;
  agent.store.interrupt = (runId) => interrupt(runId);
  expect((await agent.abort('r', { by: 'lee' })).aborter).toEqual({ role: 'operator', by: 'lee' });
});

test('an owner can undo their own abort', async () => {
  const { agent } = await waitingRun();
  expect((await agent.abort('r', { owner: 'ann' })).aborter).toEqual({ role: 'owner', by: 'ann' });
  const resumed = await agent.resume('r', { owner: 'ann' });
  expect([resumed.text, resumed.aborter]).toEqual(['Left it.', undefined]);
});

test.each([
  ['alone', [{ by: 'lee' }]],
  ['before the owner’s', [{ by: 'lee' }, { owner: 'ann' }]],
  ['after the owner’s', [{ owner: 'ann' }, { by: 'lee' }]],
])('an operator’s abort, %s, can be undone only by an operator', async (_when, aborts) => {
  const { agent } = await waitingRun();
  for (const options of aborts) await agent.abort('r', options);
  for (const more of [{}, { message: 'Go on' }, { limits: {} }]) {
    await expect(agent.resume('r', { owner: 'ann', ...more })).rejects.toMatchObject(refusal('ABORTED_BY_OPERATOR'));
  }
  expect(ending(await agent.run('Pay.', { id: 'r', owner: 'ann' }))).toBe('stopped: aborted');
  expect((await agent.resume('r')).text).toBe('Left it.');
});
