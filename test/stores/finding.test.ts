import { copyFileSync, readFileSync } from 'node:fs';
import {
  createAgent,
  exportRuns,
  handoff,
  importRuns,
  memoryStore,
  type RunQuery,
  type Store,
  suspend,
  tool,
  turnsOf,
} from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import Libsql from 'libsql';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { summariseLog } from '../../src/core/log/summary.js';
import { countTurns, findRuns, longestWaiting } from '../../src/stores/find.js';
import { describePostgres, freshDatabase, sql } from '../support/postgres.js';
import { busyWeek, DAY, desk, START } from './desk.js';
import { collect, openSqlite, scratchPath, toFirstVersion } from './support.js';

const found = async (store: Store, query: RunQuery) =>
  (await findRuns(store, query)).runs.map(({ runId }) => runId).sort();

async function filled(store: Store) {
  await busyWeek(store);
  return store;
}

/** What a program written against the released `Store` has: no other member, and no other field of a query. */
function released(store: Store): Store {
  const { stats: _stats, inbox: _inbox, ...members } = store;
  return {
    ...members,
    list: ({ agent, owner, status, reason, limit, cursor } = {}) =>
      store.list({ agent, status, reason, limit, cursor, ...(owner && { owner }) }),
  };
}

const SEARCHES: [string, string[]][] = [
  ['A-10293', ['looped']],
  ['a10293', ['looped']],
  ['Ａ－１０２９３', ['looped']],
  ['10293', ['approved', 'looped']],
  ['1029', []],
  ['#88123', ['chinese']],
  ['订单88123', ['chinese']],
  ['退款', ['lost']],
  ['退', ['chinese', 'lost']],
  ['明天 巧克力', ['chinese']],
  ['力克', []],
  ['looped', ['looped']],
  // Only the account has a tool's error, and owners may not read that.
  ['socket', []],
  [' "checked" ', ['checked']],
  ['check', []],
  ['THANKS a-10293 welcome', ['looped']],
  ['thanks lamp', []],
  ['refunds zoe', ['approved']],
  ['50%', ['looped']],
  ['%', ['looped']],
  ['_', ['lost']],
  ['l_mp', []],
  ['lamp OR vase', []],
  ['"blue', ['waits']],
  ["'); -- NEAR(* \\ $1 \0", []],
];

const FILTERS: [RunQuery, string[]][] = [
  [{ status: 'stopped' }, ['lost']],
  [{ turnStatus: 'stopped' }, ['dropped', 'looped', 'lost']],
  [{ turnStatus: 'stopped', owner: 'ann' }, ['dropped', 'looped']],
  [{ turnStatus: 'stopped', status: 'done', search: 'thanks' }, ['looped']],
  [{ turnStatus: 'waiting' }, ['waits']],
  [{ turnReason: 'approval' }, ['waits']],
  [{ turnReason: 'superseded' }, ['dropped']],
  [{ turnStatus: 'done', turnReason: 'repeat' }, []],
  [{ turnStatus: 'stopped', since: START + DAY, until: START + 2 * DAY }, ['lost']],
  [{ since: START + DAY, until: START + DAY + 1 }, ['approved', 'looped']],
  [{ unknown: true, doubts: true, failedTool: 'track', owner: 'bo', search: '邮件' }, ['lost']],
  [{ unknown: true, owner: 'ann' }, []],
  [{ failedTool: 'trac' }, []],
  [{ loopedTool: 'look' }, ['looped']],
  [{ approvals: true }, ['approved', 'dropped', 'waits']],
  [{ decided: true }, ['approved']],
  [{ approvals: true, decided: false }, ['dropped', 'waits']],
  [{ approvals: false, owner: 'bo' }, ['chinese', 'lost']],
  [{ proof: 'verified', agent: 'other' }, ['checked']],
  [{ search: 'refund', owner: 'bo' }, ['waits']],
  [{ search: 'looped', owner: 'bo' }, []],
  [{ search: 'looped', turnStatus: 'waiting' }, []],
];

