import type { Clock, ConstructorOptions, PgBoss } from 'pg-boss';
import type { RunSummary, Store } from '../../core/contracts/store.js';
import { installed, peerError, provideRequire } from '../../runtime/run/optional.js';
import { digest } from '../sql/encoding.js';
import { type Connection, INSTALL, type Query, type Session } from './connection.js';
import { nameJobsSchema } from './schema.js';

// A job says only "look at this run"; the log says what to do. So a spare job is harmless, and the one rule is that
// a run which is queued, running or due to wake always has a job.

/** A run is named by its row, so that no user's text reaches the queue. */
export interface JobData {
  run: string;
}

export interface Call {
  queue: string;
  afterSeconds: number;
  /** Moves a job that the run has in this queue already. Otherwise that job is left as it is. */
  moves: boolean;
  /** The job waits for its owner's turn. Any other job, such as a take-over, goes before those that do. */
  takesTurns?: boolean;
}

/** Timers have a queue and a table of their own, or every fetch of a run would read past them all. */
export const TIMERS = 'timers';

const DAY = 86_400;
const QUEUE = {
  policy: 'stately',
  heartbeatSeconds: 10,
  expireInSeconds: 7 * DAY,
  // The runtime decides when to give up on a run. Its job must outlast any outage.
  retryLimit: 1_000_000,
  retentionSeconds: 3650 * DAY,
  deleteAfterSeconds: 600,
} as const;

/** A process that only enqueues must be free to end. */
const UNREFERENCED: Clock = {
  now: Date.now,
  setTimeout: (callback, ms) => setTimeout(callback, ms).unref(),
  setInterval: (callback, ms) => setInterval(callback, ms).unref(),
  clearTimeout: (timer) => clearTimeout(timer as NodeJS.Timeout),
  clearInterval: (timer) => clearInterval(timer as NodeJS.Timeout),
};

export function nameQueue(agent: string): string {
  return `runs/${agent.replace(/[^\w-]/g, '').slice(0, 40)}-${digest(agent).slice(0, 12)}`;
}

/** A timer for the distant future goes off within a year, and is then set again. */
export function timerFor(wakeAt: number, moves: boolean): Call {
  const afterSeconds = Math.min(Math.max(1, Math.ceil((wakeAt - Date.now()) / 1000)), 365 * DAY);
  return { queue: TIMERS, afterSeconds, moves };
}

/** The job that an append calls for. A running run that no job covers gets one, in case its process dies. */
export function callFor({ agent, status, wakeAt, parent }: RunSummary, covered: boolean): Call | undefined {
  // A sub-agent's run is driven inside its parent's job.
  if (parent !== undefined) return undefined;
  if (status === 'queued') return { queue: nameQueue(agent), afterSeconds: 0, moves: true, takesTurns: true };
  if (status === 'running' && !covered) return { queue: nameQueue(agent), afterSeconds: 5, moves: false };
  return status === 'waiting' && wakeAt !== undefined ? timerFor(wakeAt, true) : undefined;
}

export async function startBoss(
  session: Session,
  schema: string,
  options: ConstructorOptions,
  onError: (error: unknown) => void,
): Promise<PgBoss> {
  const { PgBoss } = await importPgBoss();
  const boss = new PgBoss({
    db: adapt(session.query),
    schema: nameJobsSchema(schema),
    createSchema: false,
    schedule: false,
    registerInstance: false,
    ...options,
  });
  try {
    return await boss.on('error', onError).start();
  } catch (error) {
    await boss.stop({ graceful: false });
    throw error;
  }
}

export interface Jobs {
  /** Creates the queue if need be. Call it outside a transaction, since it takes a connection of its own. */
  prepare(session: Session, queue: string): Promise<PgBoss>;
  /** Adds the job in one transaction with `write`, which gives the run's row, or undefined to add nothing. */
  commit(session: Session, call: Call, write: (query: Query) => Promise<string | undefined>): Promise<boolean>;
  close(): Promise<void>;
}

export function createJobs({ schema }: Connection): Jobs {
  let starting: Promise<PgBoss> | undefined;
  const created = new Set<string>();

  async function prepare(session: Session, queue: string): Promise<PgBoss> {
    starting ??= startBoss(session, schema, { supervise: false, clock: UNREFERENCED }, () => {}).catch((error) => {
      starting = undefined;
      throw error;
    });
    const boss = await starting;
    if (!created.has(queue)) await boss.createQueue(queue, { ...QUEUE, partition: queue === TIMERS });
    created.add(queue);
    return boss;
  }

  return {
    prepare,
    async commit(session, { queue, afterSeconds, moves, takesTurns }, write) {
      const boss = await prepare(session, queue);
      return session.transact(async (query) => {
        const run = await write(query);
        if (run === undefined) return false;
        const data: JobData = { run };
        const priority = takesTurns ? -(await joinRound(query, schema, run)) : 0;
        const options = { db: adapt(query), singletonKey: run, priority, startAfter: `${afterSeconds} seconds` };
        await (moves ? boss.upsert(queue, data, options) : boss.send(queue, data, options));
        if (afterSeconds === 0) await query('SELECT pg_notify($1, $2)', [nameJobsSchema(schema), queue]);
        return true;
      });
    },
    async close() {
      await (await starting?.catch(() => undefined))?.stop({ graceful: false });
    },
  };
}

// An agent's queued runs are taken in rounds, and each owner has at most one run in a round. So an owner's backlog
// spreads over many rounds, and another owner's run waits for two rounds at most. Runs with no owner count as one
// owner's. Rounds start again from 1 whenever the queue is empty.

/** Puts a queued run in the round after both the current one and its owner's last, unless it has one. */
async function joinRound(query: Query, schema: string, run: string): Promise<number> {
  const others = `${schema}.runs WHERE status = 'queued' AND agent = run.agent AND id <> run.id`;
  const sql = `
    UPDATE ${schema}.runs AS run SET round = CASE WHEN round > 0 THEN round ELSE 1 + greatest(
      0,
      (SELECT min(round) FROM ${others}),
      (SELECT max(round) FROM ${others} AND coalesce(owner, '') = coalesce(run.owner, ''))
    ) END WHERE id = $1 RETURNING round`;
  const [row] = await query<{ round: number }>(sql, [run]);
  return row?.round ?? 0;
}

function adapt(query: Query): NonNullable<ConstructorOptions['db']> {
  return { executeSql: async (sql, values) => ({ rows: await query(sql, values) }) };
}

async function importPgBoss(): Promise<typeof import('pg-boss')> {
  provideRequire();
  try {
    return installed(await import(/* turbopackOptional: true */ 'pg-boss'));
  } catch (error) {
    throw peerError(error, 'postgresStore', INSTALL);
  }
}

/** What a worker needs of a PostgreSQL store beyond the `Store` contract. */
export interface Backend {
  readonly db: Connection;
  readonly jobs: Jobs;
  /** The runs whose jobs this process is working on. */
  readonly working: Set<string>;
}

/** Registered, so that a worker also recognises a store made by a second installed copy of the package. */
export const BACKEND = Symbol.for('haltwise.postgres');

export function findBackend(store: Store): Backend | undefined {
  return (store as { [BACKEND]?: Backend })[BACKEND];
}
