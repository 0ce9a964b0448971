import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { type PostgresStoreOptions, postgresStore } from 'haltwise/postgres';
import pg from 'pg';
import { describe, onTestFinished } from 'vitest';

export const POSTGRES = process.env.HALTWISE_TEST_POSTGRES ?? '';

/** A suite that needs a database, and says so when it has none. */
export function describePostgres(name: string, suite: () => void) {
  if (!POSTGRES) process.stderr.write(`Skipped "${name}": it needs PostgreSQL. Run: .ci/postgres.sh npm test\n`);
  describe.skipIf(!POSTGRES)(name, suite);
}

export async function sql(text: string, values?: unknown[]) {
  const client = new pg.Client(POSTGRES);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** An empty schema for this test. Each store that `open` gives stands for another process. */
export function freshDatabase() {
  const schema = `test_${randomUUID().replaceAll('-', '')}`;
  onTestFinished(async () => {
    await sql(`DROP SCHEMA IF EXISTS ${schema}, ${schema}_jobs CASCADE`);
  });
  return {
    schema,
    open(options: PostgresStoreOptions = {}, url = POSTGRES) {
      const store = postgresStore(url, { schema, ...options });
      onTestFinished(() => store.close());
      return store;
    },
    /** The jobs that are not finished. */
    jobs: () =>
      sql(`SELECT split_part(name, '/', 1) AS queue, start_after <= now() AS due
           FROM ${schema}_jobs.job WHERE state <= 'active' ORDER BY name`),
    /** Stands for the ten seconds in which nobody hears from any holder of a lease or a job. */
    async skipSilence() {
      await sql(`UPDATE ${schema}.leases SET expires_at = now() - interval '1 minute'`);
      await sql(`UPDATE ${schema}_jobs.job SET start_after = now() WHERE state = 'created' AND name <> 'timers'`);
      await sql(`UPDATE ${schema}_jobs.job SET heartbeat_on = now() - interval '1 minute' WHERE state = 'active'`);
    },
  };
}

/** A loopback relay to the test database, for breaking connections. */
export async function flakyRelay() {
  const target = new URL(POSTGRES);
  const sockets = new Set<Socket>();
  let down = false;
  let trap: { text: string; after: string } | undefined;
  let onLost: (() => void) | undefined;
  let lostReplies = 0;

  const server = createServer((client) => {
    if (down) return void client.destroy();
    const database = connect(Number(target.port || 5432), target.hostname);
    let doomed = false;
    let marked = false;
    for (const socket of [client, database]) {
      sockets.add(socket.setNoDelay());
      socket.on('error', () => {});
      socket.on('close', () => [client, database].map((each) => sockets.delete(each.destroy())));
    }
    client.on('data', (data) => {
      if (trap && data.includes(trap.after)) marked = true;
      if (trap && marked && data.includes(trap.text)) [doomed, trap] = [true, undefined];
      database.write(data);
    });
    database.on('data', (data) => {
      if (!doomed) return void client.write(data);
      lostReplies++;
      onLost?.();
      client.destroy();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = new URL(POSTGRES);
  url.host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  onTestFinished(() => void server.close());

  return {
    url: url.href,
    goDown() {
      down = true;
      for (const socket of sockets) socket.destroy();
    },
    comeBack() {
      down = false;
    },
    /**
     * The next request that holds this text reaches the database, and its connection breaks before the reply. Only a
     * connection that has sent `after` counts, since pg-boss has transactions of its own under way.
     */
    loseReplyTo(text: string, after = text, then?: () => void) {
      onLost = then;
      trap = { text, after };
    },
    lostReplies: () => lostReplies,
  };
}
