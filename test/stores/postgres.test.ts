import { createHash, randomUUID } from 'node:crypto';
import { inspect } from 'node:util';
import { postgresStore } from 'haltwise/postgres';
import pg from 'pg';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openStore } from '../../src/stores/open.js';
import { explain } from '../../src/stores/postgres/errors.js';
import { describePostgres, flakyRelay, freshDatabase, POSTGRES, sql } from '../support/postgres.js';
import { conformance } from './conformance.js';
import { eventually, put, said, startProcess, summaryAt, toFirstVersion } from './support.js';

test.each([{ schema: 'a; drop' }, { schema: '' }, { maxConnections: 0 }, { retryMs: -1 }, { shema: 'a' }])(
  '%o is refused',
  (options) => {
    expect(() => postgresStore('postgres://127.0.0.1/runs', options)).toThrow(Object.keys(options)[0]);
  },
);

test.each([
  ['SELF_SIGNED_CERT_IN_CHAIN', 'self-signed certificate in certificate chain', /sslrootcert=ca.pem/],
  ['UNABLE_TO_VERIFY_LEAF_SIGNATURE', 'unable to verify the first certificate', /sslrootcert=ca.pem/],
  ['ERR_TLS_CERT_ALTNAME_INVALID', "Hostname/IP does not match certificate's altnames", /by the host name/],
  ['28000', 'no pg_hba.conf entry for host "h", user "u", database "d", no encryption', /add sslmode=verify-full/],
  ['28P01', 'password authentication failed', /Check the user and the password/],
])('the error %s comes with its remedy', (code, message, advice) => {
  expect(explain(Object.assign(new Error(message), { code }), 'postgres://db').message).toMatch(advice);
});

