import { createHash } from 'node:crypto';
import { createAgent } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { expect, test, vi } from 'vitest';
import type { RunQuery, Store } from '../../src/core/contracts/store.js';
import { eventually, put, said, seeded, summaryAt } from './support.js';

const AWKWARD = [
  '退款 😀',
  'nul\0nul',
  'lone\ud800',
  'lone\udc00',
  'lone\ufffd',
  "'; --",
  '\\u0000',
  '{a,"b"}',
  'NULL',
];

function noise(length: number) {
  const below = seeded(1);
  return Array.from({ length }, () => String.fromCharCode(below(0x10000))).join('');
}

async function listed(store: Store, query?: RunQuery) {
  return (await store.list(query)).runs.map((run) => run.runId);
}

/** What every store must do. `open` gives two handles on one empty store, as two processes would have. */
export function conformance(open: () => [Store, Store]) {
  test('events come back in order, whole or after a number, with the last summary', async () => {
    const [store, other] = open();
    await store.append('r', [said(1), said(2)], summaryAt('r', 2, { status: 'running' }));
    await put(store, 'r', 3, { costUsd: 0.25 });
    expect(await other.read('r')).toEqual([said(1), said(2), said(3)]);
    expect(await other.read('r', 2)).toEqual([said(3)]);
    expect(await other.read('r', 3)).toEqual([]);
    expect(await other.read('r', 99)).toEqual([]);
    expect(await other.summary('r')).toEqual(summaryAt('r', 3, { costUsd: 0.25 }));
  });

  test('a file of the largest size comes back whole, and is deleted with its run', async () => {
    const [store, other] = open();
    const bytes = Buffer.alloc(10 * 2 ** 20, noise(999));
    const agentOn = (store: Store) => createAgent({ model: scriptedModel(['Seen.']), store });
    await agentOn(store).run([{ type: 'file', mediaType: 'image/png', data: bytes }], { id: 'r' });
    const digest = createHash('sha256').update(bytes).digest('hex');
    expect(bytes.equals((await agentOn(other).file('r', digest)).data)).toBe(true);
    await store.delete({ runId: 'r' });
    await expect(agentOn(other).file('r', digest)).rejects.toMatchObject({ code: 'RUN_NOT_FOUND' });
  });

  test('a read with a limit gives one page of the log', async () => {
    const [store] = open();
    await store.append('r', [said(1), said(2), said(3)], summaryAt('r', 3));
    expect(await store.read('r', 0, 2)).toEqual([said(1), said(2)]);
    expect(await store.read('r', 1, 1)).toEqual([said(2)]);
    expect(await store.read('r', 2, 5)).toEqual([said(3)]);
    expect(await store.read('r', 3, 5)).toEqual([]);
    await expect(store.read('r', 0, 0)).rejects.toMatchObject({ code: 'CONFIG' });
  });

  test('a mistyped option, an unknown status or an undefined owner is refused, and nothing is deleted', async () => {
    const [store] = open();
    await put(store, 'r', 1, { owner: 'bob' });
    const mistakes = [
      { ownerId: 'ann' },
      { ownerId: undefined },
      { owner: undefined },
      { owner: null },
      { status: 'wait' },
    ];
    for (const mistake of mistakes) {
      for (const method of ['list', 'stats', 'inbox', 'delete']) {
        const query = method === 'delete' ? { ...mistake, before: 5000 } : mistake;
        const refusal = { code: 'CONFIG', message: expect.stringContaining(Object.keys(mistake)[0]) };
        await expect(store[method](query)).rejects.toMatchObject(refusal);
      }
    }
    for (const field of ['runId', 'before']) {
      await expect(store.delete({ owner: 'bob', [field]: undefined })).rejects.toThrow(field);
    }
    expect(await listed(store)).toEqual(['r']);
  });

  test.each(['its own process', 'another'])(
    'a sender in %s appends without the lock, and the writer goes on',
    async (where) => {
      const [store, other] = open();
      const sender = where === 'another' ? other : store;
      const onInterrupt = vi.fn();
      const lease = Object.assign((await store.lock('r')) ?? expect.fail(), { onInterrupt });
      const running = { status: 'running' } as const;
      await put(store, 'r', 1, running);
      await put(sender, 'r', 2, running, 'mail');
      await expect(put(store, 'r', 2, running)).rejects.toMatchObject({ code: 'CONFLICT' });
      expect(await store.read('r', 1)).toEqual([said(2, 'mail')]);
      await put(store, 'r', 3, running);
      expect([await other.lock('r'), onInterrupt.mock.calls]).toEqual([undefined, []]);
      await Promise.all([put(sender, 'r', 4, running, 'late mail'), lease.release()]);
      expect(await other.read('r')).toHaveLength(4);
    },
  );

  test('a list counts all its runs if it is asked to, on whatever page', async () => {
    const [store] = open();
    for (const runId of ['a', 'b', 'c', 'd']) await put(store, runId, 1, { owner: runId === 'b' ? 'bo' : 'ann' });
    const { next, total } = await store.list({ owner: 'ann', limit: 2, count: true });
    expect(total).toBe(3);
    expect(await store.list({ owner: 'ann', cursor: next, count: true })).toMatchObject({
      runs: [{ runId: 'a' }],
      total,
    });
  });

  test('the inbox is ordered by the oldest open request, whatever has come since', async () => {
    const [store, other] = open();
    const waiting = (waitingSince: number) => ({ status: 'waiting', reason: 'approval', waitingSince }) as const;
    await put(store, 'newer', 1, waiting(20));
    await put(store, 'older', 1, waiting(10));
    await put(store, 'older', 2, waiting(10));
    await put(store, 'job', 1, { ...waiting(5), reason: 'job' });
    expect(await other.inbox({ limit: 1 })).toMatchObject({ runs: [{ runId: 'older' }], total: 2 });
  });

  test('an interrupt tells the writer who asked', async () => {
    const [store, other] = open();
    const onInterrupt = vi.fn();
    Object.assign((await store.lock('r')) ?? expect.fail(), { onInterrupt });
    await other.interrupt('r', { role: 'operator', by: '小李' });
    await other.interrupt('r', { role: 'owner', by: 'ann' });
    await eventually(() => expect(onInterrupt).toHaveBeenNthCalledWith(1, { role: 'operator', by: '小李' }));
  });

  test('an unknown run has no events and no summary, even when locked or given nothing', async () => {
    const [store] = open();
    await store.lock('r');
    await store.append('r', [], summaryAt('r', 0));
    expect([await store.read('r'), await store.summary('r')]).toEqual([[], undefined]);
    expect(await store.list()).toEqual({ runs: [] });
  });

  test('an append that does not follow on is refused, and none of it is kept', async () => {
    const [store, other] = open();
    await put(store, 'r');
    for (const [runId, seqs] of Object.entries({ r: [[1], [3], [1, 2], [2, 4]], new: [[2], [0]] })) {
      for (const numbers of seqs) {
        const events = numbers.map((seq) => said(seq, 'late'));
        const appending = other.append(runId, events, summaryAt(runId, Math.max(...numbers)));
        await expect(appending).rejects.toMatchObject({ code: 'CONFLICT' });
      }
    }
    expect(await store.read('r')).toEqual([said(1)]);
    expect((await store.list()).runs).toEqual([summaryAt('r', 1)]);
  });

  test('of writers racing with the very same event, exactly one wins', async () => {
    const stores = open();
    for (const seq of [1, 2]) {
      const results = await Promise.allSettled([...stores, ...stores].map((store) => put(store, 'r', seq)));
      const codes = results.map((result) => (result.status === 'fulfilled' ? 'won' : result.reason.code));
      expect(codes.sort()).toEqual(['CONFLICT', 'CONFLICT', 'CONFLICT', 'won']);
    }
  });

  test('any text survives in an event', async () => {
    const [store, other] = open();
    const texts = [...AWKWARD, '长'.repeat(1_000_000), noise(200_000)];
    const events = texts.map((text, index) => said(index + 1, text));
    await store.append('r', events, summaryAt('r', events.length));
    expect(await other.read('r')).toEqual(events);
  });

  test('any text can name a run, an agent, an owner or a reason, and is told apart from its like', async () => {
    const [store, other] = open();
    const long = noise(9000);
    const names = [...AWKWARD, 'nul', 'a', 'A', 'a ', '1', '01', `${long}1`, `${long}2`];
    const fields = (name: string) => ({
      agent: name,
      owner: name,
      reason: name,
      task: name,
      status: 'queued' as const,
    });
    for (const name of names) {
      expect(await store.lock(name)).toBeDefined();
      await put(store, name, 1, fields(name));
    }
    for (const name of names) {
      expect(await other.summary(name)).toEqual(summaryAt(name, 1, fields(name)));
      for (const field of ['agent', 'owner', 'reason']) expect(await listed(other, { [field]: name })).toEqual([name]);
    }
  });

  test('lists are newest first, and match every field given as the run now stands', async () => {
    const [store] = open();
    await put(store, 'b', 1, { createdAt: 2, owner: 'ann', status: 'stopped', reason: 'steps' });
    await put(store, 'c', 1, { createdAt: 3, owner: 'bo', agent: 'billing' });
    await put(store, 'a', 1, { createdAt: 1, owner: 'ann', status: 'waiting', reason: 'approval' });
    await put(store, 'a', 2, { createdAt: 1, owner: 'ann' });
    expect(await listed(store)).toEqual(['c', 'b', 'a']);
    expect(await listed(store, { owner: 'ann', agent: undefined })).toEqual(['b', 'a']);
    expect(await listed(store, { owner: 'ann', status: 'done' })).toEqual(['a']);
    expect(await listed(store, { agent: 'billing' })).toEqual(['c']);
    expect(await listed(store, { reason: 'steps' })).toEqual(['b']);
    expect(await listed(store, { reason: 'approval' })).toEqual([]);
    expect(await listed(store, { owner: '' })).toEqual([]);
  });

  test('pages miss and repeat nothing while runs come and go, even runs of the same millisecond', async () => {
    const [store] = open();
    for (let n = 1; n <= 52; n++) await put(store, `r${n}`);
    const first = await store.list();
    expect(first.runs.map((run) => run.runId)).toEqual(Array.from({ length: 50 }, (_, index) => `r${52 - index}`));
    await put(store, 'newer');
    await store.delete({ runId: 'r3' });
    const last = await store.list({ cursor: first.next, limit: 2 });
    expect(last).toEqual({ runs: [summaryAt('r2', 1), summaryAt('r1', 1)] });
  });

  test.each([{ limit: 0 }, { limit: 1.5 }, { limit: Number.NaN }, { cursor: 'x' }])('%o is refused', async (query) => {
    await expect(open()[0].list(query)).rejects.toMatchObject({ code: 'CONFIG' });
  });

  test('runs are deleted by id, owner or age, and a deleted id starts afresh', async () => {
    const [store] = open();
    await put(store, 'a', 1, { owner: 'ann', updatedAt: 10 });
    await put(store, 'b', 1, { owner: 'ann', updatedAt: 20 });
    await put(store, 'c', 1, { owner: 'bo', updatedAt: 10 });
    await put(store, 'd', 1, { updatedAt: 10 });
    expect(await store.delete({ runId: 'd', owner: 'ann' })).toBe(0);
    expect(await store.delete({ owner: '' })).toBe(0);
    expect(await store.delete({ owner: 'ann', before: 20 })).toBe(1);
    expect(await store.delete({ runId: 'd' })).toBe(1);
    expect(await store.delete({ before: 10.5 })).toBe(1);
    expect(await listed(store)).toEqual(['b']);
    await put(store, 'd', 1, {}, 'afresh');
    expect(await store.read('d')).toEqual([said(1, 'afresh')]);
  });

  test.each([{}, { owner: undefined }, { before: Number.NaN }, { runId: 'r', status: 'failed' }])(
    'deleting by %o is refused',
    async (filter) => {
      const [store] = open();
      await put(store, 'r');
      await expect(store.delete(filter)).rejects.toMatchObject({ code: 'CONFIG' });
      expect(await listed(store)).toEqual(['r']);
    },
  );

  test('an old run of a sub-agent is not deleted while a newer run waits for it', async () => {
    const [store] = open();
    const old = { status: 'waiting', createdAt: 1, updatedAt: 10 } as const;
    await put(store, 'active', 1, { ...old, updatedAt: 30 });
    await put(store, 'idle', 1, old);
    for (const [runId, parent] of Object.entries({ child: 'active', grandchild: 'child', other: 'idle' })) {
      await put(store, runId, 1, { ...old, parent });
    }
    expect(await store.delete({ before: 20 })).toBe(2);
    expect(await listed(store)).toEqual(['grandchild', 'child', 'active']);
  });

  test('a run that is being written is not deleted', async () => {
    const [store, other] = open();
    const lease = await store.lock('r');
    await put(store, 'r');
    expect([await store.delete({ runId: 'r' }), await other.delete({ runId: 'r' })]).toEqual([0, 0]);
    expect(await other.lock('r')).toBeUndefined();
    await lease?.release();
    expect(await other.delete({ runId: 'r' })).toBe(1);
  });

  test('a run has one writer, and a second release does not free the next writer’s lock', async () => {
    const [store, other] = open();
    const leases = (await Promise.all([store, other, store, other].map((each) => each.lock('r')))).filter(Boolean);
    expect(leases).toHaveLength(1);
    expect(await other.lock('another')).toBeDefined();
    await leases[0]?.release();
    expect(await store.lock('r')).toBeDefined();
    await leases[0]?.release();
    expect(await other.lock('r')).toBeUndefined();
  });

  test('an interrupt reaches that run’s writer and no other, present or later', async () => {
    const [store, other] = open();
    const heard: string[] = [];
    const take = async (runId: string, name: string) =>
      Object.assign((await store.lock(runId)) ?? expect.fail(), { onInterrupt: () => void heard.push(name) });
    expect(await other.interrupt('r')).toBe(false);
    const first = await take('r', 'first');
    await take('bystander', 'bystander');
    expect(await other.interrupt('r')).toBe(true);
    await eventually(() => expect(heard).toEqual(['first']));
    await first.release();
    await take('r', 'second');
    await other.interrupt('bystander');
    await eventually(() => expect(heard).toEqual(['first', 'bystander']));
  });

  test('a watcher hears of every append to its run until it stops watching', async () => {
    const [store, other] = open();
    const [watcher, stayer, stranger] = [vi.fn(), vi.fn(), vi.fn()];
    const stop = other.watch('r', watcher);
    other.watch('r', stayer);
    other.watch('another', stranger);
    for (const seq of [1, 2, 3]) {
      watcher.mockClear();
      stayer.mockClear();
      if (seq === 3) stop();
      await put(store, 'r', seq);
      await eventually(() => expect(stayer).toHaveBeenCalled());
      expect(watcher.mock.calls.length > 0).toBe(seq < 3);
    }
    expect(stranger).not.toHaveBeenCalled();
  });

  test('closing twice, and releasing after closing, are harmless', async () => {
    const [store] = open();
    const lease = await store.lock('r');
    await store.close();
    await expect(store.close()).resolves.toBeUndefined();
    await expect(lease?.release()).resolves.toBeUndefined();
  });
}