async function expectTheWeek(store: Store) {
  for (const [search, ids] of SEARCHES) expect([search, await found(store, { search })]).toEqual([search, ids]);
  for (const [query, ids] of FILTERS) expect([query, await found(store, query)]).toEqual([query, ids]);
  const stats = await countTurns(store, {});
  expect(stats).toMatchObject({
    turns: 9,
    byStatus: { done: 5, stopped: 3, waiting: 1 },
    byReason: { complete: 5, repeat: 1, superseded: 1, approval: 1 },
    done: { claimed: 4, supported: 0, verified: 1 },
    unknownChanges: 1,
    failingTools: [
      { tool: 'mail', count: 1, turns: 1 },
      { tool: 'track', count: 1, turns: 1 },
    ],
    loopingTools: [{ tool: 'look', turns: 1 }],
    approvals: { turns: 3, asked: 3, decided: 1, medianMs: 90_000, maxMs: 90_000 },
    intervalMs: DAY,
  });
  expect(stats.series.map(({ since, turns }) => [since, turns])).toEqual(
    [2, 3, 4].map((n, day) => [START + day * DAY, n]),
  );
  expect(stats).toEqual(await countTurns(reference, {}));
  const { runs } = await store.list();
  expect(stats.tokens).toBe(runs.reduce((sum, { tokens }) => sum + tokens, 0));
  expect(stats.costUsd).toBeCloseTo(
    runs.reduce((sum, { costUsd = 0 }) => sum + costUsd, 0),
    8,
  );
  expect(await longestWaiting(store, {})).toMatchObject({ runs: [{ runId: 'waits' }], total: 1 });
  expect(await longestWaiting(store, { owner: 'ann' })).toEqual({ runs: [], total: 0 });
}

const reference = memoryStore();
beforeAll(() => busyWeek(reference));

