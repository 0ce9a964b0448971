import { resolve } from 'node:path';
import { HaltwiseError } from '../../core/base/errors.js';
import type { RunEvent } from '../../core/contracts/events.js';
import type { RunSummary, Store } from '../../core/contracts/store.js';
import { checkFilter, conflict, seqBefore } from '../contract.js';
import {
  decode,
  decodeLog,
  decodePage,
  filterClause,
  listClause,
  optionalKey,
  type SummaryRow,
  storedName,
} from '../encoding.js';
import { createPollingWatchers } from '../polling.js';
import { type Database, openDatabase } from './database.js';
import { createLocks } from './locks.js';
import { emptyLog, scrub } from './tidy.js';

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
  const watchers = createPollingWatchers((runIds) => db.use(() => runIds.map((runId) => headOf(db, runId)?.seq ?? 0)));
  let wrote = false;

  return {
    async append(runId, events, summary) {
      if (events.length === 0) return;
      await db.transact('IMMEDIATE', () => writeRun(db, runId, events, summary));
      wrote = true;
      watchers.notify(runId);
    },
    read: (runId, afterSeq = 0) => db.transact('DEFERRED', () => readRun(db, runId, Math.max(0, afterSeq))),
    summary: (runId) =>
      db.use(() => {
        const [row] = db.all<{ summary: string }>('SELECT summary FROM runs WHERE run_id = ?', storedName(runId));
        return row && decode<RunSummary>(row.summary, db.path);
      }),
    list: (query = {}) =>
      db.use(() => {
        const { sql, values, limit } = listClause(query);
        return decodePage(db.all<SummaryRow>(`SELECT id, summary FROM runs ${sql}`, ...values), limit, db.path);
      }),
    async delete(filter) {
      checkFilter(filter);
      const { sql, values } = filterClause(filter);
      const count = await db.transact('IMMEDIATE', () => {
        const rows = db.all<{ id: number; run_id: string }>(`SELECT id, run_id FROM runs WHERE ${sql}`, ...values);
        const idle = rows.filter((row) => !locks.isHeld(row.run_id));
        for (const { id } of idle) {
          db.run('DELETE FROM events WHERE run = ?', id);
          db.run('DELETE FROM runs WHERE id = ?', id);
        }
        return idle.length;
      });
      if (count > 0) await scrub(db);
      return count;
    },
    lock: (runId) => db.transact('IMMEDIATE', () => locks.take(storedName(runId))),
    interrupt: (runId) => db.transact('IMMEDIATE', () => locks.interrupt(storedName(runId))),
    watch: watchers.add,
    async close() {
      watchers.clear();
      await locks.releaseAll();
      if (wrote) await emptyLog(db, 1);
      db.close();
    },
  };
}

function headOf(db: Database, runId: string): Head | undefined {
  return db.all<Head>('SELECT id, seq, status, reason FROM runs WHERE run_id = ?', storedName(runId))[0];
}

function readRun(db: Database, runId: string, afterSeq: number): RunEvent[] {
  const head = headOf(db, runId);
  if (!head) return [];
  const sql = 'SELECT event FROM events WHERE run = ? AND seq > ? ORDER BY seq';
  const texts = db.all<{ event: string }>(sql, head.id, afterSeq).map((row) => row.event);
  return decodeLog(texts, afterSeq, head.seq, db.path);
}

function writeRun(db: Database, runId: string, events: readonly RunEvent[], summary: RunSummary): void {
  const head = headOf(db, runId) ?? createRun(db, runId, summary);
  if (head.seq !== seqBefore(runId, events, summary)) throw conflict(runId);
  for (const event of events) db.run('INSERT INTO events VALUES (?, ?, ?)', head.id, event.seq, JSON.stringify(event));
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
