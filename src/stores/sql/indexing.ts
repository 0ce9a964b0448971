// Keeps the index of a SQL store: `index_turns` has a row for each turn, and `index_texts` the terms of each message and
// answer. An append adds to both. `index_todo` names the runs that must be indexed from their logs before a query.
import { setTimeout as sleep } from 'node:timers/promises';
import type { RunEvent } from '../../core/contracts/events.js';
import type { RunSummary } from '../../core/contracts/store.js';
import { listMarks } from '../../core/stats/marks.js';
import { inboxTime, readRange } from '../contract.js';
import { deriveEntries, type Entries, entriesAdded, warn } from '../entries.js';
import { type Dialect, type Sql, selectIds, type Transaction, type Value } from './dialect.js';
import { decode, decodeLog, newerStore, optionalKey, storedName } from './encoding.js';

/** The index has a version of its own. That of an earlier version is dropped, and made again from the logs. */
const VERSION = 2;
const TODO_AT_ONCE = 5000;
const PAUSE_MS = 10;

/** The columns of `index_turns` that never change. `created_at` is the run's. */
const FIXED = {
  started_at: 'BIGINT',
  turn: 'INTEGER',
  created_at: 'BIGINT',
  agent: 'TEXT',
  owner: 'TEXT',
  parent: 'TEXT',
};
const CHANGING = {
  status: 'TEXT',
  reason: 'TEXT',
  marks: 'TEXT',
  waits: 'TEXT',
  handoff_waits: 'TEXT',
  waiting_since: 'BIGINT',
  wake_at: 'BIGINT',
  steps: 'INTEGER',
  tool_calls: 'INTEGER',
  tokens: 'DOUBLE PRECISION',
  cost_usd: 'DOUBLE PRECISION',
};
const COLUMNS = Object.entries({ ...FIXED, ...CHANGING });

export const HAS_ENDED = "status IN ('done', 'stopped', 'failed')";

/** Whether the index is this version's. `version` is what `index_version` holds, if there is such a table. */
export function isCurrent(version: number | undefined, where: string): boolean {
  if (version !== undefined && version > VERSION) throw newerStore(where, version, VERSION);
  return version === VERSION;
}

/**
 * Makes the index's tables, but for `index_texts`. Most of their indexes are partial, so that a turn enters them once,
 * at its end. They end with the columns that are often tested with them, which saves a look at the table. `markedAlso`
 * are those for `index_marked`: marks can be long, so only an index with no limit on a row's size may hold them.
 */
export function indexTables(
  { prefix, turnKey }: Dialect,
  own: { run: string; tableOptions: string; markedAlso: string },
): string {
  const turns = `ON ${prefix}index_turns`;
  return `
    ${['turns', 'texts', 'todo', 'version'].map((name) => `DROP TABLE IF EXISTS ${prefix}index_${name};`).join('')}
    CREATE TABLE ${prefix}index_turns (
      run ${own.run}, ${COLUMNS.map((column) => column.join(' '))}, PRIMARY KEY (${turnKey})
    ) ${own.tableOptions};
    CREATE INDEX IF NOT EXISTS index_runs_by_owner ON ${prefix}runs (owner, status, created_at, id);
    CREATE INDEX index_by_run ${turns} (created_at, run, turn, started_at, agent);
    CREATE INDEX index_by_status ${turns} (status, created_at, run, started_at, agent) WHERE ${HAS_ENDED};
    CREATE INDEX index_by_owner ${turns} (owner, status, created_at, run) WHERE ${HAS_ENDED} AND owner IS NOT NULL;
    CREATE INDEX index_by_reason ${turns} (reason, created_at, run, started_at, agent) WHERE reason IS NOT NULL;
    CREATE INDEX index_marked ${turns} (created_at, run${own.markedAlso}) WHERE marks <> '';
    CREATE INDEX index_waiting ${turns} (waiting_since, created_at, run, agent, owner) WHERE waiting_since IS NOT NULL;
    CREATE INDEX index_waking ${turns} (created_at, run, wake_at, agent) WHERE wake_at IS NOT NULL;
    CREATE TABLE ${prefix}index_todo (run ${own.run} PRIMARY KEY);
    INSERT INTO ${prefix}index_todo SELECT id FROM ${prefix}runs WHERE status <> '';
    CREATE TABLE ${prefix}index_version (version INTEGER NOT NULL);
    INSERT INTO ${prefix}index_version VALUES (${VERSION});`;
}

