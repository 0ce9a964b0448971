// Deleting from SQLite: in short batches, on a full disk too, and leaving nothing of a run behind.
import { randomBytes } from 'node:crypto';
import { existsSync, rmSync, statfsSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep, setImmediate as yieldToIo } from 'node:timers/promises';
import { HaltwiseError } from '../../core/base/errors.js';
import type { Deletion } from '../contract.js';
import { Parameters, testFilter } from '../sql/dialect.js';
import type { Database } from './database.js';
import { readIndexVersion, SQLITE } from './dialect.js';
import { mayBeFull } from './errors.js';
import type { Locks } from './locks.js';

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
/** SQLite writes a deletion to its log first, so even deleting needs free space. A file beside the store keeps some. */
const RESERVE_BYTES = 512 * 1024;
/** A rewrite blocks this process and every writer for about 20 ms a megabyte. */
const REWRITE_UP_TO_BYTES = 4 * 2 ** 20;
const RUNS_PER_LOOK = 1000;
/** The `created_at` of a run that is partly deleted. No list reaches it, and the next `delete` finishes it. */
const HIDDEN = Number.MAX_SAFE_INTEGER;

export async function deleteRuns(db: Database, locks: Locks, filter: Deletion): Promise<number> {
  let pace = USUAL;
  let count = 0;

  async function remove(ids: number[]): Promise<void> {
    for (let left = ids; ; ) {
      const began = performance.now();
      try {
        const batch = await db.transact(() => deleteBatch(db, locks, filter, left, pace));
        count += batch.deleted;
        left = left.slice(batch.seen);
        if (batch.isLast && ids.length <= 1) return;
        await sleep(Math.min(performance.now() - began, 100));
        if (batch.isLast) return;
      } catch (error) {
        if (!mayBeFull(error)) throw error;
        if (pace === ONE_BY_ONE) throw noRoom(db.path, count, error);
        pace = ONE_BY_ONE;
        rmSync(reserveFile(db), { force: true });
      }
      if (pace === ONE_BY_ONE) await emptyLog(db, 5);
    }
  }

  for await (const ids of candidates(db, filter)) await remove(ids);
  if (count > 0) await scrub(db);
  return count;
}

/** Gives the rows that match, a page at a time, without shutting out any writer. The last page may be empty. */
async function* candidates(db: Database, { before, ...indexed }: Deletion): AsyncIterable<number[]> {
  const given = new Parameters();
  // The time of the last event has no index, so it is tested here: a look in SQL could read the whole table.
  const select = `SELECT id, created_at, updated_at FROM runs WHERE ${testFilter(SQLITE, indexed, given)} AND (created_at, id) > (?, ?)
    ORDER BY created_at, id LIMIT ${RUNS_PER_LOOK}`;
  for (let after = [Number.MIN_SAFE_INTEGER, 0]; ; await yieldToIo()) {
    const rows = await db.use(() =>
      db.all<{ id: number; created_at: number; updated_at: number }>(select, ...given.values, ...after),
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
  filter: Deletion,
  ids: readonly number[],
  pace: Pace,
): { seen: number; deleted: number; isLast: boolean } {
  const until = performance.now() + pace.ms;
  const given = new Parameters();
  const select = `SELECT run_id FROM runs WHERE ${testFilter(SQLITE, filter, given)} AND id = ?`;
  const batch = { seen: 0, deleted: 0, isLast: false };
  for (const { id } of db.all<{ id: number }>('SELECT id FROM runs WHERE created_at = ?', HIDDEN)) {
    if (!erase(db, id, pace, until)) return batch;
  }
  for (const id of ids) {
    batch.seen++;
    // The run may have changed since it was found.
    const [run] = db.all<{ run_id: string }>(select, ...given.values, id);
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

const reserveFile = ({ path }: Database): string => `${path}-reserve`;

// Nothing below throws: it follows work that is committed already, and a full disk must not make that look failed.

/** Makes the reserve, once the store is larger than it and the disk has room to spare. */
export function keepReserve(db: Database): void {
  try {
    if (existsSync(reserveFile(db)) || statSync(db.path).size < RESERVE_BYTES) return;
    const { bavail, bsize } = statfsSync(dirname(db.path));
    // A file system that compresses would store zeros in no space at all.
    if (bavail * bsize >= 2 * RESERVE_BYTES) writeFileSync(reserveFile(db), randomBytes(RESERVE_BYTES));
  } catch {
    // The store works without a reserve, and the next append tries again.
  }
}

/** Moves the write-ahead log into the file and truncates it, unless readers are in the way at every try. */
export async function emptyLog(db: Database, tries: number): Promise<void> {
  for (let left = tries; left > 0; left--) {
    const rows = await db.use(() => db.all<{ busy: number }>('PRAGMA wal_checkpoint(TRUNCATE)')).catch(() => []);
    if (!rows[0]?.busy) return;
    if (left > 1) await sleep(20);
  }
}

/**
 * Clears away what is left of deleted runs. `secure_delete` has zeroed their rows, but old pages linger in the log,
 * and a row that once moved to another page can have left a piece behind, which only a rewrite removes.
 */
async function scrub(db: Database): Promise<void> {
  const rewrite = (): void => {
    // FTS5 only marks a row as deleted, until it next merges the segment that holds it.
    if (readIndexVersion(db) !== undefined) db.exec("INSERT INTO index_texts (index_texts) VALUES ('optimize')");
    db.exec('VACUUM');
  };
  await db.use(() => statSync(db.path).size <= REWRITE_UP_TO_BYTES && rewrite()).catch(() => undefined);
  await emptyLog(db, 25);
}
