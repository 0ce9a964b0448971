import { atLeast, checkOptions, type Rule, wholeNumber } from '../../core/base/options.js';
import type { Store } from '../../core/contracts/store.js';
import { conflict, type Deletion, deleteWithChildren } from '../contract.js';
import { Parameters, testFilter } from '../sql/dialect.js';
import { storedName } from '../sql/encoding.js';
import { createReads, readLastSeqs } from '../sql/reads.js';
import { createPollingWatchers } from '../watchers.js';
import { prepareAppend } from './append.js';
import { type Connection, createConnection } from './connection.js';
import { createDialect, createSql, lockIndex } from './dialect.js';
import { BACKEND, type Backend, callFor, createJobs } from './jobs.js';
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

const OPTIONS: Record<keyof PostgresStoreOptions, Rule> = {
  schema: [
    (value) => typeof value === 'string' && /^[a-z_][a-z0-9_]{0,44}$/.test(value),
    'up to 45 of a-z, 0-9 and _, and not begin with a digit',
  ],
  maxConnections: wholeNumber(2),
  retryMs: atLeast(0),
};

/** Keeps runs in PostgreSQL, for any number of machines. It connects and creates its tables on first use. */
export function postgresStore(url: string, options: PostgresStoreOptions = {}): PostgresStore {
  checkOptions(options, OPTIONS, 'postgresStore');
  const { schema = 'haltwise', maxConnections = 10, retryMs = 30_000 } = options;
  const db = createConnection(String(url).trim(), { schema, maxConnections, retryMs });
  const leases = createLeases(db);
  const sql = createSql(db);
  const backend: Backend = { db, jobs: createJobs(db), working: new Set() };
  // Polled, because a NOTIFY with each append would make every commit in the database wait its turn.
  const watchers = createPollingWatchers((runIds) => readLastSeqs(sql, runIds));
  const live = createLiveRelay(db);

  const store: PostgresStore = {
    ...createReads(sql),
    queues: true,
    async append(runId, events, summary) {
      if (events.length === 0) return;
      const key = storedName(runId);
      const holding = leases.holding(key);
      const write = prepareAppend(sql, runId, events, summary, () => leases.holding(key)?.token);
      const call = callFor(summary, holding?.covered || backend.working.has(runId));
      const stored = await db.use<unknown>((session) =>
        call ? backend.jobs.commit(session, call, write) : write(session.query),
      );
      if (!stored) throw conflict(runId);
      if (holding && summary.status === 'running') holding.covered = true;
      watchers.notify(runId);
    },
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

/** In batches, so that clearing out a year of runs is no long transaction. */
async function deleteRuns(db: Connection, filter: Deletion): Promise<number> {
  const { schema } = db;
  const given = new Parameters();
  const sql = `
    WITH gone AS (
      DELETE FROM ${schema}.runs WHERE id IN (
        SELECT id FROM ${schema}.runs WHERE ${testFilter(createDialect(schema), filter, given)}
        AND NOT EXISTS (SELECT FROM ${schema}.leases AS lease WHERE lease.run_id = runs.run_id AND NOT ${LAPSED})
        LIMIT ${DELETE_BATCH} FOR UPDATE SKIP LOCKED
      ) RETURNING run_id
    ),
    tidied AS (DELETE FROM ${schema}.leases AS lease WHERE run_id IN (SELECT run_id FROM gone) AND ${LAPSED})
    SELECT FROM gone`;
  for (let count = 0; ; ) {
    const { length } = await db.use(({ transact }) =>
      transact(async (query) => {
        await query(lockIndex(schema, 'shared'));
        return query(sql, given.values);
      }),
    );
    count += length;
    if (length < DELETE_BATCH) return count;
  }
}
