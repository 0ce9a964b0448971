import { newerStore } from '../encoding.js';
import { appendFunction, hasAppend } from './append.js';
import type { Query, Session } from './connection.js';
import { hasIndex, makeIndex } from './index-tables.js';

/** Each takes the tables from one version to the next. A released one never changes. */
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
];

/** Names the queue's schema, and the channel on which its jobs are announced. */
export function jobsSchemaOf(schema: string): string {
  return `${schema}_jobs`;
}

/** Safe when several processes start at once. An up-to-date store is only read. */
export async function migrate(session: Session, schema: string, where: string): Promise<void> {
  const isCurrent = (await versionOf(session.query, schema, where)) === MIGRATIONS.length;
  if (isCurrent && (await hasIndex(session.query, schema, where)) && (await hasAppend(session.query, schema))) return;
  await session.transact(async (query) => {
    await query('SELECT pg_advisory_xact_lock(hashtext($1))', [`haltwise ${schema}`]);
    const version = await versionOf(query, schema, where);
    // IF NOT EXISTS, which pg-boss would use for its schema, can miss one that was made a moment ago, and takes a
    // right that the owner of a ready-made schema may lack.
    for (const name of [schema, jobsSchemaOf(schema)]) {
      const found = await query('SELECT FROM pg_namespace WHERE nspname = $1', [name]);
      if (found.length === 0) await query(`CREATE SCHEMA ${name}`);
    }
    for (const migration of MIGRATIONS.slice(version)) await query(migration(schema));
    await query(`UPDATE ${schema}.store_version SET version = $1`, [MIGRATIONS.length]);
    await makeIndex(query, schema, where);
    if (!(await hasAppend(query, schema))) await query(appendFunction(schema));
  });
}

async function versionOf(query: Query, schema: string, where: string): Promise<number> {
  const sql = "SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'store_version'";
  if ((await query(sql, [schema])).length === 0) return 0;
  const [row] = await query<{ version: number }>(`SELECT version FROM ${schema}.store_version`);
  const version = row?.version ?? 0;
  if (version > MIGRATIONS.length) throw newerStore(where, version, MIGRATIONS.length);
  return version;
}
