import { randomUUID } from 'node:crypto';
import type { RunEvent } from '../../core/contracts/events.js';
import type { RunSummary } from '../../core/contracts/store.js';
import { seqBefore } from '../contract.js';
import { optionalKey, storedName } from '../encoding.js';
import { additionOf } from '../indexing/entries.js';
import { IS_UNENDED, SUPERSEDE } from '../indexing/rows.js';
import type { Query } from './connection.js';
import { indexParts, rowsAsJson } from './index-writes.js';

// Planning the statement of an append takes longer than running it. So it is kept in a function, whose plans each
// connection reuses. A prepared statement would do the same, but fails behind some poolers.

/** A change to the function needs a new name, since processes of the release before go on calling the old one. */
const FUNCTION = 'append_1';
const PARAMETERS = {
  _key: 'text',
  _token: 'uuid',
  _before: 'integer',
  _events: 'text[]',
  _status: 'text',
  _reason: 'text',
  _updated_at: 'bigint',
  _seq: 'integer',
  _append_id: 'uuid',
  _summary: 'text',
  _agent: 'text',
  _owner: 'text',
  _created_at: 'bigint',
  _turns: 'json',
  _texts: 'json',
  _superseded: 'integer',
};
type Parameter = keyof typeof PARAMETERS;
const NAMES = Object.keys(PARAMETERS) as Parameter[];
const PLACES = NAMES.map((_name, place) => `$${place + 1}`).join();

export async function hasAppend(query: Query, schema: string): Promise<boolean> {
  return (await query('SELECT WHERE to_regproc($1) IS NOT NULL', [`${schema}.${FUNCTION}`])).length > 0;
}

/** Without `enable_seqscan = off`, a plan that was made for a new store's small tables would read them whole. */
export function appendFunction(schema: string): string {
  const columns = 'status, reason, updated_at, seq, append_id, summary';
  const values = '_status, _reason, _updated_at, _seq, _append_id, _summary';
  const leased = `(_token IS NULL OR EXISTS (SELECT FROM ${schema}.leases WHERE run_id = _key AND token = _token FOR SHARE))`;
  const insertRun = `INSERT INTO ${schema}.runs (run_id, ${columns}, agent, owner, created_at)
    SELECT _key, ${values}, _agent, _owner, _created_at WHERE ${leased} ON CONFLICT DO NOTHING`;
  const updateRun = `UPDATE ${schema}.runs SET (${columns}) = (${values}) WHERE run_id = _key AND seq = _before AND ${leased}`;
  const statement = (writeRun: string): string => `
    WITH run AS (${writeRun} RETURNING id, created_at),
    ${indexParts(schema, '_turns', '_texts', 'true')},
    superseded AS (
      UPDATE ${schema}.index_turns SET ${SUPERSEDE}
      WHERE _superseded IS NOT NULL AND index_turns.run = (SELECT id FROM run) AND turn = _superseded AND ${IS_UNENDED}
    ),
    added AS (
      INSERT INTO ${schema}.events (run, seq, event)
      SELECT id, _before + place, event FROM run, unnest(_events) WITH ORDINALITY AS given (event, place)
    )
    SELECT id FROM run`;
  return `
    CREATE FUNCTION ${schema}.${FUNCTION}(${NAMES.map((name) => `${name} ${PARAMETERS[name]}`)}) RETURNS SETOF bigint
    LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$ BEGIN
      IF _before = 0 THEN RETURN QUERY ${statement(insertRun)};
      ELSE RETURN QUERY ${statement(updateRun)};
      END IF;
    END $$`;
}

/**
 * Gives a function that stores the events in one statement and returns the run's row, or undefined if another writer
 * came first or has taken the lease. It is safe to call again when a connection breaks during the commit: the row
 * remembers which append wrote it last.
 */
export function prepareAppend(
  schema: string,
  runId: string,
  events: readonly RunEvent[],
  summary: RunSummary,
  token: string | undefined,
): (query: Query) => Promise<string | undefined> {
  const key = storedName(runId);
  const appendId = randomUUID();
  const addition = additionOf(events, summary);
  const [turns, texts] = rowsAsJson(addition ? [{ entries: addition }] : []);
  const given: Record<Parameter, unknown> = {
    _key: key,
    _token: token,
    _before: seqBefore(runId, events, summary),
    _events: events.map((event) => JSON.stringify(event)),
    _status: summary.status,
    _reason: optionalKey(summary.reason),
    _updated_at: summary.updatedAt,
    _seq: summary.seq,
    _append_id: appendId,
    _summary: JSON.stringify(summary),
    _agent: storedName(summary.agent),
    _owner: optionalKey(summary.owner),
    _created_at: summary.createdAt,
    _turns: turns,
    _texts: texts,
    _superseded: addition?.previousTurn,
  };
  const values = NAMES.map((name) => given[name]);
  const sql = `SELECT id FROM ${schema}.${FUNCTION}(${PLACES}) AS id`;
  const findOwn = `SELECT id FROM ${schema}.runs WHERE run_id = $1 AND append_id = $2`;

  return async (query) => {
    const [written] = await query<{ id: string }>(sql, values);
    return written?.id ?? (await query<{ id: string }>(findOwn, [key, appendId]))[0]?.id;
  };
}
