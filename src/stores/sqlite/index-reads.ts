import { setImmediate as letOthersRun } from 'node:timers/promises';
import type { Term } from '../../core/search/terms.js';
import { numbersIn, type Sql, type Value } from '../indexing/sql.js';
import type { Database } from './database.js';
import { SEQ_BITS } from './index-tables.js';
import { catchUp, spelled } from './index-writes.js';

/** Each look into the index costs about as much as reading past this many runs. */
const RUNS_PER_LOOK = 1000;
/** A search of the whole index reads this many runs in one statement, so that none blocks for long. */
const RUNS_AT_ONCE = 20_000;

/** The ids of runs, with both ends. */
type Range = [first: number, last: number];

/** `makeIndex` is called before any query. */
export function sqlOf(db: Database, makeIndex: () => Promise<void> | undefined): Sql {
  async function all<Row>(sql: string, values: readonly Value[]): Promise<Row[]> {
    // SQLite works in this thread, so other work gets a turn between two statements.
    await letOthersRun();
    return db.use(() => db.all<Row>(sql.replaceAll('$', '?'), ...values));
  }

  async function runsOf(select: string, ...values: Value[]): Promise<number[]> {
    const [row] = await all<{ runs: string | null }>(`SELECT group_concat(run) AS runs FROM (${select})`, values);
    return numbersIn(row?.runs);
  }

  function runsIn(ranges: readonly Range[], terms: readonly Term[]): Promise<number[]> {
    // Without MATERIALIZED, SQLite would parse a range's JSON again for every text.
    const select = `WITH ranges AS MATERIALIZED (
        SELECT (value ->> 0) << ${SEQ_BITS} AS low, ((value ->> 1) + 1) << ${SEQ_BITS} AS high FROM json_each($2)
      )
      SELECT index_texts.rowid >> ${SEQ_BITS} AS run FROM ranges CROSS JOIN index_texts
      WHERE index_texts MATCH $1 AND index_texts.rowid >= low AND index_texts.rowid < high`;
    return runsOf(select, spelled(terms), JSON.stringify(ranges));
  }

  async function narrow(runs: readonly number[], terms: readonly Term[]): Promise<number[]> {
    const found = new Set(await runsIn(rangesOf(runs), terms));
    return runs.filter((run) => found.has(run));
  }

  async function runsWithAll([first = [], ...others]: readonly (readonly Term[])[]): Promise<number[]> {
    const ends = 'SELECT min(id) AS run FROM runs UNION ALL SELECT max(id) FROM runs';
    const [lowest = 1, highest = 0] = await runsOf(ends);
    const found: number[] = [];
    for (let from = lowest; from <= highest; from += RUNS_AT_ONCE) {
      let runs = await runsIn([[from, from + RUNS_AT_ONCE - 1]], first);
      for (const word of others) if (runs.length > 0) runs = await narrow(runs, word);
      for (const run of new Set(runs)) found.push(run);
    }
    return found;
  }

  const matching = `SELECT rowid >> ${SEQ_BITS} AS run FROM index_texts WHERE index_texts MATCH $1`;
  return {
    where: db.path,
    prefix: '',
    position: 'instr',
    turnsAtOnce: 10_000,
    using: (index) => (index ? `INDEXED BY ${index}` : 'NOT INDEXED'),
    among: (column, parameter) => `${column} IN (SELECT value FROM json_each(${parameter}))`,
    all,
    runsWith: (terms, most) => runsOf(`${matching} LIMIT CAST($2 AS INTEGER)`, spelled(terms), most),
    runsWithAll,
    narrow,
    async catchUp(which) {
      await makeIndex();
      await catchUp(db, which);
    },
  };
}

/** Ranges that cover these ids. Ids that lie close together share one. */
function rangesOf(ids: readonly number[]): Range[] {
  const ranges: Range[] = [];
  for (const id of Float64Array.from(ids).sort()) {
    const range = ranges.at(-1);
    if (range && id - range[1] <= RUNS_PER_LOOK) range[1] = id;
    else ranges.push([id, id]);
  }
  return ranges;
}
