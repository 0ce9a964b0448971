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

  async function runsOf(select: string, ...values: unknown[]): Promise<number[]> {
    const sql = `SELECT string_agg(run::text, ',') AS runs FROM (${select}) AS found`;
    return numbersIn((await all<{ runs: string | null }>(sql, values))[0]?.runs);
  }

  const textsWith = (place: number): string => `${db.schema}.index_texts WHERE terms @> $${place}::bigint[]`;

  /** The runs of each word are packed 64 to a number, which is quicker than a join of so many rows. */
  function withAll(words: readonly unknown[]): string {
    const packed = words.map(
      (_word, place) =>
        `SELECT run / 64 AS block, bit_or(1::bigint << (run % 64)::int) AS bits FROM ${textsWith(place + 1)} GROUP BY 1`,
    );
    const shared = `SELECT block, bit_and(bits) AS bits FROM (${packed.join(' UNION ALL ')}) AS packed
      GROUP BY block HAVING count(*) = ${words.length} AND bit_and(bits) <> 0`;
    return `SELECT block * 64 + place AS run FROM (${shared}) AS shared, generate_series(0, 63) AS place
      WHERE (bits >> place) & 1 = 1 ORDER BY 1`;
  }

  // IS TRUE keeps the planner from the index of terms, where it would read every entry of a common word.
  const narrowing = `SELECT DISTINCT run FROM ${db.schema}.index_texts
    WHERE run = ANY($2::bigint[]) AND (terms @> $1::bigint[]) IS TRUE`;

  return {
    where: db.where,
    prefix: `${db.schema}.`,
    position: 'strpos',
    turnsAtOnce: 500_000,
    using: () => '',
    // With `= ANY`, the planner may walk the whole list of runs and search the array for each.
    among: (column, parameter) => `${column} IN (SELECT json_array_elements_text(${parameter}::json)::bigint)`,
    all,
    runsWith: (terms, most) => runsOf(`SELECT run FROM ${textsWith(1)} LIMIT $2`, terms, most),
    runsWithAll: (words) => runsOf(withAll(words), ...words),
    narrow: (runs, terms) => runsOf(narrowing, terms, `{${runs}}`),
    catchUp: (which) => catchUp(db, which),
  };
}
