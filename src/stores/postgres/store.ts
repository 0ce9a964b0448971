import { HaltwiseError } from '../../core/base/errors.js';
import type { RunEvent } from '../../core/contracts/events.js';
import type { RunFilter, RunPage, RunQuery, RunSummary, Store } from '../../core/contracts/store.js';
import { deleteWithChildren } from '../children.js';
import { checkFilter, conflict, needsIndex, type Range, readRange } from '../contract.js';
import { decode, decodeLog, decodePage, filterClause, listClause, type SummaryRow, storedName } from '../encoding.js';
import { inboxOf, listIndexed } from '../indexing/list.js';
import { statsIndexed } from '../indexing/stats.js';
import { createPollingWatchers } from '../polling.js';
import { prepareAppend } from './append.js';
import { BACKEND, type Backend } from './backend.js';
import { type Connection, createConnection } from './connection.js';
import { sqlOf } from './index-reads.js';
import { lockIndex } from './index-writes.js';
import { callFor, createJobs } from './jobs.js';
import { createLeases, LAPSED } from './leases.js';
import { createLiveRelay } from './live.js';

export interface PostgresStoreOptions {
  /** Holds the runs; the queue lives in a second schema, this name with `_jobs`. Default `'haltwise'`. */
  schema?: string;
  /** The size of the connection pool. Default 10. */
  maxConnections?: number;
  /** How long a call waits for a database that has gone away. Default 30,000. */
  retryMs?: number;
}

export interface PostgresStore extends Store {
  /** A queued run is taken up by a worker, so whoever enqueued it must not drive it. */
  readonly queues: true;
}

const DELETE_BATCH = 200;

/** Keeps runs in PostgreSQL, for any number of machines. It connects and creates its tables on first use. */
export function postgresStore(url: string, options: PostgresStoreOptions = {}): PostgresStore {
  const db = createConnection(String(url).trim(), checkOptions(options));
  const leases = createLeases(db);
  const index = sqlOf(db);
  const backend: Backend = { db, jobs: createJobs(db), working: new Set() };
  // Polled, because a NOTIFY with each append would make every commit in the database wait its turn.
  const watchers = createPollingWatchers((runIds) => lastSeqs(db, runIds));
  const live = createLiveRelay(db);

  const store: PostgresStore = {
    queues: true,
    async append(runId, events, summary) {
      if (events.length === 0) return;
      const holding = leases.holding(storedName(runId));
      const write = prepareAppend(db.schema, runId, events, summary, holding?.token);
      const call = callFor(summary, holding?.covered || backend.working.has(runId));
      const stored = await db.use<unknown>((session) =>
        call ? backend.jobs.commit(session, call, write) : write(session.query),
      );
      if (!stored) throw conflict(runId);
      if (holding && summary.status === 'running') holding.covered = true;
      watchers.notify(runId);
    },
    read: async (runId, afterSeq, limit) => await readRun(db, runId, readRange(afterSeq, limit)),
    async summary(runId) {
      const sql = `SELECT summary FROM ${db.schema}.runs WHERE run_id = $1`;
      const [row] = await db.use(({ query }) => query<{ summary: string }>(sql, [storedName(runId)]));
      return row && decode<RunSummary>(row.summary, db.where);
    },
    list: (query = {}) => (needsIndex(query) ? listIndexed(index, query) : listRuns(db, query)),
    stats: (query = {}) => statsIndexed(index, query),
    inbox: (query = {}) => inboxOf(index, query),
    delete: (filter) => deleteWithChildren(store, filter, (one) => deleteRuns(db, one)),
    lock: (runId) => leases.take(storedName(runId)),
    interrupt: (runId, aborter) => leases.interrupt(storedName(runId), aborter),
    watch: watchers.add,
    live,
    async close() {
      watchers.clear();
      await live.close();
      await leases.releaseAll();
      await backend.jobs.close();
      await db.close();
    },
  };
  return Object.assign(store, { [BACKEND]: backend });
}

function checkOptions(options: PostgresStoreOptions): Required<PostgresStoreOptions> {
  const { schema = 'haltwise', maxConnections = 10, retryMs = 30_000 } = options;
  if (!/^[a-z_][a-z0-9_]{0,44}$/.test(schema)) {
    throw new HaltwiseError('CONFIG', '`schema` must be up to 45 of a-z, 0-9 and _, and not begin with a digit.');
  }
  if (!Number.isInteger(maxConnections) || maxConnections < 2) {
    throw new HaltwiseError('CONFIG', `\`maxConnections\` must be a whole number from 2, not ${maxConnections}.`);
  }
  if (!(retryMs >= 0)) throw new HaltwiseError('CONFIG', `\`retryMs\` must be 0 or more, not ${retryMs}.`);
  return { schema, maxConnections, retryMs };
}

async function lastSeqs(db: Connection, runIds: string[]): Promise<number[]> {
  const keys = runIds.map(storedName);
  const sql = `SELECT run_id, seq FROM ${db.schema}.runs WHERE run_id = ANY($1)`;
  const rows = await db.attempt(({ query }) => query<{ run_id: string; seq: number }>(sql, [keys]));
  const seqs = new Map(rows.map((row) => [row.run_id, row.seq]));
  return keys.map((key) => seqs.get(key) ?? 0);
}

async function readRun(db: Connection, runId: string, range: Range): Promise<RunEvent[]> {
  const sql = `
    SELECT runs.seq, event FROM ${db.schema}.runs
    LEFT JOIN ${db.schema}.events ON run = id AND events.seq > $2::bigint AND events.seq <= $2::bigint + $3::bigint
    WHERE run_id = $1 ORDER BY events.seq`;
  const rows = await db.use(({ query }) =>
    query<{ seq: number; event: string | null }>(sql, [storedName(runId), range.after, range.most]),
  );
  const texts = rows.flatMap((row) => row.event ?? []);
  return decodeLog(texts, range, rows[0]?.seq ?? 0, db.where);
}

async function listRuns(db: Connection, wanted: RunQuery): Promise<RunPage> {
  const { sql, values, limit } = listClause(wanted);
  const select = `SELECT id, summary FROM ${db.schema}.runs ${sql}`;
  return decodePage(await db.use(({ query }) => query<SummaryRow>(select, values)), limit, db.where);
}

/** In batches, so that clearing out a year of runs is no long transaction. */
async function deleteRuns(db: Connection, filter: RunFilter): Promise<number> {
  checkFilter(filter);
  const { schema } = db;
  const { sql: matches, values } = filterClause(filter);
  const sql = `
    WITH gone AS (
      DELETE FROM ${schema}.runs WHERE id IN (
        SELECT id FROM ${schema}.runs WHERE ${matches}
        AND NOT EXISTS (SELECT FROM ${schema}.leases AS lease WHERE lease.run_id = runs.run_id AND NOT ${LAPSED})
        LIMIT ${DELETE_BATCH} FOR UPDATE SKIP LOCKED
      ) RETURNING run_id
    ),
    tidied AS (DELETE FROM ${schema}.leases AS lease WHERE run_id IN (SELECT run_id FROM gone) AND ${LAPSED})
    SELECT FROM gone`;
  for (let count = 0; ; ) {
    const { length } = await db.use(({ transact }) =>
      transact(async (query) => {
        await lockIndex(query, schema, 'shared');
        return query(sql, values);
      }),
    );
    count += length;
    if (length < DELETE_BATCH) return count;
  }
}
