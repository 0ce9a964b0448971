import { type Entries, warnOfBacklog } from '../indexing/entries.js';
import { COLUMNS, entriesOfStored, nextToIndex, RUNNING, rowsOf, STANDING, TODO_AT_ONCE } from '../indexing/rows.js';
import type { Connection, Query } from './connection.js';

/** A batch holds this many runs, or fewer if they have more events than this between them. */
const BATCH = { runs: 200, events: 4000 };
const CHANGING = [...STANDING, ...RUNNING];

/** The rows of the turns and of the texts, each as JSON. */
export function rowsAsJson(all: readonly { id?: string; entries: Entries }[]): [turns: string, texts: string] {
  const turns = all.flatMap(({ id, entries }) => rowsOf(entries).map((row) => ({ ...row, run: id })));
  const texts = all.flatMap(({ id, entries }) => entries.texts.map((text) => ({ ...text, run: id })));
  return [JSON.stringify(turns), JSON.stringify(texts)];
}

/**
 * The parts of a `WITH` that write those rows, from the parameters `turns` and `texts`. They follow a part named `run`,
 * which gives each run's `id` and `created_at`. `isOfRun` tests whether a `given` row is that run's.
 */
export function indexParts(schema: string, turns: string, texts: string, isOfRun: string): string {
  const given = (table: string, rows: string): string =>
    `run JOIN json_populate_recordset(NULL::${schema}.${table}, ${rows}) AS given ON ${isOfRun}`;
  return `
    turns AS (
      INSERT INTO ${schema}.index_turns (run, created_at, ${COLUMNS})
      SELECT run.id, run.created_at, ${COLUMNS.map((column) => `given.${column}`)} FROM ${given('index_turns', turns)}
      ON CONFLICT (run, turn) DO UPDATE SET (${CHANGING}) = (${CHANGING.map((column) => `excluded.${column}`)})
    ),
    texts AS (
      INSERT INTO ${schema}.index_texts SELECT run.id, seq, terms FROM ${given('index_texts', texts)}
      ON CONFLICT DO NOTHING
    )`;
}

/** Indexing locks the rows of its runs, and `delete` would pass over those. So both take this lock first. */
export async function lockIndex(query: Query, schema: string, mode: 'alone' | 'shared'): Promise<void> {
  const take = mode === 'alone' ? 'pg_advisory_xact_lock' : 'pg_advisory_xact_lock_shared';
  await query(`SELECT ${take}(hashtext($1))`, [`haltwise index ${schema}`]);
}

/** Indexes runs from their logs. Each batch is whole or not at all, and any number of processes may share the work. */
export async function catchUp(db: Connection, which: 'all' | 'waiting'): Promise<void> {
  const { schema, where } = db;
  if ((await db.use(({ query }) => query(`SELECT FROM ${schema}.index_todo LIMIT 1`))).length === 0) return;
  const next = nextToIndex(`${schema}.`, which, '$1');
  const select = `SELECT id, seq FROM ${schema}.runs WHERE id = ANY(ARRAY(${next})) ORDER BY id`;
  for (let after = '0'; ; ) {
    const runs = await db.use(({ query }) => query<{ id: string; seq: number }>(select, [after]));
    const last = runs[TODO_AT_ONCE - 1];
    if (last) warnOfBacklog(where);
    for (const ids of batchesOf(runs)) await db.use(({ transact }) => transact((query) => indexBatch(query, db, ids)));
    if (!last) return;
    after = last.id;
  }
}

function* batchesOf(runs: readonly { id: string; seq: number }[]): Generator<string[]> {
  let ids: string[] = [];
  let events = 0;
  for (const { id, seq } of runs) {
    events += seq;
    if (ids.push(id) < BATCH.runs && events < BATCH.events) continue;
    yield ids;
    [ids, events] = [[], 0];
  }
  if (ids.length > 0) yield ids;
}

async function indexBatch(query: Query, { schema, where }: Connection, wanted: string[]): Promise<void> {
  // Folding a very long log can take longer than a transaction is usually left idle.
  await query("SET LOCAL idle_in_transaction_session_timeout = '25s'");
  await lockIndex(query, schema, 'alone');
  // Another process may have done some meanwhile. The rows' locks keep the others from being appended to.
  const runs = await query<{ id: string; summary: string }>(
    `SELECT id, summary FROM ${schema}.runs WHERE id = ANY(ARRAY(SELECT run FROM ${schema}.index_todo WHERE run = ANY($1)))
     FOR NO KEY UPDATE`,
    [wanted],
  );
  const ids = runs.map(({ id }) => id);
  const logs = new Map(ids.map((id): [string, string[]] => [id, []]));
  const read = `SELECT run, event FROM ${schema}.events WHERE run = ANY($1) ORDER BY run, seq`;
  for (const { run, event } of await query<{ run: string; event: string }>(read, [ids])) logs.get(run)?.push(event);
  const all = runs.flatMap(({ id, summary }) => {
    const entries = entriesOfStored(summary, logs.get(id) ?? [], where);
    return entries ? { id, entries } : [];
  });
  for (const table of ['index_todo', 'index_turns', 'index_texts']) {
    await query(`DELETE FROM ${schema}.${table} WHERE run = ANY($1)`, [ids]);
  }
  const values = [
    all.map(({ id }) => id),
    all.map(({ entries }) => JSON.stringify(entries.summary)),
    ...rowsAsJson(all),
  ];
  const run = `run AS (
    UPDATE ${schema}.runs SET summary = given.summary FROM unnest($1::bigint[], $2::text[]) AS given (id, summary)
    WHERE runs.id = given.id RETURNING runs.id, created_at
  )`;
  await query(`WITH ${run}, ${indexParts(schema, '$3', '$4', 'given.run = run.id')} SELECT`, values);
}
