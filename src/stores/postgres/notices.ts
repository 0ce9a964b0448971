import type { Client } from 'pg';
import type { Connection } from './connection.js';

/** One connection that hears and sends the notifications of a channel. Whatever goes wrong, they are only lost. */
export interface NoticeLine {
  /** Connects, unless it is connected or has just failed to. */
  open(): void;
  /** Does nothing while there is no connection. */
  send(payloads: string[]): Promise<void>;
  close(): Promise<void>;
}

const RETRY_MS = 1000;

/** `onNotice` does not hear what this line has sent itself. If `onOpen` fails, the line is opened again later. */
export function createNoticeLine(
  db: Connection,
  channel: string,
  onOpen: () => Promise<void> | void,
  onNotice: (payload: string) => void,
): NoticeLine {
  let ready: Client | undefined;
  let opening: Promise<void> | undefined;
  /** A connection takes one query at a time. */
  let sending = Promise.resolve();
  let triedAt = Number.NEGATIVE_INFINITY;
  let isClosed = false;

  async function connect(): Promise<void> {
    const client = await db.use(async (session) => session.createClient(), 0);
    const drop = (): void => {
      if (ready === client) ready = undefined;
      void client.end();
    };
    try {
      await client.on('error', drop).connect();
      const { rows } = await client.query<{ pid: number }>('SELECT pg_backend_pid() AS pid');
      client.on('notification', ({ processId, payload = '' }) => processId !== rows[0]?.pid && onNotice(payload));
      await client.query(`LISTEN ${channel}`);
      // Like the pool's idle connections, it does not keep the process alive.
      (client as Client & Pick<NodeJS.Timeout, 'unref'>).unref();
      ready = client;
      await onOpen();
    } catch {
      drop();
    }
  }

  return {
    open() {
      if (ready || opening || isClosed || performance.now() - triedAt < RETRY_MS) return;
      triedAt = performance.now();
      opening = connect()
        .catch(ignore)
        .finally(() => {
          opening = undefined;
        });
    },
    send(payloads) {
      const sql = 'SELECT pg_notify($1, payload) FROM unnest($2::text[]) AS payload';
      if (payloads.length > 0)
        sending = sending.then(() => ready?.query(sql, [channel, payloads])).then(ignore, ignore);
      return sending;
    },
    async close() {
      isClosed = true;
      await opening;
      const client = ready as (Client & Pick<NodeJS.Timeout, 'ref'>) | undefined;
      ready = undefined;
      client?.ref();
      await client?.end();
    },
  };
}

function ignore(): void {}
