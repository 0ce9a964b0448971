import { once } from 'node:events';
import { exportRuns, importRuns, memoryStore } from 'haltwise';
import { startWorker } from 'haltwise/postgres';
import { expect, test, vi } from 'vitest';
import { collect, eventually, openSqlite } from '../stores/support.js';
import { describePostgres, flakyRelay, freshDatabase, sql } from '../support/postgres.js';
import { refunds } from './agent.js';
import { reaches, results, work } from './support.js';

/** Holds every call of one tool until it is opened, and notes all calls. */
function gate(heldTool: string) {
  const calls: string[] = [];
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  const onCall = (tool: string) => calls.push(tool) && tool === heldTool && opened;
  return { calls, open, onCall };
}

test('a worker refuses what it cannot work with', async () => {
  const agents = [refunds(memoryStore())];
  await expect(startWorker({ agents })).rejects.toThrow(/needs PostgreSQL.*"refunds"/);
  await expect(startWorker({ agents: [] })).rejects.toThrow(/must be a list of agents/);
  await expect(startWorker({ agents, concurrency: 0 })).rejects.toThrow(/whole number/);
});

describePostgres('a worker', () => {
  test('drives a queued run to its approval, holds nothing while it waits, and finishes it', async () => {
    const { open, jobs } = freshDatabase();
    const onCall = vi.fn();
    const worker = await work(refunds(open(), { onCall, approval: true }), { concurrency: 1 });
    const server = refunds(open(), { approval: true });
    for (const id of ['a', 'b']) expect((await server.enqueue('Refund it.', { id })).status).toBe('queued');
    const { pending } = await reaches(server, 'a', 'approval');
    await reaches(server, 'b', 'approval');
    await eventually(async () => expect(await jobs()).toEqual([]));

    await server.enqueueResume('a', { replies: [{ id: pending[0].id, approved: true }] });
    await reaches(server, 'a', 'complete');
    expect(onCall.mock.calls.map(([tool, runId]) => `${tool} ${runId}`)).toEqual(['look a', 'look b', 'refund a']);
    expect(worker.errors).toEqual([]);
  });

  test('takes the owners in turn, and each owner’s runs in order', async () => {
    const onCall = vi.fn();
    const agent = refunds(freshDatabase().open(), { onCall });
    for (const id of ['a1', 'a2', 'a3', 'a4', 'a5', 'b1', 'b2', 'c1'])
      await agent.enqueue('Refund it.', { id, owner: id[0] });
    await work(agent, { concurrency: 1 });
    await reaches(agent, 'a5', 'complete');
    const order = onCall.mock.calls.flatMap(([tool, runId]) => (tool === 'look' ? runId : []));
    expect(order).toEqual(['a1', 'a2', 'b1', 'c1', 'a3', 'b2', 'a4', 'a5']);
  });

  test('drives no more runs at once than its concurrency, and only those of its own agents', async () => {
    const store = freshDatabase().open();
    const { calls, open, onCall } = gate('look');
    const [ours, theirs] = ['退款', '账单'].map((name) => refunds(store, { onCall }, { name }));
    await theirs.enqueue('Bill it.', { id: 'theirs' });
    const ids = ['1', '2', '3', '4', '5', '6', '7'];
    for (const id of ids) await ours.enqueue('Refund it.', { id });
    await expect(work(ours, { agents: [ours, ours] })).rejects.toThrow(/Two agents are called "退款"/);
    await work(ours, { concurrency: 3 });
    await eventually(() => expect(calls).toHaveLength(3));
    expect((await store.list({ status: 'queued' })).runs).toHaveLength(5);
    open();
    for (const id of ids) await reaches(ours, id, 'complete');
    expect((await theirs.get('theirs')).status).toBe('queued');
  });

  test('comes back for a run whose job it got before the enqueuer let go', async () => {
    const { open, schema } = freshDatabase();
    const server = refunds(open());
    await server.enqueue('Refund it.', { id: 'r' });
    const lease = await server.store.lock('r');
    await work(refunds(open()));
    await eventually(async () =>
      expect(await sql(`SELECT FROM ${schema}_jobs.job WHERE state = 'completed'`)).not.toEqual([]),
    );
    await lease?.release();
    await reaches(server, 'r', 'complete');
  });

  test('does not restart a run that was aborted or deleted while queued', async () => {
    const { open, jobs } = freshDatabase();
    const onCall = vi.fn();
    const agent = refunds(open(), { onCall });
    for (const id of ['aborted', 'deleted']) await agent.enqueue('Refund it.', { id });
    await agent.abort('aborted');
    await agent.store.delete({ runId: 'deleted' });
    const worker = await work(agent);
    await eventually(async () => expect(await jobs()).toEqual([]));
    expect([onCall.mock.calls, worker.errors]).toEqual([[], []]);
  });

  test('heeds an abort from another process in the middle of a call', async () => {
    const { open } = freshDatabase();
    const onCall = vi.fn((_tool, _runId, signal) => once(signal, 'abort'));
    await work(refunds(open(), { onCall }));
    const server = refunds(open());
    await server.enqueue('Refund it.', { id: 'r' });
    await eventually(() => expect(onCall).toHaveBeenCalled());
    await server.abort('r');
    await reaches(server, 'r', 'aborted');
  });

  test('lets an approval lapse on time, even if its timer goes off early', async () => {
    const { open, schema } = freshDatabase();
    const agent = refunds(open(), { approval: { expires: '4s' } });
    await agent.enqueue('Refund it.', { id: 'r' });
    await work(agent);
    await reaches(agent, 'r', 'approval');
    await sql(`UPDATE ${schema}_jobs.job SET start_after = now() WHERE name = 'timers'`);
    await eventually(async () => expect(await results(agent, 'r')).toEqual(['look ok', 'refund APPROVAL_EXPIRED']));
  });

  test('when stopped, finishes the step and hands the run over', async () => {
    const { open: openStore } = freshDatabase();
    const { calls, open, onCall } = gate('look');
    const agent = refunds(openStore(), { onCall });
    const worker = await work(agent);
    await agent.enqueue('Refund it.', { id: 'r' });
    await eventually(() => expect(calls).toEqual(['look']));
    const stopping = worker.stop();
    open();
    await stopping;
    expect([(await agent.get('r')).status, await results(agent, 'r')]).toEqual(['queued', ['look ok']]);

    await work(refunds(openStore(), { onCall }));
    await reaches(agent, 'r', 'complete');
    expect(calls).toEqual(['look', 'refund']);
  });

  test('rides out an outage in the middle of a write, and takes new runs after it', async () => {
    const relay = await flakyRelay();
    const database = freshDatabase();
    const { calls, open, onCall } = gate('refund');
    const worker = await work(refunds(database.open({}, relay.url), { onCall }));
    const server = refunds(database.open());
    await server.enqueue('Refund it.', { id: 'during' });
    await eventually(() => expect(calls).toEqual(['look', 'refund']));
    relay.goDown();
    open();
    await eventually(() => expect(worker.errors[0]).toMatch(/that PostgreSQL is running/));
    relay.comeBack();
    await server.enqueue('Refund it.', { id: 'after' });
    for (const id of ['during', 'after']) {
      await reaches(server, id, 'complete');
      expect(await results(server, id)).toEqual(['look ok', 'refund ok']);
    }
  });

  test('leaves a run from a newer version for a newer worker, and says so', async () => {
    const { open, schema, jobs } = freshDatabase();
    const agent = refunds(open());
    await agent.enqueue('Refund it.', { id: 'r' });
    await sql(`UPDATE ${schema}.events SET event = regexp_replace(event, '"format":[0-9]+', '"format":99')`);
    const { errors } = await work(agent);
    await eventually(async () => expect(await jobs()).toEqual([{ queue: 'runs', due: false }]));
    expect(errors).toEqual([expect.stringMatching(/Run "r" could not go on.*format 99/)]);
  });

  test('goes on with runs that were imported from SQLite', async () => {
    const local = refunds(openSqlite(), { approval: true });
    const { pending } = await local.run('退款\0\ud800', { id: 'waiting' });
    await local.enqueue('Refund it.', { id: 'queued' });
    const moved = local.with({ store: freshDatabase().open() });
    await importRuns(moved.store, exportRuns(local.store));
    expect(await collect(exportRuns(moved.store))).toEqual(await collect(exportRuns(local.store)));
    expect((await moved.store.list()).runs).toEqual((await local.store.list()).runs);

    await work(moved);
    await moved.enqueueResume('waiting', { replies: [{ id: pending[0].id, approved: true }] });
    await reaches(moved, 'waiting', 'complete');
    await reaches(moved, 'queued', 'approval');
  });

  test('reports a run whose summary is damaged, puts it off, and goes on with the others', async () => {
    const { open, schema, jobs } = freshDatabase();
    const agent = refunds(open());
    for (const id of ['damaged', 'sound']) await agent.enqueue('Refund it.', { id });
    await sql(`UPDATE ${schema}.runs SET summary = '{' WHERE run_id = 'damaged'`);
    const { errors } = await work(agent, { concurrency: 1 });
    await reaches(agent, 'sound', 'complete');
    await eventually(async () => expect(await jobs()).toEqual([{ queue: 'runs', due: false }]));
    expect(errors).toEqual([expect.stringMatching(/is damaged/)]);
  });
});
