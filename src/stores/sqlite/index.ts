import { resolve } from 'node:path';
import { HaltwiseError } from '../../core/base/errors.js';
import type { RunEvent } from '../../core/contracts/events.js';
import type { RunSummary, Store } from '../../core/contracts/store.js';
import { conflict, deleteWithChildren, seqBefore } from '../contract.js';
import { optionalKey, storedName } from '../sql/encoding.js';
import { INDEX_WRITES, indexStatement, rowsAdded } from '../sql/indexing.js';
import { createReads, readLastSeqs } from '../sql/reads.js';
import { createPollingWatchers } from '../watchers.js';
import { type Database, openDatabase } from './database.js';
import { deleteRuns, emptyLog, keepReserve } from './delete.js';
import { createSql, SQLITE } from './dialect.js';
import { createLocks } from './locks.js';

const INDEXING = INDEX_WRITES.map((kind) => [kind, indexStatement(SQLITE, kind, '$1')] as const);

interface Head {
  id: number;
  seq: number;
  status: string;
  reason: string | null;
}

/**
 * Keeps runs in a SQLite file, which any number of processes on one machine may share. The file and its folders are
 * created if need be. Throws `STORE` or `FORMAT` for a file that it cannot use, and leaves that file as it was.
 */
export function sqliteStore(path: string): Store {
  if (typeof path !== 'string' || path.trim() === '' || path === ':memory:' || path.includes('://')) {
    throw new HaltwiseError(
      'CONFIG',
      "sqliteStore needs the path of a file, such as 'runs.db'. For memory use memoryStore; for a URL, postgresStore.",
    );
  }
  const db = openDatabase(resolve(path));
  const locks = createLocks(db.path);
  const sql = createSql(db);
  const watchers = createPollingWatchers((runIds) => readLastSeqs(sql, runIds));
  let wrote = false;

  const store: Store = {
    ...createReads(sql),
    async append(runId, events, summary) {
      if (events.length === 0) return;
      await sql.makeIndex();
      const transact = locks.count() > 1 ? db.transactTogether : db.transact;
      await transact(() => writeRun(db, runId, events, summary));
      wrote = true;
      keepReserve(db);
      watchers.notify(runId);
    },
    delete: (filter) => deleteWithChildren(store, filter, (one) => deleteRuns(db, locks, one)),
    lock: (runId) => db.transact(() => locks.take(storedName(runId))),
    interrupt: (runId, aborter) => db.transact(() => locks.interrupt(storedName(runId), aborter)),
    watch: watchers.add,
    async close() {
      watchers.clear();
      await locks.releaseAll();
      await db.finishGroup();
      if (wrote) await emptyLog(db, 1);
      db.close();
    },
  };
  return store;
}

function readHead(db: Database, runId: string): Head | undefined {
  return db.all<Head>('SELECT id, seq, status, reason FROM runs WHERE run_id = ?', storedName(runId))[0];
}

function writeRun(db: Database, runId: string, events: readonly RunEvent[], summary: RunSummary): void {
  const head = readHead(db, runId) ?? createRun(db, runId, summary);
  if (head.seq !== seqBefore(runId, events, summary)) throw conflict(runId);
  for (const event of events) db.run('INSERT INTO events VALUES (?, ?, ?)', head.id, event.seq, JSON.stringify(event));
  const rows = rowsAdded(SQLITE, events, summary, head.id);
  for (const [kind, statement] of INDEXING) if (rows[kind]) db.run(statement, rows[kind]);
  const { seq, updatedAt, status } = summary;
  const text = JSON.stringify(summary);
  db.run('UPDATE runs SET seq = ?, updated_at = ?, summary = ? WHERE id = ?', seq, updatedAt, text, head.id);
  // Setting an indexed column rewrites its index, changed or not.
  const reason = optionalKey(summary.reason);
  if (status !== head.status || reason !== head.reason) {
    db.run('UPDATE runs SET status = ?, reason = ? WHERE id = ?', status, reason, head.id);
  }
}

function createRun(db: Database, runId: string, { agent, owner, createdAt }: RunSummary): Head {
  db.run(
    `INSERT INTO runs (run_id, agent, owner, created_at, status, updated_at, seq, summary)
     VALUES (?, ?, ?, ?, '', 0, 0, '')`,
    storedName(runId),
    storedName(agent),
    optionalKey(owner),
    createdAt,
  );
  return readHead(db, runId) as Head;
}
