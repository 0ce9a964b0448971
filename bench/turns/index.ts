// What a message costs at turn 1,000 beside turn 100, directly and through the server.
//
//   npx tsx bench/turns/index.ts [--turns 1000] [--messages 30] [--window TOKENS]
//   .ci/postgres.sh npx tsx bench/turns/index.ts      also on PostgreSQL, where a worker drives the server's runs
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { memoryStore, type Store } from 'haltwise';
import { postgresStore } from 'haltwise/postgres';
import { sqliteStore } from 'haltwise/sqlite';
import { conversation, deskAgent, messageOf } from './conversation.js';
import { cold, direct, type Path, server } from './paths.js';

const { values } = parseArgs({
  options: {
    turns: { type: 'string', default: '1000' },
    messages: { type: 'string', default: '30' },
    window: { type: 'string' },
  },
});
const LENGTHS = [100, Number(values.turns)];
const MESSAGES = Number(values.messages);
/** Without one nothing is compacted, so the prompt grows with every turn. */
const WINDOW = values.window === undefined ? undefined : Number(values.window);

const median = (all: number[]): number => all.toSorted((a, b) => a - b)[all.length >> 1] ?? Number.NaN;

/** The time of one turn, and the CPU time of this process, in milliseconds. */
async function timeTurn(path: Path, runId: string, turn: number): Promise<{ ms: number; cpu: number }> {
  const [cpu, start] = [process.cpuUsage(), performance.now()];
  const { status, usage } = await path.send(runId, { message: messageOf(turn), messageId: `m${turn}` });
  const [{ user, system }, ms] = [process.cpuUsage(cpu), performance.now() - start];
  if (status !== 'done' || usage.toolCalls !== 2) throw new Error(`Turn ${turn} of ${runId} did not do its work.`);
  return { ms, cpu: (user + system) / 1000 };
}

/** The two conversations take turns, so that a busy moment does not fall on one alone. */
async function compare(path: Path, name: string, messages: number): Promise<Record<string, string>> {
  const times = LENGTHS.map((): { ms: number; cpu: number }[] => []);
  for (let sent = 1; sent <= messages; sent++)
    for (const [at, turns] of LENGTHS.entries()) times[at]?.push(await timeTurn(path, `${name}-${at}`, turns + sent));
  const cell = (field: 'ms' | 'cpu'): string => {
    const [early = 0, late = 0] = times.map((all) => median(all.map((one) => one[field])));
    return `${early.toFixed(2)}, ${late.toFixed(2)}: ${(late / early).toFixed(2)} times`;
  };
  return { [`ms at turn ${LENGTHS.join(', ')}`]: cell('ms'), 'CPU ms': cell('cpu') };
}

const folder = mkdtempSync(join(tmpdir(), 'haltwise-turns-'));
const url = process.env.HALTWISE_TEST_POSTGRES;
const stores: Record<string, Store> = {
  memory: memoryStore(),
  SQLite: sqliteStore(join(folder, 'runs.db')),
  ...(url && { PostgreSQL: postgresStore(url) }),
};
const copiers = await Promise.all(LENGTHS.map((turns) => conversation(turns, WINDOW)));
const table: Record<string, Record<string, string>> = {};
try {
  for (const [storeName, store] of Object.entries(stores)) {
    for (const [name, open] of Object.entries({ direct, server, cold })) {
      for (const [at, copy] of copiers.entries()) await copy(store, `${name}-${at}`);
      const path = await open(deskAgent(store, WINDOW));
      table[`${storeName}, ${name}`] = await compare(path, name, name === 'cold' ? 7 : MESSAGES);
      await path.close();
    }
  }
} finally {
  for (const store of Object.values(stores)) await store.close();
  rmSync(folder, { recursive: true });
}
console.log('Each turn has a read of 1 KB, a write and an answer. Figures are medians. Cold is with an empty cache.');
console.table(table);
