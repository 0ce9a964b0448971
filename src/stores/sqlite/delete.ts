import { setTimeout as sleep, setImmediate as yieldToIo } from 'node:timers/promises';
import { HaltwiseError } from '../../core/base/errors.js';
import type { RunFilter } from '../../core/contracts/store.js';
import { checkFilter } from '../contract.js';
import { type Clause, filterClause } from '../encoding.js';
import type { Database } from './database.js';
import { mayBeFull } from './errors.js';
import type { Locks } from './locks.js';
import type { Reserve } from './reserve.js';
import { emptyLog, scrub } from './tidy.js';

// A transaction blocks this process and every other writer. So runs are deleted in short batches, and each batch is
// followed by a pause of the same length, in which the others can write.

/** How long a batch goes on, and how many events one statement deletes. */
interface Pace {
  ms: number;
  events: number;
}

const USUAL: Pace = { ms: 15, events: 16 };
/** On a full disk, a batch must fit in the space that the reserve gave back. */
const ONE_BY_ONE: Pace = { ms: 0, events: 1 };
const RUNS_PER_LOOK = 1000;
/** The `created_at` of a run that is partly deleted. No list reaches it, and the next `delete` finishes it. */
const HIDDEN = Number.MAX_SAFE_INTEGER;

export async function deleteRuns(db: Database, locks: Locks, reserve: Reserve, filter: RunFilter): Promise<number> {
  checkFilter(filter);
  const matches = filterClause(filter);
  let pace = USUAL;
  let count = 0;

  async function remove(ids: number[]): Promise<void> {
    for (let left = ids; ; ) {
      const began = performance.now();
      try {
        const batch = await db.transact('IMMEDIATE', () => deleteBatch(db, locks, matches, left, pace));
        count += batch.deleted;
        left = left.slice(batch.seen);
        if (batch.isLast && ids.length <= 1) return;
        await sleep(Math.min(performance.now() - began, 100));
        if (batch.isLast) return;
      } catch (error) {
        if (!mayBeFull(error)) throw error;
        if (pace === ONE_BY_ONE) throw noRoom(db.path, count, error);
        pace = ONE_BY_ONE;
        reserve.spend();
      }
      if (pace === ONE_BY_ONE) await emptyLog(db, 5);
    }
  }

  for await (const ids of candidates(db, filter)) await remove(ids);
  if (count > 0) await scrub(db);
  return count;
}

/** Gives the rows that match, a page at a time, without shutting out any writer. The last page may be empty. */
async function* candidates(db: Database, { before, ...indexed }: RunFilter): AsyncIterable<number[]> {
  const { sql, values } = filterClause(indexed);
  // The time of the last event has no index, so it is tested here: a look in SQL could read the whole table.
  const select = `SELECT id, created_at, updated_at FROM runs WHERE ${sql || 'true'} AND (created_at, id) > (?, ?)
    ORDER BY created_at, id LIMIT ${RUNS_PER_LOOK}`;
  for (let after = [Number.MIN_SAFE_INTEGER, 0]; ; await yieldToIo()) {
    const rows = await db.use(() =>
      db.all<{ id: number; created_at: number; updated_at: number }>(select, ...values, ...after),
    );
    const ids = rows.filter((row) => before === undefined || row.updated_at < before).map(({ id }) => id);
    const last = rows[RUNS_PER_LOOK - 1];
    if (ids.length > 0 || !last) yield ids;
    if (!last) return;
    after = [last.created_at, last.id];
  }
}

/** Finishes the partly deleted runs, and then deletes as many of `ids` as there is time for. */
function deleteBatch(
  db: Database,
  locks: Locks,
  matches: Clause,
  ids: readonly number[],
  pace: Pace,
): { seen: number; deleted: number; isLast: boolean } {
  const until = performance.now() + pace.ms;
  const batch = { seen: 0, deleted: 0, isLast: false };
  for (const { id } of db.all<{ id: number }>('SELECT id FROM runs WHERE created_at = ?', HIDDEN)) {
    if (!erase(db, id, pace, until)) return batch;
  }
  for (const id of ids) {
    batch.seen++;
    // The run may have changed since it was found.
    const sql = `SELECT run_id FROM runs WHERE ${matches.sql} AND id = ?`;
    const [run] = db.all<{ run_id: string }>(sql, ...matches.values, id);
    if (!run || locks.isHeld(run.run_id)) continue;
    batch.deleted++;
    if (!erase(db, id, pace, until) || performance.now() >= until) return batch;
  }
  return { ...batch, isLast: true };
}

/** Deletes a run. If time runs out first, it hides what is left, so that nobody ever reads part of a log. */
function erase(db: Database, id: number, pace: Pace, until: number): boolean {
  const some = `DELETE FROM events WHERE rowid IN (SELECT rowid FROM events WHERE run = ? LIMIT ${pace.events})`;
  while (db.run(some, id) === pace.events) {
    if (performance.now() < until) continue;
    // No run's stored name begins with a bare quotation mark and a word.
    const hide = `UPDATE runs SET run_id = '"deleted ' || id, agent = '', owner = NULL, status = '', reason = NULL,
      created_at = ?, summary = '' WHERE id = ?`;
    db.run(hide, HIDDEN, id);
    return false;
  }
  db.run('DELETE FROM runs WHERE id = ?', id);
  return true;
}

function noRoom(path: string, count: number, cause: unknown): HaltwiseError {
  return new HaltwiseError(
    'STORE',
    `The store ${path} could not go on after deleting ${count} runs: the disk is full or failing. Deleting needs a few free megabytes, so remove some other file and delete again.`,
    { cause },
  );
}
