import { newerStore } from '../sql/encoding.js';
import { isCurrent } from '../sql/indexing.js';
import { appendFunction } from './append.js';
import type { Query, Session } from './connection.js';
import { createDialect, postgresIndexTables } from './dialect.js';

/** Each takes the tables from one version to the next. A released one never changes. After any, `append` is made anew. */
const MIGRATIONS: readonly ((schema: string) => string)[] = [
  (schema) => `
    CREATE TABLE ${schema}.store_version (version integer NOT NULL);
    INSERT INTO ${schema}.store_version VALUES (0);
    CREATE TABLE ${schema}.runs (
      id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
      run_id text NOT NULL UNIQUE,
      agent text NOT NULL,
      owner text,
      status text NOT NULL,
      reason text,
      created_at bigint NOT NULL,
      updated_at bigint NOT NULL,
      seq integer NOT NULL,
      append_id uuid NOT NULL,
      summary text NOT NULL
    ) WITH (fillfactor = 80);
    CREATE INDEX runs_by_age ON ${schema}.runs (created_at, id);
    CREATE INDEX runs_by_agent ON ${schema}.runs (agent, created_at, id);
    CREATE INDEX runs_by_owner ON ${schema}.runs (owner, created_at, id);
    CREATE INDEX runs_by_status ON ${schema}.runs (status, created_at, id);
    CREATE INDEX runs_by_reason ON ${schema}.runs (reason, created_at, id);
    CREATE TABLE ${schema}.events (
      run bigint REFERENCES ${schema}.runs ON DELETE CASCADE,
      seq integer,
      event text NOT NULL,
      PRIMARY KEY (run, seq)
    );
    CREATE TABLE ${schema}.leases (
      run_id text PRIMARY KEY,
      token uuid NOT NULL,
      expires_at timestamptz NOT NULL,
      interrupted boolean NOT NULL DEFAULT false
    )`,
  (schema) => `
    ALTER TABLE ${schema}.leases ADD COLUMN aborter text;
    ALTER TABLE ${schema}.runs ADD COLUMN round integer NOT NULL DEFAULT 0;
    CREATE INDEX queued_by_round ON ${schema}.runs (agent, round) WHERE status = 'queued';
    CREATE INDEX queued_by_owner ON ${schema}.runs (agent, coalesce(owner, ''), round) WHERE status = 'queued'`,
  (schema) => `
    DROP FUNCTION IF EXISTS ${schema}.append_1, ${schema}.index_note CASCADE;
    ALTER TABLE ${schema}.runs DROP COLUMN append_id;
    ALTER TABLE ${schema}.events ADD COLUMN append_id uuid;
    CREATE TABLE ${schema}.live_secret AS SELECT gen_random_uuid()::text || gen_random_uuid() AS secret`,
];

/** Names the queue's schema, and the channel on which its jobs are announced. */
export function nameJobsSchema(schema: string): string {
  return `${schema}_jobs`;
}

/** Safe when several processes start at once. An up-to-date store is only read. */
export async function migrate(session: Session, schema: string, where: string): Promise<void> {
  async function inspect(query: Query): Promise<{ version: number; hasIndex: boolean }> {
    const version = (await readVersion(query, schema, 'store_version')) ?? 0;
    if (version > MIGRATIONS.length) throw newerStore(where, version, MIGRATIONS.length);
    return { version, hasIndex: isCurrent(await readVersion(query, schema, 'index_version'), where) };
  }

  const found = await inspect(session.query);
  if (found.version === MIGRATIONS.length && found.hasIndex) return;
  await session.transact(async (query) => {
    await query('SELECT pg_advisory_xact_lock(hashtext($1))', [`haltwise ${schema}`]);
    const { version, hasIndex } = await inspect(query);
    if (version === MIGRATIONS.length && hasIndex) return;
    // IF NOT EXISTS, which pg-boss would use for its schema, can miss one that was made a moment ago, and takes a
    // right that the owner of a ready-made schema may lack.
    for (const name of [schema, nameJobsSchema(schema)]) {
      const found = await query('SELECT FROM pg_namespace WHERE nspname = $1', [name]);
      if (found.length === 0) await query(`CREATE SCHEMA ${name}`);
    }
    for (const migration of MIGRATIONS.slice(version)) await query(migration(schema));
    await query(`UPDATE ${schema}.store_version SET version = $1`, [MIGRATIONS.length]);
    if (!hasIndex) await query(postgresIndexTables(schema));
    await query(appendFunction(createDialect(schema)));
  });
}

/** Undefined if there is no such table. */
async function readVersion(query: Query, schema: string, table: string): Promise<number | undefined> {
  const found = await query('SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = $2', [schema, table]);
  if (found.length === 0) return undefined;
  return (await query<{ version: number }>(`SELECT version FROM ${schema}.${table}`))[0]?.version ?? 0;
}
