// The methods of a SQL store that only read. SQLite and PostgreSQL share them.
import type { RunEvent } from '../../core/contracts/events.js';
import type { InboxPage, InboxQuery, RunPage, RunQuery, RunSummary, Store } from '../../core/contracts/store.js';
import {
  capTotal,
  checkInboxQuery,
  MOST_COUNTED,
  needsIndex,
  nextPage,
  PAGE_SIZE,
  type Range,
  readPaging,
  readRange,
  TOP,
} from '../contract.js';
import { allOf, Parameters, type Sql, selectIds, selectNames } from './dialect.js';
import { decode, decodeLog, storedName } from './encoding.js';
import { catchUp } from './indexing.js';
import { findPlaces, testRuns } from './list.js';
import { countIndexed } from './stats.js';

/** PostgreSQL gives large integers as text. */
type SummaryRow = { id: number | string; summary: string };

export function createReads(sql: Sql): Required<Pick<Store, 'read' | 'summary' | 'list' | 'stats' | 'inbox'>> {
  return {
    read: async (runId, afterSeq, limit) => await readLog(sql, runId, readRange(afterSeq, limit)),
    async summary(runId) {
      const select = `SELECT summary FROM ${sql.prefix}runs WHERE run_id = $1`;
      const [row] = await sql.all<SummaryRow>(select, [storedName(runId)]);
      return row && decode<RunSummary>(row.summary, sql.where);
    },
    async list(query = {}) {
      const page = await listPage(sql, query);
      return query.count
        ? { ...page, ...capTotal((await findPlaces(sql, query, TOP, MOST_COUNTED + 1)).length) }
        : page;
    },
    stats: (query = {}) => countIndexed(sql, query),
    inbox: (query = {}) => listInbox(sql, query),
  };
}

/** The number of each run's last event, or 0. */
export async function readLastSeqs(sql: Sql, runIds: readonly string[]): Promise<number[]> {
  const given = new Parameters();
  const select = `SELECT run_id, seq FROM ${sql.prefix}runs WHERE run_id IN (${selectNames(sql, runIds, given)})`;
  const rows = await sql.all<{ run_id: string; seq: number }>(select, given.values);
  const seqs = new Map(rows.map((row) => [row.run_id, row.seq]));
  return runIds.map((runId) => seqs.get(storedName(runId)) ?? 0);
}

async function readLog({ all, prefix, where }: Sql, runId: string, range: Range): Promise<RunEvent[]> {
  const select = `SELECT runs.seq, event FROM ${prefix}runs
    LEFT JOIN ${prefix}events ON run = id AND events.seq > CAST($2 AS BIGINT) AND events.seq <= CAST($3 AS BIGINT)
    WHERE run_id = $1 ORDER BY events.seq`;
  const rows = await all<{ seq: number; event: string | null }>(select, [storedName(runId), range.after, range.upTo]);
  const texts = rows.flatMap((row) => row.event ?? []);
  return decodeLog(texts, range, rows[0]?.seq ?? 0, where);
}

async function listPage(sql: Sql, query: RunQuery): Promise<RunPage> {
  const { limit, after } = readPaging(query);
  if (needsIndex(query)) {
    await catchUp(sql, needsIndex({ ...query, wakeBefore: undefined }) ? 'all' : 'waiting');
    const found = await findPlaces(sql, query, after, limit + 1);
    const ids = found.slice(0, limit).map(({ id }) => id);
    return { runs: await readSummaries(sql, ids, query), ...nextPage(found, limit), filtered: true };
  }
  const given = new Parameters();
  const rows = await sql.all<SummaryRow>(
    `SELECT id, summary FROM ${sql.prefix}runs WHERE ${allOf(testRuns(query, after, given))}
     ORDER BY created_at DESC, id DESC LIMIT ${given.integer(limit + 1)}`,
    given.values,
  );
  const runs = rows.map(({ summary }) => decode<RunSummary>(summary, sql.where));
  const places = runs.map(({ createdAt }, at) => ({ createdAt, id: Number(rows[at]?.id) }));
  return { runs: runs.slice(0, limit), ...nextPage(places, limit) };
}

async function listInbox(sql: Sql, query: InboxQuery): Promise<InboxPage> {
  checkInboxQuery(query);
  const { agent, owner, limit = PAGE_SIZE } = query;
  await catchUp(sql, 'waiting');
  const given = new Parameters();
  const tests = allOf(['waiting_since IS NOT NULL', ...given.equal({ agent, owner })]);
  const from = `FROM ${sql.prefix}index_turns ${sql.using('index_waiting')} WHERE ${tests}`;
  const [count] = await sql.scan<{ total: number | string }>(`SELECT count(*) AS total ${from}`, given.values);
  const oldest = `SELECT run ${from} ORDER BY waiting_since, created_at, run LIMIT ${given.integer(limit)}`;
  const ids = (await sql.scan<{ run: number | string }>(oldest, given.values)).map(({ run }) => Number(run));
  return { runs: await readSummaries(sql, ids, query), total: Number(count?.total) };
}

/** In the order of `ids`. The owner is tested again, because a deleted run's row may be another run's by now. */
async function readSummaries(sql: Sql, ids: readonly number[], { owner }: RunQuery): Promise<RunSummary[]> {
  const given = new Parameters();
  const tests = [`id IN (${selectIds(sql, given.text(JSON.stringify(ids)))})`, ...given.equal({ owner })];
  const select = `SELECT id, summary FROM ${sql.prefix}runs ${sql.using()} WHERE ${allOf(tests)}`;
  const byId = new Map((await sql.scan<SummaryRow>(select, given.values)).map((row) => [Number(row.id), row.summary]));
  return ids.flatMap((id) => byId.get(id) ?? []).map((summary) => decode<RunSummary>(summary, sql.where));
}
