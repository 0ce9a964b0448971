import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, ClientConfig, Pool } from 'pg';
import { installed, peerError, provideRequire } from '../../runtime/run/optional.js';
import { closed } from '../contract.js';
import { describeUrl, explain, isPassing, isReadOnly } from './errors.js';
import { migrate } from './schema.js';

export const INSTALL = 'pg@8 pg-boss@12.40.0';

/** A frozen process's open transaction is ended by the server, well before its runs are taken over. */
const BEGIN = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '5s'";

export type Query = <Row>(sql: string, values?: readonly unknown[]) => Promise<Row[]>;

export interface Session {
  query: Query;
  transact<Result>(work: (query: Query) => Promise<Result>): Promise<Result>;
  /** A connection outside the pool, not yet connected. */
  createClient(): Client;
}

export interface Connection {
  readonly schema: string;
  /** The store's name in messages. */
  readonly where: string;
  /**
   * Runs `work`, again and again while the database is away or read-only, so `work` must be safe to repeat.
   * It gives up after the store's `retryMs`, or after `withinMs` if that is less.
   */
  use<Result>(work: (session: Session) => Promise<Result>, withinMs?: number): Promise<Result>;
  close(): Promise<void>;
}

export interface ConnectionOptions {
  schema: string;
  maxConnections: number;
  retryMs: number;
}

/** Connects and migrates on first use. Until that has worked, an absent database is not waited for: the address may be wrong. */
export function createConnection(url: string, { schema, maxConnections, retryMs }: ConnectionOptions): Connection {
  const where = describeUrl(url);
  let opening: Promise<{ pool: Pool; session: Session }> | undefined;
  let opened = false;
  let isClosed = false;

  async function open(): Promise<{ pool: Pool; session: Session }> {
    const { default: pg } = await importPg();
    const config: ClientConfig = {
      connectionString: url,
      fallback_application_name: 'haltwise',
      connectionTimeoutMillis: 10_000,
      query_timeout: 30_000,
      keepAlive: true,
    };
    const pool = new pg.Pool({ ...config, max: maxConnections, allowExitOnIdle: true });
    // A broken connection also fails the query that meets it. Unheard, these events would end the process.
    pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
    const session = createSession(pool, () => new pg.Client(config).on('error', ignore));
    try {
      await migrate(session, schema, where);
    } catch (error) {
      await pool.end();
      throw error;
    }
    opened = true;
    return { pool, session };
  }

  async function use<Result>(work: (session: Session) => Promise<Result>, withinMs = retryMs): Promise<Result> {
    let deadline: number | undefined;
    for (let pause = 20; ; pause = Math.min(pause * 2, 500)) {
      if (isClosed) throw closed();
      try {
        opening ??= open().catch((error: unknown) => {
          opening = undefined;
          throw error;
        });
        return await work((await opening).session);
      } catch (error) {
        deadline ??= performance.now() + Math.min(withinMs, retryMs);
        const mayPass = opened ? isPassing(error) : isReadOnly(error);
        if (!mayPass || performance.now() >= deadline) throw explain(error, where);
      }
      await sleep(pause);
    }
  }

  return {
    schema,
    where,
    use,
    async close() {
      if (isClosed) return;
      isClosed = true;
      await (await opening?.catch(ignore))?.pool.end();
    },
  };
}

function ignore(): undefined {}

function queryOn(target: Pool | Pick<Client, 'query'>): Query {
  // Several statements in one string give a result each.
  return async (sql, values) => [await target.query(sql, values as unknown[])].flat().flatMap((result) => result.rows);
}

function createSession(pool: Pool, createClient: () => Client): Session {
  return {
    query: queryOn(pool),
    createClient,
    async transact(work) {
      const client = await pool.connect();
      try {
        await client.query(BEGIN);
        const result = await work(queryOn(client));
        await client.query('COMMIT');
        client.release();
        return result;
      } catch (error) {
        // Dropping the connection rolls back, whatever state it is in.
        client.release(true);
        throw error;
      }
    },
  };
}

async function importPg(): Promise<typeof import('pg')> {
  provideRequire();
  try {
    return installed(await import(/* turbopackOptional: true */ 'pg'));
  } catch (error) {
    throw peerError(error, 'postgresStore', INSTALL);
  }
}