function finding(open: () => Store) {
  test('an import is indexed, whether it brings whole runs or later turns of stored ones', async () => {
    const [from, store] = [reference, open()];
    const start = (await from.read('looped')).slice(0, 5);
    await store.append('looped', start, summariseLog(start));
    expect(await found(store, { search: 'thanks' })).toEqual([]);
    await importRuns(store, exportRuns(from));
    await expectTheWeek(store);
  });

  test('search, filters and statistics see every turn, and their pages hold each run once', async () => {
    const store = await filled(open());
    await expectTheWeek(store);
    for (const query of [{ search: 'refund' }, { turnStatus: 'done' }, { since: 0 }] as RunQuery[]) {
      const ids: string[] = [];
      let cursor: string | undefined;
      do {
        const page = await findRuns(store, { ...query, limit: 2, cursor });
        ids.push(...page.runs.map(({ runId }) => runId));
        cursor = page.next;
      } while (cursor);
      expect(ids.length).toBeGreaterThan(2);
      expect(ids).toEqual((await findRuns(store, query)).runs.map(({ runId }) => runId));
    }
  });

  test('a list gives its count, and each row the turn and the words that matched', async () => {
    const store = open();
    await importRuns(store, exportRuns(reference));
    const page = await findRuns(store, { turnStatus: 'stopped', owner: 'ann', limit: 1, count: true });
    expect(page).toMatchObject({
      total: 2,
      runs: [{ status: 'done', matchedTurn: { turn: 1, task: 'Refund the lamp', reason: 'superseded' } }],
    });
    expect((await findRuns(store, { search: 'refund', limit: 1, count: true })).total).toBe(3);
    const marked = async (search: string) => {
      const { turn, role, text, hits } = (await findRuns(store, { search })).runs[0].matchedText;
      return [turn, role, text.length < 165, ...hits.map((hit) => text.slice(...hit))];
    };
    expect(await marked('ａ-10293 orders')).toEqual([1, 'user', true, 'order', 'A-10293']);
    expect(await marked('WELCOME')).toEqual([2, 'assistant', true, 'welcome']);
    expect(await marked('明天 巧克力')).toEqual([1, 'assistant', true, '巧克力明天']);
    expect(await marked('zoe')).toEqual([1, 'user', true, 'Zoë']);
    expect((await findRuns(store, { search: 'looped' })).runs[0].matchedText).toBeUndefined();
  });

  test('a message to the run that has waited longest leaves it first in the inbox', async () => {
    const store = open();
    const now = vi.spyOn(Date, 'now');
    onTestFinished(() => now.mockRestore());
    const agent = desk(store).saying({ calls: [{ tool: 'refund', args: {} }] });
    for (const [day, id] of ['oldest', 'newer'].entries()) {
      now.mockReturnValue(START + day * DAY);
      await agent.run('Refund it', { id });
    }
    now.mockReturnValue(START + 2 * DAY);
    await agent.resume('oldest', { message: 'How long will it take?', keepPending: true });
    expect((await longestWaiting(store, {})).runs).toMatchObject([
      { runId: 'oldest', waitingSince: expect.closeTo(START, -5), updatedAt: expect.closeTo(START + 2 * DAY, -5) },
      { runId: 'newer' },
    ]);
  });

  test('a late result takes its turn off the list of unknown changes', async () => {
    const store = open();
    const run = () => suspend({});
    const deploy = tool({ description: 'Deploys.', input: { type: 'object' }, effect: 'write', approval: false, run });
    const model = scriptedModel([
      { calls: [{ tool: 'deploy', args: {} }] },
      'I do not know yet.',
      'I do not know yet.',
    ]);
    const agent = createAgent({ store, model, tools: { deploy } });
    const { pending } = await agent.run('Deploy', { id: 'r' });
    const now = vi.spyOn(Date, 'now').mockReturnValue(pending[0].expiresAt + 1);
    onTestFinished(() => now.mockRestore());
    await agent.resume('r');
    expect(await found(store, { unknown: true, failedTool: 'deploy' })).toEqual(['r']);
    await agent.resume('r', { replies: [{ id: pending[0].id, result: 'Deployed.' }] });
    expect(await countTurns(store, {})).toMatchObject({ turns: 1, unknownChanges: 0, failingTools: [] });
  });

  test('feedback is a filter and a figure, also for an earlier turn, and the last on a turn counts', async () => {
    const store = open();
    await importRuns(store, exportRuns(reference));
    const agent = desk(store).saying('Yes.');
    await agent.feedback('chinese', { good: true });
    await agent.feedback('chinese', { good: false });
    await agent.feedback('approved', { good: true });
    await agent.feedback('looped', { turn: 1, good: false });
    await agent.resume('chinese', { message: '不对' });
    const disliked = await findRuns(store, { feedback: 'bad' });
    expect(disliked.runs.map(({ runId, matchedTurn }) => `${runId} ${matchedTurn.turn}`).sort()).toEqual([
      'chinese 1',
      'looped 1',
    ]);
    expect(await found(store, { feedback: 'bad', turnStatus: 'done' })).toEqual(['chinese']);
    expect((await countTurns(store, {})).feedback).toEqual({ good: 1, bad: 2, done: { good: 1, bad: 1 } });
  });

  test('a hand-over is counted, with the wait until a person first writes or hands back', async () => {
    const store = open();
    const clocks = [vi.spyOn(Date, 'now'), vi.spyOn(performance, 'now').mockReturnValue(0)];
    onTestFinished(() => clocks.forEach((clock) => void clock.mockRestore()));
    const setMinute = (minute: number) => clocks[0].mockReturnValue(START + minute * 60_000);
    const run = () => handoff('They ask for a person.');
    const escalate = tool({ description: 'Escalates.', input: { type: 'object' }, effect: 'read', run });
    const model = scriptedModel((step) => (step > 1 ? 'Anything else?' : { calls: [{ tool: 'escalate', args: {} }] }));
    const agent = createAgent({ store, model, tools: { escalate } });
    for (const [minute, id] of ['spoken', 'returned', 'unanswered'].entries()) {
      setMinute(minute);
      await agent.run('A person, please.', { id });
    }
    const [{ id }] = (await agent.get('spoken')).pending;
    setMinute(3);
    await agent.resume('spoken', { replies: [{ id, say: 'Mei here.' }] });
    setMinute(6);
    await agent.resume('returned', { replies: [{ id, handBack: true }] });
    await agent.resume('spoken', { replies: [{ id, say: 'Still there?' }] });
    await agent.send('spoken', 'Yes.');
    const figures = { turns: 3, asked: 3, answered: 2, medianMs: 240_000, p90Ms: 300_000, maxMs: 300_000 };
    expect((await countTurns(store, {})).handoffs).toEqual(figures);
    expect(await found(store, { handoffs: true, search: 'mei' })).toEqual(['spoken']);
    expect((await longestWaiting(store, {})).runs.map(({ runId }) => runId)).toEqual(['spoken', 'unanswered']);
  });

  test('a fixed workflow and a message that crossed an answer are counted as turns', async () => {
    const store = open();
    await desk(store).saying('Unused.').call('look', {}, { id: 'fixed' });
    const model = scriptedModel(async (step) => {
      if (step === 1) await agent.send('crossed', 'And the vase?');
      return 'On its way.';
    });
    const agent = createAgent({ store, model });
    await agent.run('Where is the lamp?', { id: 'crossed' });
    expect(await countTurns(store, { since: Date.now() - DAY })).toMatchObject({ turns: 3, byStatus: { done: 3 } });
    expect(await found(store, { search: 'lamp vase' })).toEqual(['crossed']);
  });

  test('a number that is written in groups is also found as one number', async () => {
    const store = open();
    await desk(store).saying('Yes.').run('单号SO112-7654321-123，电话138 0013 8000, $1,290.50, size 4 2', { id: 'r' });
    for (const search of ['so1127654321123', '112-7654321', '7654321', '13800138000', '1290.50', '1,290']) {
      expect([search, await found(store, { search })]).toEqual([search, ['r']]);
    }
    const { text, hits } = (await findRuns(store, { search: '13800138000' })).runs[0].matchedText;
    expect(hits.map((hit) => text.slice(...hit))).toEqual(['138 0013 8000']);
    expect(await found(store, { search: '42' })).toEqual([]);
  });

  test('a run is found by its id, or by the id that its owner chose, among the runs that mention it', async () => {
    const store = open();
    const agent = desk(store).saying('Yes.');
    for (const id of ['a1~5f1d', 'a12', 'a1~', 'a1~zz', 'run_9a1f']) await agent.run('Hello', { id });
    await agent.run('About a1', { id: 'a1' });
    await agent.run('About a1', { id: 'mentions' });
    const { runs, next } = await findRuns(store, { search: 'a1', limit: 2 });
    expect(runs.map(({ runId }) => runId)).toEqual(['mentions', 'a1']);
    expect(await found(store, { search: 'a1', cursor: next })).toEqual(['a1~5f1d']);
    for (const search of ['a1~5f1d', 'run_9a1f']) expect(await found(store, { search })).toEqual([search]);
    expect(await found(store, { search: 'run' })).toEqual([]);
  });

  test('Chinese words that are typed together are found in any order', async () => {
    const store = open();
    const tasks = { apply: '我想申请一下退款', freight: '退货的运费谁出', coupon: '优惠券已经过期了' };
    for (const [id, task] of Object.entries(tasks)) await desk(store).saying('好。').run(task, { id });
    const searches = { 退款申请: ['apply'], 运费退货: ['freight'], 过期优惠券: ['coupon'], 款退请申: [], 退款运费: [] };
    for (const [search, ids] of Object.entries(searches))
      expect([search, await found(store, { search })]).toEqual([search, ids]);
  });

  test('a deleted run is neither found nor counted, and a new run inherits nothing of it', async () => {
    const store = await filled(open());
    await store.delete({ before: START + 9 * DAY });
    await desk(store).saying('Hi.').run('Afresh', { id: 'looped' });
    expect([await found(store, { search: 'A-10293' }), await found(store, { search: 'afresh' })]).toEqual([
      [],
      ['looped'],
    ]);
    expect((await countTurns(store, {})).turns).toBe(1);
  });

  test('a sub-agent can be left out of a list, and its use is counted once, and in full when its own agent is asked for', async () => {
    const store = open();
    const log = await reference.read('chinese');
    for (const start of [{ runId: 'parent' }, { runId: 'child', agent: 'helper', parent: 'parent' }]) {
      const events = [{ ...log[0], ...start }, ...log.slice(1)] as typeof log;
      await store.append(start.runId, events, summariseLog(events));
    }
    for (const query of [{}, { turnStatus: 'done' }, { search: '巧克力' }] as RunQuery[]) {
      const page = await findRuns(store, { ...query, subAgents: false, limit: 1, count: true });
      expect(page).toMatchObject({ runs: [{ runId: 'parent' }], total: 1 });
    }
    const { tokens } = summariseLog(log);
    expect(await countTurns(store, {})).toMatchObject({ turns: 2, steps: 2, tokens });
    expect(await countTurns(store, { agent: 'helper' })).toMatchObject({ turns: 1, tokens });
  });

  test('a bad query is refused', async () => {
    const store = open();
    for (const query of [{ since: '7d' }, { since: 2, until: 1 }, { unknown: 'yes' }, { search: 7 }, { proof: 'x' }]) {
      await expect(findRuns(store, query as RunQuery)).rejects.toMatchObject({ code: 'CONFIG' });
    }
    await expect(countTurns(store, { sinse: 1 } as never)).rejects.toThrow(/no option "sinse"/);
  });
}

