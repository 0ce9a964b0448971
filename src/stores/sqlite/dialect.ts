// SQLite's side of the shared queries. It keeps the terms in FTS5.
import { setImmediate as letOthersRun } from 'node:timers/promises';
import type { Dialect, Sql } from '../sql/dialect.js';
import { indexTables, isCurrent } from '../sql/indexing.js';
import type { Database } from './database.js';

/** A text's rowid is its run's id, shifted left by this many bits, plus its event's number. */
const SEQ_BITS = 24;
/** Each look into FTS5 costs about as much as reading past this many runs. */
const RUNS_PER_LOOK = 1000;

const isTextOf = (first: string, last = first): string =>
  `index_texts.rowid >= (${first}) << ${SEQ_BITS} AND index_texts.rowid < ((${last}) + 1) << ${SEQ_BITS}`;

export const SQLITE: Dialect = {
  prefix: '',
  position: 'instr',
  // The turns are stored in the order of time, which is how statistics read them.
  turnKey: 'started_at, run, turn',
  using: (index) => (index ? `INDEXED BY ${index}` : 'NOT INDEXED'),
  items: (json) => `json_each(${json})`,
  spell: (terms) => terms.map((term) => term.toString(36)).join(' '),
  addTexts: (run, seq, terms, from) =>
    `INSERT INTO index_texts (rowid, terms) SELECT (${run} << ${SEQ_BITS}) + ${seq}, ${terms} ${from}`,
  removeTexts: (runs) => `DELETE FROM index_texts
    WHERE rowid IN (SELECT index_texts.rowid FROM (${runs}) CROSS JOIN index_texts WHERE ${isTextOf('run')})`,
  lockIndex: [],
  lockRows: '',
};

const FORGET = `
  DELETE FROM index_turns WHERE created_at = OLD.created_at AND run = OLD.id;
  DELETE FROM index_texts WHERE ${isTextOf('OLD.id')};
  DELETE FROM index_todo WHERE run = OLD.id;`;

const TABLES = `
  ${['inserted', 'appended', 'hidden', 'deleted'].map((name) => `DROP TRIGGER IF EXISTS index_${name};`).join('')}
  ${indexTables(SQLITE, { run: 'INTEGER', tableOptions: 'WITHOUT ROWID', markedAlso: ', marks, agent, status' })}
  CREATE VIRTUAL TABLE index_texts USING fts5(terms, content = '', contentless_delete = 1, detail = none, tokenize = ascii);
  CREATE TRIGGER index_hidden AFTER UPDATE OF created_at ON runs BEGIN ${FORGET} END;
  CREATE TRIGGER index_deleted AFTER DELETE ON runs BEGIN ${FORGET} END;`;

export function readIndexVersion(db: Database): number | undefined {
  if (db.all("SELECT 1 FROM sqlite_master WHERE name = 'index_version'").length === 0) return undefined;
  return db.all<{ version: number }>('SELECT version FROM index_version')[0]?.version ?? 0;
}

/** The index is made before the first write or query that needs it, so a file that is only read stays as it was. */
export function createSql(db: Database): Required<Sql> {
  const all: Sql['all'] = (sql, values) => db.use(() => db.all(sql, ...values));
  const hasIndex = (): boolean => isCurrent(readIndexVersion(db), db.path);
  let isMade = false;

  async function makeIndex(): Promise<void> {
    if (!(await db.use(hasIndex))) await db.transact(() => hasIndex() || db.exec(TABLES));
    isMade = true;
  }

  return {
    ...SQLITE,
    where: db.path,
    turnsAtOnce: 10_000,
    eventsAtOnce: 1000,
    all,
    async scan(sql, values) {
      // SQLite works in this thread, so other work gets a turn between two statements.
      await letOthersRun();
      return all(sql, values);
    },
    transact: (begin) =>
      db.transact(() => {
        const steps = begin();
        for (let step = steps.next(); !step.done; ) step = steps.next(db.all(...step.value));
      }),
    makeIndex: () => (isMade ? undefined : makeIndex()),
    selectTexts(given, terms, runs) {
      const select = `SELECT index_texts.rowid >> ${SEQ_BITS} AS run FROM`;
      const matches = `index_texts WHERE index_texts MATCH ${given.text(SQLITE.spell(terms))}`;
      if (!runs) return `${select} ${matches}`;
      // Without MATERIALIZED, SQLite would parse a range's JSON again for every text.
      return `WITH ranges AS MATERIALIZED (
          SELECT value ->> 0 AS low, value ->> 1 AS high FROM json_each(${given.text(JSON.stringify(coverIds(runs)))})
        ) ${select} ranges CROSS JOIN ${matches} AND ${isTextOf('low', 'high')}`;
    },
  };
}

/** Ranges that cover these ids. Ids that lie close together share one. */
function coverIds(ids: readonly number[]): [first: number, last: number][] {
  const ranges: [number, number][] = [];
  for (const id of Float64Array.from(ids).sort()) {
    const range = ranges.at(-1);
    if (range && id - range[1] <= RUNS_PER_LOOK) range[1] = id;
    else ranges.push([id, id]);
  }
  return ranges;
}