/** What an append or a batch does to the index. Each is a JSON array of rows, or null if there are none. */
export type IndexRows = Record<(typeof INDEX_WRITES)[number], string | null>;
export const INDEX_WRITES = ['superseded', 'turns', 'texts', 'todo'] as const;

const field = (name: string, type = 'BIGINT'): string => `CAST(value ->> '${name}' AS ${type})`;

/** For each kind of `IndexRows`, the statement that writes the rows in `json`. `run` gives a row's run. */
export function indexStatement(dialect: Dialect, kind: keyof IndexRows, json: string, run = field('run')): string {
  const { prefix, turnKey } = dialect;
  const from = `FROM ${dialect.items(json)}`;
  const changing = Object.keys(CHANGING);
  // Without a WHERE, SQLite would read ON as the start of a join.
  switch (kind) {
    case 'superseded':
      return `UPDATE ${prefix}index_turns SET status = 'stopped', reason = 'superseded', waiting_since = NULL, wake_at = NULL
        WHERE (created_at, run, turn) = (SELECT ${field('created_at')}, ${run}, ${field('turn', 'INTEGER')} ${from})
        AND NOT ${HAS_ENDED}`;
    case 'turns':
      return `INSERT INTO ${prefix}index_turns (run, ${COLUMNS.map(([name]) => name)})
        SELECT ${run}, ${COLUMNS.map(([name, type]) => field(name, type))} ${from} WHERE true
        ON CONFLICT (${turnKey}) DO UPDATE SET (${changing}) = (${changing.map((name) => `excluded.${name}`)})`;
    case 'texts':
      return dialect.addTexts(run, field('seq', 'INTEGER'), field('terms', 'TEXT'), from);
    case 'todo':
      return `INSERT INTO ${prefix}index_todo SELECT ${run} ${from} WHERE true ON CONFLICT DO NOTHING`;
  }
}

/** The rows that an append adds. `run` may be left out if the statements are given it. */
export function rowsAdded(dialect: Dialect, events: readonly RunEvent[], summary: RunSummary, run?: number): IndexRows {
  const entries = entriesAdded(events, summary);
  const turn = entries?.previousTurn;
  return {
    ...encodeEntries(dialect, entries ? [{ run, entries }] : []),
    superseded: turn === undefined ? null : JSON.stringify([{ run, turn, created_at: summary.createdAt }]),
    todo: entries ? null : JSON.stringify([{ run }]),
  };
}

function encodeEntries(
  dialect: Dialect,
  runs: readonly { run?: number; entries: Entries }[],
): Pick<IndexRows, 'turns' | 'texts'> {
  const turns = runs.flatMap(({ run, entries: { summary, turns } }) =>
    turns.map((turn): Partial<Record<'run' | keyof typeof FIXED | keyof typeof CHANGING, Value>> => {
      const waits = turn.status === 'waiting';
      return {
        run,
        started_at: turn.startedAt,
        turn: turn.turn,
        created_at: summary.createdAt,
        agent: storedName(summary.agent),
        owner: optionalKey(summary.owner),
        parent: optionalKey(summary.parent),
        status: turn.status,
        reason: optionalKey(turn.reason),
        marks: listMarks(turn),
        waits: turn.waits?.join(),
        handoff_waits: turn.handoffWaits?.join(),
        waiting_since: waits ? inboxTime(summary) : undefined,
        wake_at: waits && summary.wakeAt !== undefined ? Math.floor(summary.wakeAt) : undefined,
        steps: turn.steps,
        tool_calls: turn.toolCalls,
        tokens: turn.tokens,
        cost_usd: turn.costUsd,
      };
    }),
  );
  const texts = runs.flatMap(({ run, entries }) =>
    entries.texts.map(({ seq, terms }) => ({ run, seq, terms: dialect.spell(terms) })),
  );
  const encode = (rows: object[]): string | null => (rows.length > 0 ? JSON.stringify(rows) : null);
  return { turns: encode(turns), texts: encode(texts) };
}