interface Tables {
  open(): Store;
  prefix: string;
  execute(text: string): Promise<unknown>;
  /** Leaves the store as the release before the index made it. */
  dropIndex(): Promise<unknown>;
}

/** Fills the store as the release before the index would have. */
async function storedEarlier(tables: Tables) {
  const store = tables.open();
  for (const run of (await reference.list()).runs.reverse()) {
    const summary = { ...run, latestTurn: undefined, latestTask: undefined, earlierTurns: undefined };
    await store.append(run.runId, await reference.read(run.runId), summary);
  }
  await tables.dropIndex();
  return tables;
}

function migrating(setUp: () => Tables) {
  test('stored runs are indexed once, although several processes start together', async () => {
    const { open } = await storedEarlier(setUp());
    await Promise.all([open(), open(), open()].map(expectTheWeek));
    expect((await open().summary('looped'))?.earlierTurns?.first.status).toBe('stopped');
  });

  test('a run that goes on before it is indexed keeps its earlier turns', async () => {
    const store = (await storedEarlier(setUp())).open();
    await desk(store).saying('Bye.').resume('looped', { message: 'Goodbye' });
    expect(await found(store, { search: 'A-10293 goodbye', turnReason: 'repeat' })).toEqual(['looped']);
    expect((await countTurns(store, {})).turns).toBe(10);
  });

  test('a run that cannot be read is known by its summary, and hides no other', async () => {
    const { open, execute, prefix } = await storedEarlier(setUp());
    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    const id = `(SELECT id FROM ${prefix}runs WHERE run_id = 'waits')`;
    await execute(`UPDATE ${prefix}events SET event = '{' WHERE seq = 2 AND run = ${id}`);
    const store = open();
    expect(await found(store, { search: 'refund' })).toEqual(['approved', 'dropped', 'waits']);
    expect((await longestWaiting(store, {})).total).toBe(1);
    expect(warn.mock.calls[0]?.[0]).toMatch(/"waits" cannot be read/);
  });

  test('the index can be built again', async () => {
    const { open, execute, prefix } = setUp();
    const store = await filled(open());
    await execute(`UPDATE ${prefix}index_turns SET marks = '', status = 'failed'`);
    await execute(
      `INSERT INTO ${prefix}index_todo SELECT id FROM ${prefix}runs EXCEPT SELECT run FROM ${prefix}index_todo`,
    );
    await expectTheWeek(store);
  });

  test('the index of an earlier version is built again', async () => {
    const { open, execute, prefix } = setUp();
    await filled(open());
    await execute(`DELETE FROM ${prefix}index_turns; UPDATE ${prefix}index_version SET version = version - 1`);
    await Promise.all([open(), open()].map(expectTheWeek));
  });

  test('words that thousands of runs have are found, page by page', async () => {
    const { open, execute, prefix } = setUp();
    const copied = 'agent, status, updated_at, seq, summary';
    const store = open();
    const { saying } = desk(store);
    await saying('Yes.').run('red and green', { id: 'both' });
    for (const colour of ['red', 'green']) await saying('Yes.').run(colour, { id: colour });
    // A run with very many messages makes both words common.
    for (const id of ['red', 'green']) {
      const log = await store.read(id);
      const halts = Array.from({ length: 5001 }, (_, n) => ({ ...log.at(-1), answer: id, seq: log.length + n + 1 }));
      await store.append(id, halts as typeof log, { ...summariseLog(log), seq: log.length + halts.length });
    }
    for (let n = 0; n < 12; n++) await saying('Yes.').run('blue', { id: `blue${n}` });
    expect(await found(store, { search: 'green red', limit: 1 })).toEqual(['both']);
    const { runs, next } = await store.list({ search: 'red', limit: 1 });
    expect([runs[0]?.runId, await found(store, { search: 'red', cursor: next })]).toEqual(['red', ['both']]);

    // Behind thousands of newer runs, the words are compared in the whole index.
    await execute(`WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 10000)
      INSERT INTO ${prefix}runs (run_id, created_at, ${copied})
      SELECT 'copy' || n, created_at + n, ${copied} FROM up, ${prefix}runs WHERE run_id = 'blue0'`);
    expect(await found(store, { search: 'green red' })).toEqual(['both']);
    expect(await found(store, { search: 'green red', limit: 5000 })).toEqual(['both']);
    expect(await found(store, { search: 'green red', owner: 'ann' })).toEqual([]);
    expect(await found(store, { search: 'red' })).toEqual(['both', 'red']);
  });
}

