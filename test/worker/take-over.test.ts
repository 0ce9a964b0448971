import { expect, test, vi } from 'vitest';
import { eventually } from '../stores/support.js';
import { describePostgres, freshDatabase } from '../support/postgres.js';
import { refunds } from './agent.js';
import { doomedProcess, reaches, results, work } from './support.js';

describePostgres('a worker', () => {
  test('takes over from a frozen worker, which on waking stores nothing and makes no further call', async () => {
    const { open, schema, skipSilence } = freshDatabase();
    const onCall = vi.fn();
    const agent = refunds(open(), { onCall });
    await agent.enqueue('Refund it.', { id: 'r' });
    const frozen = doomedProcess(schema, 'look', 'SIGSTOP');
    await eventually(() => expect(frozen.lines).toEqual(['look']));
    await skipSilence();
    await work(agent);
    await reaches(agent, 'r', 'complete');
    const log = await agent.store.read('r');

    frozen.signal('SIGCONT');
    // A connection that it was opening when it froze has timed out, which it reports too.
    const said = () => frozen.lines.filter((line) => !line.startsWith('The store '));
    await eventually(() => expect(said()).toEqual(['look', expect.stringMatching(/let go.*another writer/)]));
    expect(await agent.store.read('r')).toEqual(log);
    expect(onCall.mock.calls.map(([tool]) => tool)).toEqual(['look', 'refund']);
  });

  test.each([
    ['a worker', []],
    ['a process that called run() itself', ['r']],
  ])('takes over from %s, killed in a write, and does not write again', async (_, ownRun) => {
    const { open, schema, skipSilence } = freshDatabase();
    const onCall = vi.fn();
    const agent = refunds(open(), { onCall });
    if (ownRun.length === 0) await agent.enqueue('Refund it.', { id: 'r' });
    expect(await doomedProcess(schema, 'refund', 'SIGKILL', ...ownRun).ended).toBe('SIGKILL');
    await skipSilence();
    await work(agent);
    await reaches(agent, 'r', 'incomplete');
    expect(await results(agent, 'r')).toEqual(['look ok', 'refund OUTCOME_UNKNOWN']);
    expect(onCall).not.toHaveBeenCalled();
  });

  test('takes over a run whose dead writer left a message unread, and the model hears it once', async () => {
    const { open, schema, skipSilence } = freshDatabase();
    const agent = refunds(open());
    await doomedProcess(schema, 'look', 'SIGKILL', 'r').ended;
    expect((await agent.send('r', 'To my Visa, please.', { messageId: 'm' })).status).toBe('running');
    await skipSilence();
    await work(agent);
    await reaches(agent, 'r', 'complete');
    const heard = (await agent.store.read('r')).filter(({ content }) => content?.[0]?.text?.includes('Visa'));
    expect(heard.map(({ type }) => type)).toEqual(['message_queued', 'user_message']);
  });

  test('makes no call for a run that was aborted while its dead worker still held it', async () => {
    const { open, schema, skipSilence } = freshDatabase();
    const onCall = vi.fn();
    const agent = refunds(open(), { onCall });
    await agent.enqueue('Refund it.', { id: 'r' });
    await doomedProcess(schema, 'look', 'SIGKILL').ended;
    expect(await agent.store.interrupt('r')).toBe(true);
    await skipSilence();
    await work(agent);
    await eventually(async () => expect((await agent.get('r')).loopTerminated).toBe(true));
    expect([(await agent.get('r')).reason.code, onCall.mock.calls]).toEqual(['aborted', []]);
  });
});