/**
 * Indexes the runs that the index is behind on: all of them, or those that wait or waited. A transaction holds up
 * writers, so it works in short batches with pauses. Any number of processes may share the work.
 */
export async function catchUp(sql: Sql, which: 'all' | 'waiting'): Promise<void> {
  const { prefix } = sql;
  await sql.makeIndex?.();
  if ((await sql.all(`SELECT 1 FROM ${prefix}index_todo LIMIT 1`, [])).length === 0) return;
  const waitsOrWaited = `run IN (
    SELECT id FROM ${prefix}runs WHERE status = 'waiting'
    UNION ALL SELECT run FROM ${prefix}index_turns WHERE waiting_since IS NOT NULL
  )`;
  const select = `SELECT run, (SELECT seq FROM ${prefix}runs WHERE id = run) AS seq FROM ${prefix}index_todo
    WHERE run > $1 AND ${which === 'all' ? 'true' : waitsOrWaited} ORDER BY run LIMIT ${TODO_AT_ONCE}`;
  for (let after = 0, isLast = false; !isLast; ) {
    const runs = await sql.all<{ run: number | string; seq: number }>(select, [after]);
    isLast = runs.length < TODO_AT_ONCE;
    if (!isLast) warn(`The store ${sql.where} has many runs that are not indexed yet. Queries wait until they are.`);
    const batch: number[] = [];
    let events = 0;
    for (const row of runs) {
      after = Number(row.run);
      batch.push(after);
      events += row.seq;
      if (events < sql.eventsAtOnce && row !== runs.at(-1)) continue;
      const ids = JSON.stringify(batch.splice(0));
      await sql.transact(() => indexBatch(sql, ids));
      events = 0;
      if (row !== runs.at(-1)) await sleep(PAUSE_MS);
    }
  }
}

function* indexBatch(sql: Sql, wanted: string): Transaction {
  const { prefix } = sql;
  const given = selectIds(sql, '$1');
  for (const statement of sql.lockIndex) yield [statement];
  // Another process may have done some meanwhile.
  const select = `SELECT id, summary FROM ${prefix}runs
    WHERE id IN (SELECT run FROM ${prefix}index_todo WHERE run IN (${given})) ORDER BY id ${sql.lockRows}`;
  const runs = (yield [select, wanted]) as { id: number | string; summary: string }[];
  const logs = new Map(runs.map(({ id }): [number, string[]] => [Number(id), []]));
  const ids = JSON.stringify([...logs.keys()]);
  const events = yield [`SELECT run, event FROM ${prefix}events WHERE run IN (${given}) ORDER BY run, seq`, ids];
  for (const { run, event } of events as { run: number | string; event: string }[]) logs.get(Number(run))?.push(event);

  const indexed = runs.flatMap(({ id, summary }) => {
    const entries = readEntries(summary, logs.get(Number(id)) ?? [], sql.where);
    return entries ? { run: Number(id), entries } : [];
  });
  yield [`DELETE FROM ${prefix}index_todo WHERE run IN (${given})`, ids];
  yield [sql.removeTexts(given), ids];
  const { turns, texts } = encodeEntries(sql, indexed);
  const places = `SELECT created_at, id FROM ${prefix}runs WHERE id IN (${given})`;
  yield [`DELETE FROM ${prefix}index_turns WHERE (created_at, run) IN (${places})`, ids];
  if (turns) yield [indexStatement(sql, 'turns', '$1'), turns];
  if (texts) yield [indexStatement(sql, 'texts', '$1'), texts];
  const summaries = indexed.map(({ run, entries }) => ({ run, summary: JSON.stringify(entries.summary) }));
  yield [
    `UPDATE ${prefix}runs SET summary = given.summary
     FROM (SELECT ${field('run')} AS run, ${field('summary', 'TEXT')} AS summary FROM ${sql.items('$1')}) AS given
     WHERE id = given.run AND runs.summary <> given.summary`,
    JSON.stringify(summaries),
  ];
}

/** Undefined if even the summary cannot be read. Whoever lists or reads that run is told that it is damaged. */
function readEntries(stored: string, events: readonly string[], where: string): Entries | undefined {
  try {
    const summary = decode<RunSummary>(stored, where);
    return deriveEntries(summary, () => decodeLog(events, readRange(), summary.seq, where));
  } catch {
    return undefined;
  }
}
