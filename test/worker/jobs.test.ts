import { expect, test } from 'vitest';
import { eventually } from '../stores/support.js';
import { deskWithChild } from '../support/family.js';
import { describePostgres, freshDatabase } from '../support/postgres.js';
import { reaches, work } from './support.js';

describePostgres('a worker that knows only the parent agent', () => {
  test("takes a child's approval and its job's result, and wakes a run at a job's deadline", async () => {
    const { open, jobs } = freshDatabase();
    const patient = deskWithChild(open());
    const hasty = deskWithChild(open(), '1ms').agent.with({ name: 'hasty' });
    const worker = await work(patient.agent, { agents: [patient.agent, hasty], concurrency: 1 });
    const runs = [
      [patient.agent, 'a'],
      [hasty, 'b'],
    ];
    for (const [agent, id] of runs) await agent.enqueue('Refund order A1', { id });
    for (const [agent, id] of runs) await reaches(agent, id, 'approval');
    await eventually(async () => expect(await jobs()).toEqual([]));

    for (const [agent, id] of runs) await agent.enqueueResume(id, { replies: [{ id: 'c1.a1', approved: true }] });
    await reaches(patient.agent, 'a', 'job');
    const [{ runId, id }] = patient.started;
    await patient.agent.enqueueResume(runId, { replies: [{ id, result: 'refunded' }] });
    expect((await reaches(patient.agent, 'a', 'complete')).changes).toMatchObject([{ state: 'made' }]);
    expect((await reaches(hasty, 'b', 'incomplete')).changes).toMatchObject([{ state: 'unknown' }]);
    expect(worker.errors).toEqual([]);
    await eventually(async () => expect(await hasty.store.delete({ runId: 'a' })).toBe(2));
  });
});
