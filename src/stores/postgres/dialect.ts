// PostgreSQL's side of the shared queries. Terms are numbers, so GIN needs no extension and no locale for them.
import type { Dialect, Sql } from '../sql/dialect.js';
import { indexTables } from '../sql/indexing.js';
import type { Connection } from './connection.js';

// The planner takes every word for a common one, and would read the whole table to find a rare one. Compiling a plan
// takes longer than any of these statements.
const SETTINGS = 'SET LOCAL enable_seqscan = off; SET LOCAL jit = off';

/** Indexing locks the rows of its runs, and `delete` would pass over those. So both take this lock first. */
export function lockIndex(schema: string, mode: 'alone' | 'shared'): string {
  return `SELECT pg_advisory_xact_lock${mode === 'shared' ? '_shared' : ''}(hashtext('haltwise index ${schema}'))`;
}

export function createDialect(schema: string): Dialect {
  return {
    prefix: `${schema}.`,
    position: 'strpos',
    turnKey: 'run, turn',
    using: () => '',
    items: (json) => `jsonb_array_elements(${json}::jsonb)`,
    spell: (terms) => `{${terms}}`,
    addTexts: (run, seq, terms, from) =>
      `INSERT INTO ${schema}.index_texts SELECT ${run}, ${seq}, ${terms}::bigint[] ${from} ON CONFLICT DO NOTHING`,
    removeTexts: (runs) => `DELETE FROM ${schema}.index_texts WHERE run IN (${runs})`,
    // Folding a very long log can take longer than a transaction is usually left idle.
    lockIndex: [`${SETTINGS}; SET LOCAL idle_in_transaction_session_timeout = '25s'`, lockIndex(schema, 'alone')],
    lockRows: 'FOR NO KEY UPDATE',
  };
}

export function postgresIndexTables(schema: string): string {
  const run = `bigint NOT NULL REFERENCES ${schema}.runs ON DELETE CASCADE`;
  return `
    ${indexTables(createDialect(schema), { run, tableOptions: 'WITH (fillfactor = 90)', markedAlso: '' })}
    CREATE INDEX index_by_time ON ${schema}.index_turns (started_at);
    CREATE TABLE ${schema}.index_texts (run ${run}, seq integer, terms bigint[] NOT NULL, PRIMARY KEY (run, seq));
    CREATE INDEX index_by_term ON ${schema}.index_texts USING gin (terms) WITH (gin_pending_list_limit = 512)`;
}

export function createSql(db: Connection): Sql {
  const dialect = createDialect(db.schema);
  return {
    ...dialect,
    where: db.where,
    turnsAtOnce: 500_000,
    eventsAtOnce: 4000,
    all: (sql, values) => db.use(({ query }) => query(sql, values)),
    scan: (sql, values) =>
      db.use(({ transact }) =>
        transact(async (query) => {
          await query(SETTINGS);
          return query(sql, values);
        }),
      ),
    transact: (begin) =>
      db.use(({ transact }) =>
        transact(async (query) => {
          const steps = begin();
          for (let step = steps.next(); !step.done; ) {
            const [sql, ...values] = step.value;
            step = steps.next(await query(sql, values));
          }
        }),
      ),
    selectTexts(given, terms, runs) {
      const select = `SELECT run FROM ${db.schema}.index_texts WHERE`;
      const matches = `terms @> ${given.text(dialect.spell(terms))}::bigint[]`;
      // IS TRUE keeps the planner from the index of terms, where it would read every entry of a common word.
      return runs
        ? `${select} run = ANY(${given.text(`{${runs}}`)}::bigint[]) AND (${matches}) IS TRUE`
        : `${select} ${matches}`;
    },
  };
}