describePostgres('the PostgreSQL store', () => {
  conformance(() => {
    const { open } = freshDatabase();
    return [open(), open()];
  });

  test('several processes can start on an empty database at once', async () => {
    const { open, jobs } = freshDatabase();
    await Promise.all([1, 2, 3, 4, 5, 6].map((n) => put(open({ retryMs: 0 }), `r${n}`, 1, { status: 'queued' })));
    expect(await jobs()).toHaveLength(6);
  });

  test('processes that all find the queue missing, and then install it in turn, all succeed', async () => {
    const { open, jobs, schema } = freshDatabase();
    // The connection that made our tables comes second: its caches do not tell it of a schema made while it waits.
    const stores = [open(), open()];
    await stores[1].list();
    const blocker = new pg.Client(POSTGRES);
    await blocker.connect();
    onTestFinished(() => blocker.end());
    // The lock under which pg-boss installs itself.
    const hash = `encode(sha224((current_database() || '.pgboss.${schema}_jobs')::bytea), 'hex')`;
    await blocker.query(`SELECT pg_advisory_lock(('x' || ${hash})::bit(64)::bigint)`);
    const blocked = `SELECT FROM pg_stat_activity WHERE wait_event = 'advisory' AND query LIKE '%${schema}%'`;
    const puts: Promise<unknown>[] = [];
    for (const store of stores) {
      puts.push(put(store, `r${puts.length}`, 1, { status: 'queued' }));
      await eventually(async () => expect(await sql(blocked)).toHaveLength(puts.length));
    }
    await blocker.query('SELECT pg_advisory_unlock_all()');
    await Promise.all(puts);
    expect(await jobs()).toHaveLength(2);
  });

  test('a user who may create no schema can work in two that were made for them', async () => {
    const { open, jobs, schema } = freshDatabase();
    const password = randomUUID();
    await sql(`CREATE ROLE ${schema} LOGIN PASSWORD '${password}'`);
    onTestFinished(async () => void (await sql(`DROP OWNED BY ${schema} CASCADE; DROP ROLE ${schema}`)));
    const store = open({}, Object.assign(new URL(POSTGRES), { username: schema, password }).href);
    await expect(store.list()).rejects.toThrow(/must own the two schemas/);
    await sql(`CREATE SCHEMA AUTHORIZATION ${schema}; CREATE SCHEMA ${schema}_jobs AUTHORIZATION ${schema}`);
    await put(store, 'r', 1, { status: 'queued' });
    expect(await jobs()).toHaveLength(1);
  });

  test.each(['user', 'pg_runs'])('the reserved name %s is explained', async (schema) => {
    await expect(freshDatabase().open({ schema }).list()).rejects.toThrow(/`schema` a name that is not reserved/);
  });

  test('tables of the first version are brought up to date with their runs', async () => {
    const { open, schema } = freshDatabase();
    await put(open(), 'old', 1, { status: 'queued' });
    await sql(toFirstVersion(schema));
    const store = open();
    await put(store, 'new', 1, { status: 'queued' });
    expect([await store.read('old'), await store.interrupt('old')]).toEqual([[said(1)], false]);
  });

  test.each([
    ['sslmode=verify-full', /Turn TLS on in the server/],
    ['sslrootcert=missing.pem', /Check the paths/],
  ])('a URL with %s is explained', async (options, advice) => {
    await expect(freshDatabase().open({}, `${POSTGRES}?${options}`).list()).rejects.toThrow(advice);
  });

  test('tables of a newer version are refused and left as they were', async () => {
    const { open, schema } = freshDatabase();
    await put(open(), 'r');
    await sql(`UPDATE ${schema}.store_version SET version = 99`);
    await expect(put(open(), 'r', 2)).rejects.toMatchObject({ code: 'FORMAT' });
    expect(await sql(`SELECT version, seq FROM ${schema}.store_version, ${schema}.events`)).toEqual([
      { version: 99, seq: 1 },
    ]);
  });

  test('a run gets the job that its state calls for, and a wake-up pulls a later job forward', async () => {
    const { open, jobs } = freshDatabase();
    const store = open();
    await put(store, 'r', 1, { status: 'running' });
    expect(await jobs()).toEqual([{ queue: 'runs', due: false }]);
    await put(store, 'r', 2, { status: 'waiting', wakeAt: Number.MAX_SAFE_INTEGER });
    await put(store, 'r', 3, { status: 'queued' });
    await put(store, 'waits for ever', 1, { status: 'waiting' });
    expect(await jobs()).toEqual([
      { queue: 'runs', due: true },
      { queue: 'timers', due: false },
    ]);
  });

  test('an event is not stored without its job, nor a job without its event', async () => {
    const { open, jobs, schema } = freshDatabase();
    const store = open();
    await put(store, 'first', 1, { status: 'queued' });
    await put(store, 'r');
    await expect(put(store, 'r', 5, { status: 'queued' })).rejects.toMatchObject({ code: 'CONFLICT' });
    await sql(`ALTER TABLE ${schema}_jobs.job ADD CHECK (false) NOT VALID`);
    await expect(put(store, 'r', 2, { status: 'queued' })).rejects.toMatchObject({ code: 'STORE' });
    expect(await store.read('r')).toEqual([said(1)]);
    expect(await jobs()).toHaveLength(1);
  });

  test('a writer that was replaced is interrupted and can append nothing, even before its successor has', async () => {
    const { open, schema } = freshDatabase();
    const [frozen, successor] = [open(), open()];
    const onInterrupt = vi.fn();
    const lease = Object.assign((await frozen.lock('r')) ?? expect.fail(), { onInterrupt });
    await put(frozen, 'r');
    await eventually(async () => {
      await sql(`UPDATE ${schema}.leases SET expires_at = now()`);
      expect(await successor.lock('r')).toBeDefined();
    });
    await expect(put(frozen, 'r', 2)).rejects.toMatchObject({ code: 'RUN_BUSY' });
    await eventually(() => expect(onInterrupt).toHaveBeenCalledOnce());
    await lease.release();
    expect(await frozen.lock('r')).toBeUndefined();
    await put(successor, 'r', 2);
  });

  test.each([
    ['done', 'the second'],
    ['queued', 'COMMIT'],
  ] as const)('an append (%s) whose commit goes unanswered succeeds, and is stored once', async (status, request) => {
    const relay = await flakyRelay();
    const store = freshDatabase().open({}, relay.url);
    await store.lock('r');
    await put(store, 'r', 1, { status });
    relay.loseReplyTo(request, 'the second');
    await store.append('r', [said(2, 'the second')], summaryAt('r', 2, { status }));
    expect(relay.lostReplies()).toBeGreaterThan(0);
    expect(await store.read('r')).toEqual([said(1), said(2, 'the second')]);
  });

  test('an append whose commit goes unanswered is recognised after a sender has appended too', async () => {
    const relay = await flakyRelay();
    const { open } = freshDatabase();
    const [writer, sender] = [open({}, relay.url), open()];
    await writer.lock('r');
    await put(writer, 'r');
    relay.loseReplyTo('the second', undefined, relay.goDown);
    const appending = put(writer, 'r', 2, {}, 'the second');
    await eventually(() => put(sender, 'r', 3, {}, 'mail'));
    relay.comeBack();
    await appending;
    expect(await writer.read('r', 1)).toEqual([said(2, 'the second'), said(3, 'mail')]);
  });

  test('a queued run keeps its place when it gets a message', async () => {
    const { open, schema } = freshDatabase();
    const store = open();
    for (const [runId, seq] of [
      ['a', 1],
      ['b', 1],
      ['a', 2],
    ] as const)
      await put(store, runId, seq, { status: 'queued' });
    const order = `SELECT run_id FROM ${schema}_jobs.job JOIN ${schema}.runs ON runs.id::text = singleton_key ORDER BY priority DESC`;
    expect(await sql(order)).toEqual([{ run_id: 'a' }, { run_id: 'b' }]);
  });

  test('a database that is read-only is waited for, up to `retryMs`', async () => {
    const { open, schema } = freshDatabase();
    const password = randomUUID();
    await sql(`CREATE ROLE ${schema} SUPERUSER LOGIN PASSWORD '${password}'`);
    onTestFinished(async () => void (await sql(`DROP OWNED BY ${schema} CASCADE; DROP ROLE ${schema}`)));
    const url = Object.assign(new URL(POSTGRES), { username: schema, password }).href;
    // A connection keeps the setting that it began with, as one to the old primary would.
    const setReadOnly = (value: string) => sql(`ALTER ROLE ${schema} SET default_transaction_read_only = ${value}`);
    for (const seq of [1, 2]) {
      await setReadOnly('on');
      const appending = put(open({}, url), 'r', seq, { status: 'queued' });
      await expect(put(open({ retryMs: 200 }, url), 'hasty')).rejects.toThrow(/read-only.*primary server/);
      await setReadOnly('off');
      await appending;
    }
    expect(await open().read('r')).toHaveLength(2);
  });

  test('a live reply reaches another process, and whoever only listens can neither read nor forge it', async () => {
    const { open, schema } = freshDatabase();
    const [writer, reader] = [open(), open()];
    const listener = new pg.Client(POSTGRES);
    await listener.connect();
    onTestFinished(() => listener.end());
    const overheard: string[] = [];
    await listener.on('notification', ({ payload }) => overheard.push(payload)).query(`LISTEN ${schema}_live`);
    const heard = vi.fn();
    onTestFinished(reader.live.watch('r', heard));
    const reply = { seq: 1, thought: '', text: `card 4242 ${'\0'.repeat(3000)}` };
    writer.live.publish('r', reply);
    await eventually(() => expect(heard).toHaveBeenLastCalledWith(reply));
    const key = createHash('sha256').update('"r"').digest('base64url').slice(0, 20);
    const forged = { type: 'piece', key, seq: 2, kind: 'text', at: 0, of: 6, text: 'forged' };
    await sql('SELECT pg_notify($1, $2)', [`${schema}_live`, JSON.stringify(forged)]);
    writer.live.publish('r', { ...reply, seq: 3 });
    await eventually(() => expect(heard).toHaveBeenLastCalledWith({ ...reply, seq: 3 }));
    expect(JSON.stringify(heard.mock.calls)).not.toContain('forged');
    expect(overheard.length).toBeGreaterThan(3);
    expect(overheard.map((text) => text + Buffer.from(text, 'base64')).join()).not.toContain('card 4242');
  });

  test('an outage is waited out, up to `retryMs`', async () => {
    const relay = await flakyRelay();
    const { open } = freshDatabase();
    const [patient, hasty] = [open({}, relay.url), open({ retryMs: 300 }, relay.url)];
    await Promise.all([put(patient, 'a'), put(hasty, 'b')]);
    relay.goDown();
    const appending = put(patient, 'a', 2);
    await expect(put(hasty, 'b', 2)).rejects.toThrow(/that PostgreSQL is running/);
    relay.comeBack();
    await appending;
    await put(hasty, 'b', 2);
    expect(await hasty.read('a')).toHaveLength(2);
  });

  test('more runs than one batch are deleted with their events', async () => {
    const { open, schema } = freshDatabase();
    const store = open();
    await Promise.all(Array.from({ length: 250 }, (_, n) => put(store, `r${n}`)));
    expect(await store.delete({ before: Date.now() })).toBe(250);
    expect(await sql(`SELECT FROM ${schema}.events`)).toEqual([]);
  });

  test('a database that cannot be used is named, and its password is not', async () => {
    const relay = await flakyRelay();
    relay.goDown();
    const url = Object.assign(new URL(relay.url), { password: 'hunter2', search: '?password=hunter2' });
    const error = await openStore(url.href).catch((thrown) => thrown);
    expect(error.message).toContain(`postgres://${url.host}${url.pathname} failed`);
    expect(inspect(error, { depth: 9 })).not.toContain('hunter2');
    const missing = Object.assign(new URL(POSTGRES), { pathname: '/no_such_database' });
    await expect(openStore(missing.href)).rejects.toThrow(/Create the database first/);
  });

  test('neither the pool, the queue, a lock nor a watch keeps a process alive', async () => {
    const args = ['leaveOpen', POSTGRES, freshDatabase().schema];
    expect(await startProcess(new URL('./process.ts', import.meta.url), args).ended).toBe(0);
  });
});
