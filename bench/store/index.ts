// How long lists, searches, statistics and the scan of waiting runs take in a large store.
//
//   npx tsx bench/store/index.ts sqlite [RUNS]
//   .ci/postgres.sh npx tsx bench/store/index.ts postgres [RUNS]
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import type { RunQuery, Store } from 'haltwise';
import { collectTexts } from '../../src/core/search/terms.js';
import { DAY, orderOf, postgresFill, type SeedText, SPAN, seed, sqliteFill } from './fill.js';

const [kind, size = '1000000'] = process.argv.slice(2);
const RUNS = Number(size);
if ((kind !== 'sqlite' && kind !== 'postgres') || !(RUNS > 0 && RUNS % 1000 === 0)) {
  console.error('Give sqlite or postgres, and optionally a number of runs in whole thousands.');
  process.exit(2);
}

async function filledSqlite(): Promise<Store> {
  const [{ sqliteStore }, { default: Libsql }] = await Promise.all([import('haltwise/sqlite'), import('libsql')]);
  const folder = mkdtempSync(join(tmpdir(), 'haltwise-store-'));
  process.on('exit', () => rmSync(folder, { recursive: true }));
  const path = join(folder, 'runs.db');
  const seedPath = join(folder, 'seed.db');
  const store = sqliteStore(seedPath);
  await seed(store);
  const texts: SeedText[] = [];
  for (const [place, { runId }] of (await store.list()).runs.reverse().entries()) {
    texts.push(...collectTexts(await store.read(runId)).map((text) => ({ ...text, run: place + 1 })));
  }
  // The copy has no write-ahead log, which would be very slow with a gigabyte in one transaction.
  new Libsql(seedPath).exec(`VACUUM INTO '${path}'`);
  await store.close();
  const connection = new Libsql(path);
  // Indexes and triggers are made again afterwards, which is quicker than keeping them up to date.
  const derived = "SELECT type, name, sql FROM sqlite_master WHERE type IN ('index', 'trigger') AND sql IS NOT NULL";
  const objects = connection.prepare(derived).all() as { type: string; name: string; sql: string }[];
  connection.exec(`PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000; PRAGMA temp_store = MEMORY; BEGIN;
    ${objects.map(({ type, name }) => `DROP ${type} ${name};`).join('')}
    ${sqliteFill(RUNS, texts)}
    ${objects.map(({ sql }) => `${sql};`).join('')} COMMIT`);
  connection.close();
  return sqliteStore(path);
}

async function filledPostgres(): Promise<Store> {
  const [{ postgresStore }, { default: pg }] = await Promise.all([import('haltwise/postgres'), import('pg')]);
  const { url } = await import('../workers/database.js');
  const store = postgresStore(url);
  await seed(store);
  const client = new pg.Client(url);
  await client.connect();
  const { rows } = await client.query<{ tablename: string; indexname: string; indexdef: string }>(
    "SELECT tablename, indexname, indexdef FROM pg_indexes WHERE schemaname = 'haltwise' AND tablename IN ('runs', 'index_turns', 'index_texts')",
  );
  // For a quick fill, the tables lose their constraints and their log, and the indexes are made again afterwards.
  const drop = ({ tablename, indexname }: (typeof rows)[number]): string => `
    ALTER TABLE haltwise.${tablename} DROP CONSTRAINT IF EXISTS ${indexname} CASCADE;
    DROP INDEX IF EXISTS haltwise.${indexname};`;
  await client.query(`SET maintenance_work_mem = '512MB'; SET jit = off;
    ${rows.map(drop).join('')}
    ${rows.map(({ tablename }) => `ALTER TABLE haltwise.${tablename} SET UNLOGGED;`).join('')}
    ${postgresFill(RUNS)}
    ${rows.map(({ indexdef }) => `${indexdef};`).join('')}`);
  await client.query('VACUUM ANALYZE');
  await client.end();
  return store;
}

console.error(`Filling the store with ${RUNS} runs…`);
const began = performance.now();
const store = await (kind === 'sqlite' ? filledSqlite() : filledPostgres());
console.error(`That took ${Math.round((performance.now() - began) / 1000)} s.`);

const now = Date.now();
const list = (query: RunQuery) => async () => (await store.list(query)).runs.length;
const stats = (days: number, owner?: string) => async () =>
  (await store.stats?.({ since: now - days * DAY, ...(owner && { owner }) }))?.turns;
const QUERIES: Record<string, () => Promise<number | undefined>> = {
  'owner and status, a small owner': list({ owner: 'owner-7', turnStatus: 'done' }),
  'owner and status, half of all runs': list({ owner: 'large', turnStatus: 'stopped' }),
  'owner and a status that none has': list({ owner: 'large', turnStatus: 'failed' }),
  'owner and present status, none': list({ owner: 'large', status: 'failed' }),
  'stopped on the first day': list({ turnStatus: 'stopped', until: now - SPAN + DAY }),
  'unknown changes, none': list({ unknown: true }),
  'a count of all runs': async () => (await store.list({ count: true })).total,
  'a count of a common word': async () => (await store.list({ search: 'parcel', count: true })).total,
  'a count of a word in every tenth run': async () => (await store.list({ search: 'lamp', count: true })).total,
  'search: an order number': list({ search: orderOf(3) }),
  'search: the id of a run': list({ search: 'run-77' }),
  'search: a common word and an order number': list({ search: `my ${orderOf(3)}` }),
  'search: a common word': list({ search: 'parcel' }),
  'search: common Chinese words': list({ search: '包裹 仓库' }),
  'search: a common word, a small owner': list({ search: 'parcel', owner: 'owner-7' }),
  'search: common words that never meet': list({ search: 'parcel 包裹' }),
  'search: common Chinese words, typed together': list({ search: '仓库包裹' }),
  "a week's statistics": stats(7),
  "a week's statistics of one owner": stats(7, 'owner-7'),
  'statistics of all runs': stats(31),
  'the scan for expired approvals': list({ agent: 'desk', status: 'waiting', wakeBefore: now + 120_000, limit: 500 }),
  'the inbox': async () => (await store.inbox?.())?.total,
};

const rows: Record<string, object> = {};
for (const [name, query] of Object.entries(QUERIES)) {
  const delay = monitorEventLoopDelay({ resolution: 1 });
  const times: number[] = [];
  let found: number | undefined;
  const cpuBefore = process.cpuUsage();
  delay.enable();
  for (let round = 0; round < 3; round++) {
    await sleep(5);
    const start = performance.now();
    found = await query();
    times.push(performance.now() - start);
  }
  await sleep(5);
  delay.disable();
  const { user, system } = process.cpuUsage(cpuBefore);
  const [, median = 0] = times.toSorted((a, b) => a - b);
  const [first = 0] = times;
  rows[name] = {
    found,
    'median, ms': Math.round(median),
    'first, ms': Math.round(first),
    'own CPU, ms': Math.round((user + system) / 3000),
    'longest block, ms': Math.round(delay.max / 1e6),
  };
}
console.table(rows);
await store.close();
