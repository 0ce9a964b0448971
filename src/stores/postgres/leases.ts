import { randomUUID } from 'node:crypto';
import type { Aborter } from '../../core/contracts/outcome.js';
import type { Lease } from '../../core/contracts/store.js';
import { createPoller } from '../watchers.js';
import type { Connection } from './connection.js';

// A lease is a row that its holder keeps renewing, by the database's clock. It outlives a restart of the database
// and runs out under a frozen holder; a session's advisory lock would do neither. Every append shows the lease's
// token, so a holder that was replaced can store nothing.

/** Shorter than a job's heartbeat, so that the run is free by the time that its job is handed on. */
const EXPIRY = "now() + interval '8 seconds'";
const RELEASE_WITHIN_MS = 3000;
const RENEW_EVERY_MS = 1000;
const INTERRUPT_EVERY_MS = 200;

/** After a restart of the database, holders get a moment to renew before anyone may replace them. */
export const LAPSED = "(lease.expires_at < now() AND pg_postmaster_start_time() < now() - interval '3 seconds')";

export interface Holding {
  readonly token: string;
  readonly lease: Lease;
  /** Has an append under this lease made sure that a job looks after the run? */
  covered: boolean;
  /** Has the writer been told to abort? */
  told: boolean;
}

interface LeaseRow {
  token: string;
  interrupted: boolean;
  /** The JSON of an `Aborter`. */
  aborter: string | null;
}

export interface Leases {
  take(key: string): Promise<Lease | undefined>;
  holding(key: string): Holding | undefined;
  interrupt(key: string, aborter?: Aborter): Promise<boolean>;
  releaseAll(): Promise<void>;
}

export function createLeases(db: Connection): Leases {
  const table = `${db.schema}.leases`;
  const held = new Map<string, Holding>();
  const pollers = [
    createPoller(RENEW_EVERY_MS, () => held.size > 0, renew),
    createPoller(INTERRUPT_EVERY_MS, () => held.size > 0, deliverInterrupts),
  ];

  async function renew(): Promise<void> {
    const sql = `UPDATE ${table} SET expires_at = ${EXPIRY} WHERE run_id = ANY($1) AND token = ANY($2)`;
    const values = [[...held.keys()], [...held.values()].map(({ token }) => token)];
    await db.use(({ query }) => query(sql, values), 0);
  }

  /** A writer that has been replaced is interrupted too: nothing that it does can be stored. */
  async function deliverInterrupts(): Promise<void> {
    const holdings = new Map(held);
    const sql = `SELECT token, interrupted, aborter FROM ${table} WHERE run_id = ANY($1)`;
    const rows = await db.use(({ query }) => query<LeaseRow>(sql, [[...holdings.keys()]]), 0);
    const byToken = new Map(rows.map((row) => [row.token, row]));
    for (const [key, holding] of holdings) {
      const row = byToken.get(holding.token);
      if (!row || row.interrupted) tell(key, holding, row?.aborter);
    }
  }

  function tell(key: string, holding: Holding, aborter: string | null | undefined): void {
    if (held.get(key) !== holding || holding.told || !holding.lease.onInterrupt) return;
    holding.told = true;
    holding.lease.onInterrupt(aborter ? (JSON.parse(aborter) as Aborter) : undefined);
  }

  async function release(key: string, token: string): Promise<void> {
    if (held.get(key)?.token !== token) return;
    held.delete(key);
    const sql = `DELETE FROM ${table} WHERE run_id = $1 AND token = $2`;
    // If this fails, the lease runs out by itself.
    await db.use(({ query }) => query(sql, [key, token]), RELEASE_WITHIN_MS).catch(() => undefined);
  }

  return {
    async take(key) {
      if (held.has(key)) return undefined;
      const token = randomUUID();
      const sql = `
        INSERT INTO ${table} AS lease (run_id, token, expires_at) VALUES ($1, $2, ${EXPIRY})
        ON CONFLICT (run_id) DO UPDATE SET token = $2, expires_at = ${EXPIRY}
        WHERE lease.token = $2 OR ${LAPSED}
        RETURNING token, interrupted, aborter`;
      const [taken] = await db.use(({ query }) => query<LeaseRow>(sql, [key, token]));
      if (!taken) return undefined;
      const lease: Lease = { release: () => release(key, token) };
      const holding = { token, lease, covered: false, told: false };
      held.set(key, holding);
      // An interrupt that a dead holder never heard reaches its successor before that can make a call.
      if (taken.interrupted) setImmediate(tell, key, holding, taken.aborter);
      for (const poller of pollers) poller.start();
      return lease;
    },
    holding: (key) => held.get(key),
    async interrupt(key, aborter) {
      const sql = `
        UPDATE ${table} AS lease SET interrupted = true, aborter = CASE WHEN $3 OR aborter IS NULL THEN $2 ELSE aborter END
        WHERE run_id = $1 AND NOT ${LAPSED} RETURNING token`;
      const values = [key, aborter ? JSON.stringify(aborter) : null, aborter?.role === 'operator'];
      return (await db.use(({ query }) => query(sql, values))).length > 0;
    },
    async releaseAll() {
      await Promise.all([...held.values()].map(({ lease }) => lease.release()));
    },
  };
}
