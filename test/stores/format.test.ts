import { copyFileSync, readFileSync } from 'node:fs';
import { exportRuns, importRuns, memoryStore } from 'haltwise';
import { describe, expect, test, vi } from 'vitest';
import { freshDatabase, POSTGRES, sql } from '../support/postgres.js';
import { deskAgent, RECEIPT } from './format-2-agent.js';
import { fixtureAgent } from './format-agent.js';
import { collect, openSqlite, scratchPath } from './support.js';

const fixture = (format: number, name: string) => new URL(`../fixtures/format-${format}/${name}`, import.meta.url);
const linesOf = (format: number) => readFileSync(fixture(format, 'runs.jsonl'), 'utf8').trimEnd().split(/\r?\n/);

/** The ways in which users keep runs, each with the function that opens this format's fixture. */
function copiesOf(format: number) {
  async function fromFile() {
    const path = scratchPath();
    copyFileSync(fixture(format, 'runs.db'), path);
    return openSqlite(path);
  }
  async function fromTables() {
    const { open, schema } = freshDatabase();
    await sql(readFileSync(fixture(format, 'postgres.sql'), 'utf8').replace(/\bstored\b(?=[.;])/g, schema));
    return open();
  }
  const importedInto = (open) => async () => {
    const store = open();
    await importRuns(store, linesOf(format));
    return store;
  };
  return [
    ['a SQLite file', fromFile],
    ['an export', importedInto(memoryStore)],
    ...(POSTGRES ? [['PostgreSQL', fromTables]] : []),
  ];
}

describe.each(copiesOf(1))('format 1 in %s', (_, open) => {
  test('is listed and exported as it was written', async () => {
    const store = await open();
    expect((await store.list({ owner: 'ann' })).runs).toMatchObject([
      { runId: 'interrupted', status: 'running', steps: 5 },
      { runId: 'waiting', status: 'waiting', reason: 'approval' },
      { runId: 'done', status: 'done', task: '请给订单 A1 退款。' },
    ]);
    expect(await collect(exportRuns(store))).toEqual(linesOf(1));
  });

  test('gives the finished run’s outcome', async () => {
    const agent = fixtureAgent(await open(), vi.fn());
    const usage = { steps: 6, toolCalls: 4 };
    expect(await agent.get('done')).toMatchObject({ status: 'done', goalComplete: true, answer: '已退款。', usage });
    expect((await agent.store.read('done')).map((event) => event.type)).toContain('compacted');
  });

  test('takes a new message after the finished run, and indexes both turns', async () => {
    const refund = vi.fn();
    const agent = fixtureAgent(await open(), refund);
    await agent.send('done', '谢谢');
    expect((await agent.resume('done')).status).toBe('done');
    const { runs } = await agent.store.list({ search: 'A1 谢谢' });
    expect([runs, refund.mock.calls]).toMatchObject([[{ runId: 'done', latestTurn: { turn: 2 } }], []]);
    expect(await agent.store.inbox()).toMatchObject({ runs: [{ runId: 'waiting' }], total: 1 });
  });

  test('parts the waiting run’s answer from its account', async () => {
    const { answer, account } = await fixtureAgent(await open(), vi.fn()).get('waiting');
    expect([answer.includes('refund'), answer.includes('120'), account.includes('120')]).toEqual([true, false, true]);
  });

  test('lets the waiting run be approved, and refunds once', async () => {
    const refund = vi.fn();
    const agent = fixtureAgent(await open(), refund);
    const [request] = (await agent.get('waiting')).pending;
    expect(request).toMatchObject({ tool: 'refund', args: { order: 'A1' }, impact: { amount: 120 } });
    expect((await agent.resume('waiting', { replies: [{ id: request.id, approved: true }] })).status).toBe('done');
    expect(refund).toHaveBeenCalledOnce();
  });

  test('lets the interrupted run be resumed, and does not refund again', async () => {
    const refund = vi.fn();
    const agent = fixtureAgent(await open(), refund);
    await agent.resume('interrupted');
    expect(await agent.store.read('interrupted')).toContainEqual(expect.objectContaining({ code: 'OUTCOME_UNKNOWN' }));
    expect(refund).not.toHaveBeenCalled();
  });
});

describe.each(copiesOf(2))('format 2 in %s', (_, open) => {
  test('is found and exported as it was written', async () => {
    const store = await open();
    expect((await store.list({ search: '不客气' })).runs).toMatchObject([{ runId: 'done', owner: 'ann' }]);
    expect(await collect(exportRuns(store))).toEqual(linesOf(2));
  });

  test('takes a new message after the finished run, and indexes all turns', async () => {
    const onWrite = vi.fn();
    const agent = deskAgent(await open(), onWrite);
    expect((await agent.resume('done', { message: 'Goodbye' })).status).toBe('done');
    const { runs } = await agent.store.list({ search: '不客气 goodbye' });
    expect([runs, onWrite.mock.calls]).toMatchObject([[{ runId: 'done', latestTurn: { turn: 3 } }], []]);
    expect(await agent.store.inbox()).toMatchObject({ runs: [{ runId: 'child' }], total: 1 });
  });

  test('gives the finished run’s turns and its file', async () => {
    const agent = deskAgent(await open(), vi.fn());
    const [task, answer, ...later] = await agent.messages('done');
    expect(Buffer.from((await agent.file('done', task.content[1].digest)).data)).toEqual(RECEIPT);
    expect(answer.outcome).toMatchObject({
      status: 'done',
      changes: [
        { tool: 'collect', state: 'made' },
        { tool: 'refund', args: { amount: 100 }, state: 'made' },
      ],
    });
    expect(later.map(({ text }) => text)).toEqual(['谢谢', '不客气。']);
  });

  test.each([
    [
      'job',
      [
        { id: 'j1', result: 'Collected.' },
        { id: 'c2.a1', approved: true },
      ],
    ],
    ['child', [{ id: 'c2.a1', approved: true }]],
  ])('takes the run that waits for its %s to the end, and repeats no write', async (runId, replies) => {
    const onWrite = vi.fn();
    const agent = deskAgent(await open(), onWrite);
    for (const reply of replies) await agent.resume(runId, { replies: [reply] });
    expect([(await agent.get(runId)).status, onWrite.mock.calls]).toEqual(['done', [['refund']]]);
  });
});
