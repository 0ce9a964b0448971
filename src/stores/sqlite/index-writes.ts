import { setTimeout as sleep } from 'node:timers/promises';
import type { Term } from '../../core/search/terms.js';
import { type Addition, type Entries, warnOfBacklog } from '../indexing/entries.js';
import {
  COLUMNS,
  entriesOfStored,
  IS_UNENDED,
  nextToIndex,
  RUNNING,
  rowsOf,
  STANDING,
  SUPERSEDE,
  TODO_AT_ONCE,
} from '../indexing/rows.js';
import type { Database } from './database.js';
import { SEQ_BITS, textsOfRun } from './index-tables.js';

/** A transaction blocks this process and every other writer, so old runs are indexed in short batches with pauses. */
const BATCH_MS = 40;
const PAUSE_MS = 10;

const marks = (columns: readonly string[]): string => columns.map(() => '?').join();
const ADD_TURN = `INSERT INTO index_turns (${COLUMNS}, run, created_at)
  SELECT ${marks(COLUMNS)}, id, created_at FROM runs WHERE id = ?`;
const THE_TURN = 'started_at = ? AND run = ? AND turn = ?';
const SET_RUNNING = `UPDATE index_turns SET (${RUNNING}) = (${marks(RUNNING)}) WHERE ${THE_TURN}`;
// Setting an indexed column rewrites its index, changed or not.
const SET_STANDING = `UPDATE index_turns SET (${STANDING}) = (${marks(STANDING)})
  WHERE ${THE_TURN} AND (${STANDING}) IS NOT (${marks(STANDING)})`;
const OF_RUN = 'created_at = (SELECT created_at FROM runs WHERE id = ?1) AND run = ?1';

/** Terms as FTS5 takes them, both in a row and in a query. */
export function spelled(terms: readonly Term[]): string {
  return terms.map((term) => term.toString(36)).join(' ');
}

/** Call it in the append's transaction, before the run's `seq` is set. */
export function addToIndex(db: Database, run: number, addition: Addition): void {
  const { previousTurn } = addition;
  if (previousTurn !== undefined) {
    db.run(`UPDATE index_turns SET ${SUPERSEDE} WHERE ${OF_RUN} AND turn = ?2 AND ${IS_UNENDED}`, run, previousTurn);
  }
  write(db, run, addition);
}

function write(db: Database, run: number, entries: Entries): void {
  for (const row of rowsOf(entries)) {
    const key = [row.started_at, run, row.turn];
    const standing = STANDING.map((column) => row[column]);
    const isKnown = db.run(SET_RUNNING, ...RUNNING.map((column) => row[column]), ...key) > 0;
    if (isKnown) db.run(SET_STANDING, ...standing, ...key, ...standing);
    else db.run(ADD_TURN, ...COLUMNS.map((column) => row[column]), run);
  }
  for (const { seq, terms } of entries.texts) {
    const sql = `INSERT INTO index_texts (rowid, terms) VALUES ((? << ${SEQ_BITS}) + CAST(? AS INTEGER), ?)`;
    db.run(sql, run, seq, spelled(terms));
  }
}

/** Indexes runs from their logs. Each batch is whole or not at all, and any number of processes may share the work. */
export async function catchUp(db: Database, which: 'all' | 'waiting'): Promise<void> {
  if ((await db.use(() => db.all('SELECT 1 FROM index_todo LIMIT 1'))).length === 0) return;
  for (let after = 0; ; ) {
    const runs = (await db.use(() => db.all<{ run: number }>(nextToIndex('', which, '?'), after))).map(
      ({ run }) => run,
    );
    const last = runs[TODO_AT_ONCE - 1];
    if (last) warnOfBacklog(db.path);
    for (let done = 0; done < runs.length; ) {
      done += await db.transact('IMMEDIATE', () => indexBatch(db, runs.slice(done)));
      await sleep(PAUSE_MS);
    }
    if (!last) return;
    after = last;
  }
}

/** Gives how many of the runs there was time for. */
function indexBatch(db: Database, runs: readonly number[]): number {
  const until = performance.now() + BATCH_MS;
  let done = 0;
  for (const run of runs) {
    // Another process may have done it meanwhile.
    if (db.run('DELETE FROM index_todo WHERE run = ?', run) > 0) indexRun(db, run);
    done++;
    if (performance.now() >= until) break;
  }
  return done;
}

function indexRun(db: Database, run: number): void {
  // The turns and the texts are written together, and a look at the texts would make FTS5 write out what it holds.
  if (db.run(`DELETE FROM index_turns WHERE ${OF_RUN}`, run) > 0) {
    db.run(`DELETE FROM index_texts WHERE ${textsOfRun('?1')}`, run);
  }
  const stored = db.all<{ summary: string }>('SELECT summary FROM runs WHERE id = ?', run)[0]?.summary ?? '';
  const events = db.all<{ event: string }>('SELECT event FROM events WHERE run = ? ORDER BY seq', run);
  const entries = entriesOfStored(
    stored,
    events.map(({ event }) => event),
    db.path,
  );
  if (!entries) return;
  write(db, run, entries);
  const summary = JSON.stringify(entries.summary);
  if (summary !== stored) db.run('UPDATE runs SET summary = ? WHERE id = ?', summary, run);
}