describe('the memory store', () => finding(memoryStore));
describe('a store with only the released members', () => finding(() => released(memoryStore())));

describe('SQLite', () => {
  finding(openSqlite);
  migrating(() => {
    const path = scratchPath();
    const execute = async (text: string) => {
      const connection = new Libsql(path);
      connection.exec(text);
      connection.close();
    };
    const drop = (kind: string, names: string[]) => names.map((name) => `DROP ${kind} index_${name};`).join('');
    const all =
      drop('TRIGGER', ['hidden', 'deleted']) +
      drop('TABLE', ['turns', 'texts', 'todo', 'version']) +
      drop('INDEX', ['runs_by_owner']);
    return { open: () => openSqlite(path), prefix: '', execute, dropIndex: () => execute(all) };
  });

  test('a file of format 1 becomes searchable, and is left as it was by a plain list', async () => {
    const [fixture, path] = [new URL('../fixtures/format-1/runs.db', import.meta.url), scratchPath()];
    copyFileSync(fixture, path);
    const reader = openSqlite(path);
    await reader.list();
    await reader.close();
    expect(readFileSync(path).equals(readFileSync(fixture))).toBe(true);
    const store = openSqlite(path);
    expect(await found(store, { search: '已退款' })).toEqual(['done']);
    expect((await countTurns(store, {})).byStatus).toEqual({ done: 1, running: 1, waiting: 1 });
  });

  test('indexing that is cut off is finished by the next process', async () => {
    const [path, from] = [scratchPath(), reference];
    const first = openSqlite(path);
    const log = await from.read('chinese');
    // They are more than one batch.
    for (let n = 0; n < 300; n++) await first.append(`r${n}`, log, { ...summariseLog(log), latestTurn: undefined });
    const counting = countTurns(first, {}).catch((error) => error.code);
    while (!(await first.summary('r0'))?.latestTurn) await new Promise(setImmediate);
    await first.close();
    expect(await counting).toBe('STORE');
    expect((await countTurns(openSqlite(path), {})).turns).toBe(300);
  });

  test('nothing of a deleted run stays in the index', async () => {
    const path = scratchPath();
    const store = await filled(openSqlite(path));
    await store.delete({ before: START + 9 * DAY });
    const connection = new Libsql(path);
    const left = 'SELECT (SELECT count(*) FROM index_turns), (SELECT sum(length(block)) < 50 FROM index_texts_data)';
    expect(connection.prepare(left).raw().get()).toEqual([0, 1]);
    connection.close();
  });
});

