import { setImmediate as letOthersRun } from 'node:timers/promises';
import { numbersIn, type Sql, type Value } from '../indexing/sql.js';
import type { Database } from './database.js';
import { SEQ_BITS } from './index-tables.js';
import { catchUp, spelled } from './index-writes.js';

/** Each look into the index costs about as much as reading past this many runs. */
const RUNS_PER_LOOK = 1000;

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
    async narrow(runs, terms) {
      const inRanges = `SELECT index_texts.rowid >> ${SEQ_BITS} AS run FROM json_each($2) CROSS JOIN index_texts
        WHERE index_texts MATCH $1 AND index_texts.rowid >= (value ->> 0) << ${SEQ_BITS}
          AND index_texts.rowid < ((value ->> 1) + 1) << ${SEQ_BITS}`;
      const found = new Set(await runsOf(inRanges, spelled(terms), JSON.stringify(rangesOf(runs))));
      return runs.filter((run) => found.has(run));
    },
    async catchUp(which) {
      await makeIndex();
      await catchUp(db, which);
    },
  };
}

/** Ranges that cover these ids. Ids that lie close together share one. */
function rangesOf(ids: readonly number[]): [first: number, last: number][] {
  const ranges: [number, number][] = [];
  for (const id of Float64Array.from(ids).sort()) {
    const range = ranges.at(-1);
    if (range && id - range[1] <= RUNS_PER_LOOK) range[1] = id;
    else ranges.push([id, id]);
  }
  return ranges;
}
