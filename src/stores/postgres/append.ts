// Planning the statements of an append takes longer than running them. So they are kept in a function, whose plans each
// connection reuses. A prepared statement would do the same, but fails behind some poolers.
import { randomUUID } from 'node:crypto';
import { HaltwiseError } from '../../core/base/errors.js';
import type { RunEvent } from '../../core/contracts/events.js';
import type { RunSummary } from '../../core/contracts/store.js';
import { seqBefore } from '../contract.js';
import type { Dialect } from '../sql/dialect.js';
import { optionalKey, storedName } from '../sql/encoding.js';
import { INDEX_WRITES, indexStatement, rowsAdded } from '../sql/indexing.js';
import type { Query } from './connection.js';

const PARAMETERS = {
  key: 'text',
  token: 'uuid',
  before: 'integer',
  events: 'text[]',
  status: 'text',
  reason: 'text',
  updated_at: 'bigint',
  seq: 'integer',
  append_id: 'uuid',
  summary: 'text',
  agent: 'text',
  owner: 'text',
  created_at: 'bigint',
  superseded: 'text',
  turns: 'text',
  texts: 'text',
  todo: 'text',
};
const NAMES = Object.keys(PARAMETERS) as (keyof typeof PARAMETERS)[];
const PLACES = NAMES.map((_name, place) => `$${place + 1}`).join();

/** What the function gives in place of a run's row if the caller's lease is gone. */
const NO_LEASE = '0';

/**
 * The function gives the run's row, or null if another append came first. It is safe to call again when a connection
 * breaks during the commit: each event remembers which append wrote it, whatever was appended since.
 * Without `enable_seqscan = off`, a plan that was made for a new store's small tables would read them whole.
 */
export function appendFunction(dialect: Dialect): string {
  const { prefix } = dialect;
  const columns = 'status, reason, updated_at, seq, summary';
  const values = '_status, _reason, _updated_at, _seq, _summary';
  const indexing = INDEX_WRITES.map(
    (kind) => `IF _${kind} IS NOT NULL THEN ${indexStatement(dialect, kind, `_${kind}`, '_run')}; END IF;`,
  );
  return `
    DROP FUNCTION IF EXISTS ${prefix}append;
    CREATE FUNCTION ${prefix}append(${NAMES.map((name) => `_${name} ${PARAMETERS[name]}`)}) RETURNS bigint
    LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
    DECLARE
      _run bigint;
      _may boolean := _token IS NULL OR EXISTS (SELECT FROM ${prefix}leases WHERE run_id = _key AND token = _token FOR SHARE);
    BEGIN
      IF _may AND _before = 0 THEN
        INSERT INTO ${prefix}runs (run_id, ${columns}, agent, owner, created_at)
        VALUES (_key, ${values}, _agent, _owner, _created_at) ON CONFLICT DO NOTHING RETURNING id INTO _run;
      ELSIF _may THEN
        -- A queued run that gets a message keeps its place in the queue.
        UPDATE ${prefix}runs SET (${columns}, round) = (${values}, CASE WHEN status = 'queued' THEN round ELSE 0 END)
        WHERE run_id = _key AND seq = _before RETURNING id INTO _run;
      END IF;
      IF _run IS NULL THEN
        SELECT run INTO _run FROM ${prefix}events
        WHERE run = (SELECT id FROM ${prefix}runs WHERE run_id = _key) AND seq = _seq AND append_id = _append_id;
        RETURN coalesce(_run, CASE WHEN NOT _may THEN ${NO_LEASE} END);
      END IF;
      INSERT INTO ${prefix}events (run, seq, event, append_id)
      SELECT _run, _before + place, event, _append_id FROM unnest(_events) WITH ORDINALITY AS given (event, place);
      ${indexing.join('\n')}
      RETURN _run;
    END $$`;
}

/**
 * Gives a function that stores the events and returns the run's row, or undefined if another append came first.
 * `currentToken` gives the token of this process's lease on the run, if it has one. The function throws `RUN_BUSY` if
 * that lease has passed to another.
 */
export function prepareAppend(
  dialect: Dialect,
  runId: string,
  events: readonly RunEvent[],
  summary: RunSummary,
  currentToken: () => string | undefined,
): (query: Query) => Promise<string | undefined> {
  const given = {
    key: storedName(runId),
    token: currentToken(),
    before: seqBefore(runId, events, summary),
    events: events.map((event) => JSON.stringify(event)),
    status: summary.status,
    reason: optionalKey(summary.reason),
    updated_at: summary.updatedAt,
    seq: summary.seq,
    append_id: randomUUID(),
    summary: JSON.stringify(summary),
    agent: storedName(summary.agent),
    owner: optionalKey(summary.owner),
    created_at: summary.createdAt,
    ...rowsAdded(dialect, events, summary),
  };
  return async function write(query): Promise<string | undefined> {
    const values = NAMES.map((name) => given[name]);
    const [row] = await query<{ id: string | null }>(`SELECT ${dialect.prefix}append(${PLACES}) AS id`, values);
    if (row?.id !== NO_LEASE) return row?.id ?? undefined;
    if (given.token === currentToken()) {
      throw new HaltwiseError('RUN_BUSY', `Run ${JSON.stringify(runId)} was taken over by another writer.`);
    }
    // A writer waits for its appends before it lets go. So this one is a sender's, in the process of a writer that has.
    given.token = undefined;
    return write(query);
  };
}
