import { resolve } from 'node:path';
import { HaltwiseError } from '../../core/base/errors.js';
import type { RunEvent } from '../../core/contracts/events.js';
import type { RunPage, RunQuery, RunSummary, Store } from '../../core/contracts/store.js';
import { deleteWithChildren } from '../children.js';
import { conflict, needsIndex, type Range, readRange, seqBefore } from '../contract.js';
import { decode, decodeLog, decodePage, listClause, optionalKey, type SummaryRow, storedName } from '../encoding.js';
import { additionOf } from '../indexing/entries.js';
import { inboxOf, listIndexed } from '../indexing/list.js';
import { statsIndexed } from '../indexing/stats.js';
import { createPollingWatchers } from '../polling.js';
import { type Database, openDatabase } from './database.js';
import { deleteRuns } from './delete.js';
import { sqlOf } from './index-reads.js';
import { indexMaker } from './index-tables.js';
import { addToIndex } from './index-writes.js';
import { createLocks } from './locks.js';
import { createReserve } from './reserve.js';
import { emptyLog } from './tidy.js';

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
  const reserve = createReserve(db.path);
  const watchers = createPollingWatchers((runIds) => db.use(() => runIds.map((runId) => headOf(db, runId)?.seq ?? 0)));
  const makeIndex = indexMaker(db);
  const index = sqlOf(db, makeIndex);
  let wrote = false;

  const store: Store = {
    async append(runId, events, summary) {
      if (events.length === 0) return;
      await makeIndex();
      await db.transact('IMMEDIATE', () => writeRun(db, runId, events, summary));
      wrote = true;
      reserve.keep();
      watchers.notify(runId);
    },
    read: (runId, afterSeq, limit) => db.transact('DEFERRED', () => readRun(db, runId, readRange(afterSeq, limit))),
    summary: (runId) =>
      db.use(() => {
        const [row] = db.all<{ summary: string }>('SELECT summary FROM runs WHERE run_id = ?', storedName(runId));
        return row && decode<RunSummary>(row.summary, db.path);
      }),
    list: (query = {}) => (needsIndex(query) ? listIndexed(index, query) : db.use(() => listRuns(db, query))),
    stats: (query = {}) => statsIndexed(index, query),
    inbox: (query = {}) => inboxOf(index, query),
    delete: (filter) => deleteWithChildren(store, filter, (one) => deleteRuns(db, locks, reserve, one)),
    lock: (runId) => db.transact('IMMEDIATE', () => locks.take(storedName(runId))),
    interrupt: (runId, aborter) => db.transact('IMMEDIATE', () => locks.interrupt(storedName(runId), aborter)),
    watch: watchers.add,
    async close() {
      watchers.clear();
      await locks.releaseAll();
      if (wrote) await emptyLog(db, 1);
      db.close();
    },
  };
  return store;
}

function headOf(db: Database, runId: string): Head | undefined {
  return db.all<Head>('SELECT id, seq, status, reason FROM runs WHERE run_id = ?', storedName(runId))[0];
}

function listRuns(db: Database, query: RunQuery): RunPage {
  const { sql, values, limit } = listClause(query);
  return decodePage(db.all<SummaryRow>(`SELECT id, summary FROM runs ${sql}`, ...values), limit, db.path);
}

function readRun(db: Database, runId: string, range: Range): RunEvent[] {
  const head = headOf(db, runId);
  if (!head) return [];
  const sql = 'SELECT event FROM events WHERE run = ? AND seq > ? ORDER BY seq LIMIT ?';
  const texts = db
    .all<{ event: string }>(sql, head.id, range.after, Math.min(range.most, head.seq + 1))
    .map((row) => row.event);
  return decodeLog(texts, range, head.seq, db.path);
}

function writeRun(db: Database, runId: string, events: readonly RunEvent[], summary: RunSummary): void {
  const head = headOf(db, runId) ?? createRun(db, runId, summary);
  if (head.seq !== seqBefore(runId, events, summary)) throw conflict(runId);
  for (const event of events) db.run('INSERT INTO events VALUES (?, ?, ?)', head.id, event.seq, JSON.stringify(event));
  const addition = additionOf(events, summary);
  if (addition) addToIndex(db, head.id, addition);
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
  return headOf(db, runId) as Head;
}
