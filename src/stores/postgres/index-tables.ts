import { newerStore } from '../encoding.js';
import { INDEX_VERSION } from '../indexing/entries.js';
import { turnIndexes } from '../indexing/rows.js';
import type { Query } from './connection.js';

/**
 * `index_todo` holds the runs that must be indexed from their logs. A trigger keeps it, so it also has the runs that an
 * earlier release writes. Terms are numbers, so GIN needs no extension and no locale for them.
 */
function indexTables(schema: string): string {
  const run = `bigint NOT NULL REFERENCES ${schema}.runs ON DELETE CASCADE`;
  return `
    CREATE TABLE ${schema}.index_turns (
      run ${run},
      started_at bigint NOT NULL,
      created_at bigint NOT NULL,
      waiting_since bigint,
      wake_at bigint,
      tokens double precision NOT NULL,
      cost_usd double precision,
      turn integer NOT NULL,
      steps integer NOT NULL,
      tool_calls integer NOT NULL,
      seq integer NOT NULL,
      agent text NOT NULL,
      owner text,
      parent text,
      status text NOT NULL,
      reason text,
      marks text NOT NULL,
      waits text,
      PRIMARY KEY (run, turn)
    ) WITH (fillfactor = 90);
    CREATE INDEX index_by_time ON ${schema}.index_turns (started_at);
    ${turnIndexes(`${schema}.`, { holdsMarks: false })};
    CREATE TABLE ${schema}.index_texts (run ${run}, seq integer, terms bigint[] NOT NULL, PRIMARY KEY (run, seq));
    CREATE INDEX index_by_term ON ${schema}.index_texts USING gin (terms) WITH (gin_pending_list_limit = 512);
    CREATE TABLE ${schema}.index_todo (run ${run} PRIMARY KEY);
    CREATE FUNCTION ${schema}.index_note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      IF NEW.seq IS DISTINCT FROM (SELECT seq FROM ${schema}.index_turns WHERE run = NEW.id ORDER BY turn DESC LIMIT 1)
      THEN INSERT INTO ${schema}.index_todo VALUES (NEW.id) ON CONFLICT DO NOTHING;
      END IF;
      RETURN NULL;
    END $$;
    CREATE TRIGGER index_appended AFTER INSERT OR UPDATE OF seq ON ${schema}.runs
      FOR EACH ROW EXECUTE FUNCTION ${schema}.index_note();
    INSERT INTO ${schema}.index_todo SELECT id FROM ${schema}.runs;
    CREATE TABLE ${schema}.index_version (version integer NOT NULL);
    INSERT INTO ${schema}.index_version VALUES (${INDEX_VERSION})`;
}

/** Whether the schema has the index of this version. */
export async function hasIndex(query: Query, schema: string, where: string): Promise<boolean> {
  return (await indexVersionOf(query, schema, where)) === INDEX_VERSION;
}

/** Makes the index's tables, unless they are there. The index of an earlier version is made again from the logs. */
export async function makeIndex(query: Query, schema: string, where: string): Promise<void> {
  const version = await indexVersionOf(query, schema, where);
  if (version === INDEX_VERSION) return;
  if (version !== undefined) {
    await query(`DROP FUNCTION ${schema}.index_note CASCADE; DROP INDEX ${schema}.index_runs_by_owner;
      DROP TABLE ${['turns', 'texts', 'todo', 'version'].map((name) => `${schema}.index_${name}`)}`);
  }
  await query(indexTables(schema));
}

async function indexVersionOf(query: Query, schema: string, where: string): Promise<number | undefined> {
  const sql = "SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'index_version'";
  if ((await query(sql, [schema])).length === 0) return undefined;
  const [{ version = 0 } = {}] = await query<{ version?: number }>(`SELECT version FROM ${schema}.index_version`);
  if (version > INDEX_VERSION) throw newerStore(where, version, INDEX_VERSION);
  return version;
}
