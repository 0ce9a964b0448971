// Fills a store with copies of real runs, by bulk SQL. Each copy gets its own id, owner, time and order number.
// The logs are not copied, because no query that is measured reads them.
import { createAgent, type Store, ToolError, tool } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';
import { splitTerms } from '../../src/core/search/terms.js';

export const DAY = 86_400_000;
/** The runs are spread evenly over this time, which ends now. */
export const SPAN = 30 * DAY;
export const ORDERS = 100;
const SEEDS = 20;

const NOT_FOUND = 'I could not find it.';

const input = { type: 'object' } as const;
const call = (name: string) => ({ calls: [{ tool: name, args: { order: 1 } }] });

/** Of every 20 runs, 2 wait for approval, 2 are stopped, 2 have a second turn and 5 are in Chinese. */
export async function seed(store: Store): Promise<void> {
  let script: unknown[] = [];
  const agent = createAgent({
    name: 'desk',
    store,
    price: { input: 1, output: 2 },
    model: scriptedModel(() => (script.length > 1 ? script.shift() : script[0]) as string, {
      reading: () => (script[0] === NOT_FOUND ? 'failed' : 'done'),
    }),
    tools: {
      look: tool({ description: 'Look.', input, effect: 'read', run: () => 'It left the depot on Monday.' }),
      track: tool({
        description: 'Track.',
        input,
        effect: 'read',
        run: () => Promise.reject(new ToolError({ code: 'GONE', message: 'Gone.' })),
      }),
      refund: tool({
        description: 'Refund.',
        input,
        effect: 'write',
        approval: { expires: '90d' },
        run: () => 'Sent.',
      }),
    },
  });
  const run = (task: string, ...replies: unknown[]) => {
    script = replies;
    return agent.run(task);
  };
  for (let n = 0; n < 2; n++) await run('Please refund my broken lamp.', call('refund'));
  const { runId } = await run('Refund the vase that came late.', call('refund'), 'Sent.');
  await agent.resume(runId, { replies: [{ id: 'a1', approved: true }] });
  await run('Where is my parcel?', call('look'));
  await run('Where is my invoice?', call('track'), NOT_FOUND);
  for (let n = 0; n < 5; n++) await run('我的包裹到哪里了？', call('look'), '包裹已于周一离开仓库。');
  for (let n = 0; n < 10; n++) {
    const { runId } = await run('Where is my parcel?', call('look'), 'It left the depot on Monday.');
    if (n < 2) await agent.resume(runId, { message: 'ok thanks' });
  }
}

/** What the copies of both databases are selected from. `n` counts them from 1, and `seed` is the run that is copied. */
function copies(prefix: string, numbers: string, runs: number) {
  const step = Math.floor(SPAN / runs);
  const at = `(${Date.now() - SPAN} + n * ${step})`;
  // One owner has half of all runs, and 10,000 others share the rest.
  const owner = `CASE WHEN n / ${SEEDS} % 2 = 0 THEN 'large' ELSE 'owner-' || (n / ${2 * SEEDS} % 10000) END`;
  const from = (table: string, id: string): string =>
    `FROM ${numbers} CROSS JOIN seed_${table} AS seed WHERE seed.${id} = n % ${SEEDS} + 1`;
  const same = 'turn, agent, status, reason, marks, waits, wake_at, steps, tool_calls, tokens, cost_usd';
  return {
    from,
    id: `(n + ${SEEDS})`,
    seeds: ['runs', 'index_turns']
      .map((table) => `CREATE TEMP TABLE seed_${table} AS SELECT * FROM ${prefix}${table};`)
      .join(''),
    turns: `INSERT INTO ${prefix}index_turns (run, created_at, started_at, waiting_since, owner, ${same})
      SELECT n + ${SEEDS}, ${at}, ${at} + turn, waiting_since * 0 + ${at}, ${owner}, ${same} ${from('index_turns', 'run')};`,
    runColumns: 'id, run_id, owner, created_at, updated_at, agent, status, reason, seq, summary',
    runValues: `n + ${SEEDS}, 'run-' || n, ${owner}, ${at}, ${at}, agent, status, reason, seq, summary`,
  };
}

/** Every copy's task gets two terms that no other has, as an order number gives it. A few get a real one. */
export function orderOf(place: number): string {
  return `A-${10_000 + place}`;
}

function realOrders(runs: number): [run: number, terms: number[]][] {
  return Array.from({ length: ORDERS }, (_, place) => [
    SEEDS + 1 + (place * runs) / ORDERS,
    splitTerms(orderOf(place)),
  ]);
}

export interface SeedText {
  run: number;
  seq: number;
  terms: number[];
}

export function sqliteFill(runs: number, texts: readonly SeedText[]): string {
  const { from, id, seeds, turns, runColumns, runValues } = copies('', 'numbers', runs);
  const spelled = (terms: number[]): string => `'${terms.map((term) => term.toString(36)).join(' ')}'`;
  return `${seeds}
    CREATE TEMP TABLE numbers (n INTEGER PRIMARY KEY);
    WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < ${runs}) INSERT INTO numbers SELECT n FROM up;
    CREATE TEMP TABLE seed_texts (run INTEGER, seq INTEGER, terms, PRIMARY KEY (run, seq));
    INSERT INTO seed_texts VALUES ${texts.map(({ run, seq, terms }) => `(${run}, ${seq}, ${spelled(terms)})`)};
    ${turns}
    INSERT INTO runs (${runColumns}) SELECT ${runValues} ${from('runs', 'id')};
    INSERT INTO index_texts (rowid, terms) SELECT (${id} << 24) + seq,
      terms || CASE WHEN seq = 3 THEN ' ' || (n * 2654435761 % 9999999967) || ' x' || (n * 40503 % 99999989) ELSE '' END
      ${from('texts', 'run')};
    INSERT INTO index_texts (rowid, terms) VALUES ${realOrders(runs).map(([run, terms]) => `((${run} << 24) + 1, ${spelled(terms)})`)};`;
}

export function postgresFill(runs: number): string {
  const numbers = `generate_series(1::bigint, ${runs}) AS n`;
  const { from, id, seeds, turns, runColumns, runValues } = copies('haltwise.', numbers, runs);
  return `${seeds}
    CREATE TEMP TABLE seed_texts AS SELECT * FROM haltwise.index_texts;
    SET session_replication_role = replica;
    INSERT INTO haltwise.runs (${runColumns}) OVERRIDING SYSTEM VALUE SELECT ${runValues} ${from('runs', 'id')};
    SELECT setval(pg_get_serial_sequence('haltwise.runs', 'id'), ${runs + SEEDS + 1});
    ${turns}
    INSERT INTO haltwise.index_texts SELECT ${id}, seq,
      CASE WHEN seq = 3 THEN terms || ARRAY[n * 2654435761 % 9999999967, -n] ELSE terms END ${from('texts', 'run')};
    INSERT INTO haltwise.index_texts VALUES ${realOrders(runs).map(([run, terms]) => `(${run}, 1, '{${terms}}')`)};`;
}
