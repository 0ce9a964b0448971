import { randomUUID } from 'node:crypto';
import type { RunEvent } from '../../core/contracts/events.js';
import type { RunSummary } from '../../core/contracts/store.js';
import { seqBefore } from '../contract.js';
import { optionalKey, storedName } from '../encoding.js';
import { additionOf } from '../indexing/entries.js';
import type { Query } from './connection.js';
import { additionParts } from './index-writes.js';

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
  const before = seqBefore(runId, events, summary);
  const { status, reason, updatedAt, seq, agent, owner, createdAt } = summary;
  const texts = events.map((event) => JSON.stringify(event));
  const values: unknown[] = [key, token ?? null, before, texts];
  values.push(status, optionalKey(reason), updatedAt, seq, appendId, JSON.stringify(summary));
  if (before === 0) values.push(storedName(agent), optionalKey(owner), createdAt);

  const columns = 'status, reason, updated_at, seq, append_id, summary';
  const leased = `($2::uuid IS NULL OR EXISTS (SELECT FROM ${schema}.leases WHERE run_id = $1 AND token = $2 FOR SHARE))`;
  const writeRun =
    before === 0
      ? `INSERT INTO ${schema}.runs (run_id, ${columns}, agent, owner, created_at)
         SELECT $1, $5, $6, $7, $8, $9, $10, $11, $12, $13 WHERE ${leased} ON CONFLICT DO NOTHING`
      : `UPDATE ${schema}.runs SET (${columns}) = ($5, $6, $7, $8, $9, $10)
         WHERE run_id = $1 AND seq = $3 AND ${leased}`;
  const parts = [
    `run AS (${writeRun} RETURNING id, created_at)`,
    ...additionParts(schema, additionOf(events, summary), values),
  ];
  const sql = `
    WITH ${parts},
    added AS (
      INSERT INTO ${schema}.events (run, seq, event)
      SELECT id, $3::integer + place, event FROM run, unnest($4::text[]) WITH ORDINALITY AS given (event, place)
    )
    SELECT id FROM run`;
  const findOwn = `SELECT id FROM ${schema}.runs WHERE run_id = $1 AND append_id = $2`;

  return async (query) => {
    const [written] = await query<{ id: string }>(sql, values);
    return written?.id ?? (await query<{ id: string }>(findOwn, [key, appendId]))[0]?.id;
  };
}
