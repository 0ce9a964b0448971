import { setImmediate as letOthersRun } from 'node:timers/promises';
import { numbersIn, type Sql, type Value } from '../indexing/sql.js';
import type { Database } from './database.js';
import { SEQ_BITS, textsOfRun } from './index-tables.js';
import { catchUp, spelled } from './index-writes.js';

/** A look at one run's texts costs about as much as reading past this many runs. */
const RUNS_PER_LOOK = 300;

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
    runsWith: (terms, most) => runsOf(`${matching} LIMIT $2`, spelled(terms), most),
    async narrow(runs, terms) {
      const [low, high] = [runs.reduce((a, b) => Math.min(a, b)), runs.reduce((a, b) => Math.max(a, b))];
      if (high - low > runs.length * RUNS_PER_LOOK) {
        const each = `SELECT value AS run FROM json_each($2) WHERE EXISTS (${matching} AND ${textsOfRun('value')})`;
        return runsOf(each, spelled(terms), JSON.stringify(runs));
      }
      const between = `${matching} AND rowid >= ($2 << ${SEQ_BITS}) AND rowid < ($3 << ${SEQ_BITS})`;
      const found = new Set(await runsOf(between, spelled(terms), low, high + 1));
      return runs.filter((run) => found.has(run));
    },
    async catchUp(which) {
      await makeIndex();
      await catchUp(db, which);
    },
  };
}