describePostgres('search and statistics on PostgreSQL', () => {
  finding(() => freshDatabase().open());
  migrating(() => {
    const { open, schema } = freshDatabase();
    return { open: () => open(), prefix: `${schema}.`, execute: sql, dropIndex: () => sql(toFirstVersion(schema)) };
  });
});

describe('turns', () => {
  test('a stopped turn keeps its account, answer and cost after "ok thanks"', async () => {
    const { saying } = desk(memoryStore());
    const agent = saying({ calls: [{ tool: 'look', args: {} }] });
    const first = await agent.run('Where is my parcel?');
    const second = await saying('You are welcome.').resume(first.runId, { message: 'ok thanks' });
    expect(first.status).toBe('stopped');
    const turns = turnsOf(await agent.store.read(first.runId));
    expect(turns).toMatchObject([
      { ...first, turn: 1, task: 'Where is my parcel?', firstSeq: 1 },
      { ...second, turn: 2, task: 'ok thanks', proof: 'claimed' },
    ]);
    expect(turns[0]?.sections.map(({ kind }) => kind)).toContain('found');
  });

  test('a turn whose approval a message cancelled is stopped, and its change was not run', async () => {
    const [first] = turnsOf(await reference.read('dropped'));
    expect(first).toMatchObject({ status: 'stopped', reason: { code: 'superseded' }, changes: [{ state: 'not_run' }] });
  });

  test('a turn that a message cut short while it waited for a sub-agent has nothing pending', async () => {
    const store = memoryStore();
    const helper = desk(store, 'helper').saying({ calls: [{ tool: 'refund', args: {} }] });
    const model = scriptedModel([{ calls: [{ tool: 'helper', args: { task: 'Do it' } }] }, 'Fine.']);
    const agent = createAgent({ store, model, tools: { helper: helper.asTool({ description: 'Refunds.' }) } });
    const { runId } = await agent.run('Do it');
    await agent.resume(runId, { message: 'Never mind' });
    const [first] = turnsOf(await store.read(runId));
    expect(first).toMatchObject({ reason: { code: 'superseded' }, changes: [{ state: 'not_run' }] });
    const kinds = first.sections.map(({ kind }) => kind);
    expect([kinds.includes('notRun'), kinds.includes('pending')]).toEqual([true, false]);
  });

  test('a summary does not grow with the number of turns', async () => {
    const agent = desk(memoryStore()).saying('Yes.');
    const { runId } = await agent.run('Hello');
    const sizes = [];
    for (let turn = 0; turn < 60; turn++) {
      await agent.resume(runId, { message: 'Again' });
      sizes.push(JSON.stringify(await agent.store.summary(runId)).length);
    }
    expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThan(80);
  });

  test('an export takes the filters of a list, also from a store that does not know them', async () => {
    const lines = await collect(exportRuns(released(reference), { search: 'lamp' }));
    expect(new Set(lines.map((line) => JSON.parse(line).runId))).toEqual(new Set(['dropped']));
  });
});

test("a real sub-agent's tokens and approval are counted once, and its steps are its own", async () => {
  const store = openSqlite();
  const helper = desk(store, 'helper').saying({ calls: [{ tool: 'refund', args: {} }] }, 'Refunded.');
  const model = scriptedModel([{ calls: [{ tool: 'helper', args: { task: 'Refund the lamp' } }] }, 'Refunded.']);
  const agent = createAgent({ store, model, tools: { helper: helper.asTool({ description: 'Refunds.' }) } });
  const { runId, pending } = await agent.run('Refund the lamp');
  const { usage } = await agent.resume(runId, { replies: [{ id: pending[0].id, approved: true }] });
  expect(await countTurns(store, {})).toMatchObject({
    byStatus: { done: 2 },
    steps: 4,
    tokens: usage.inputTokens + usage.outputTokens,
    approvals: { turns: 1, asked: 1, decided: 1 },
  });
});
