import { numbersIn, type Sql } from '../indexing/sql.js';
import type { Connection } from './connection.js';
import { catchUp } from './index-writes.js';

// The planner takes every word for a common one, and would read the whole table to find a rare one. Compiling a plan
// takes longer than any of these statements.
const SETTINGS = 'SET LOCAL enable_seqscan = off; SET LOCAL jit = off';

export function sqlOf(db: Connection): Sql {
  const all = <Row>(sql: string, values: readonly unknown[]): Promise<Row[]> =>
    db.use(({ transact }) =>
      transact(async (query) => {
        await query(SETTINGS);
        return query<Row>(sql, [...values]);
      }),
    );

  async function runsOf(rest: string, ...values: unknown[]): Promise<number[]> {
    const select = `SELECT run FROM ${db.schema}.index_texts WHERE terms @> $1::bigint[] ${rest}`;
    const sql = `SELECT string_agg(run::text, ',') AS runs FROM (${select}) AS found`;
    return numbersIn((await all<{ runs: string | null }>(sql, values))[0]?.runs);
  }

  return {
    where: db.where,
    prefix: `${db.schema}.`,
    position: 'strpos',
    turnsAtOnce: 500_000,
    using: () => '',
    among: (column, parameter) => `${column} = ANY(translate(${parameter}, '[]', '{}')::bigint[])`,
    all,
    runsWith: (terms, most) => runsOf('LIMIT $2', terms, most),
    narrow: (runs, terms) => runsOf('AND run = ANY($2::bigint[]) GROUP BY run', terms, `{${runs}}`),
    catchUp: (which) => catchUp(db, which),
  };
}
