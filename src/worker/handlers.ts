import { setTimeout as sleep } from 'node:timers/promises';
import type { Agent } from '../agent/types.js';
import { codeOf, HaltwiseError, messageOf } from '../core/base/errors.js';
import type { RunSummary } from '../core/contracts/store.js';
import { type Backend, type Call, nameQueue, TIMERS, timerFor } from '../stores/postgres/jobs.js';
import { decode } from '../stores/sql/encoding.js';

// What a worker does with a job. A handler returns only once the run needs no job or has another; if it throws,
// pg-boss hands the same job out again.

export interface Shift {
  backend: Backend;
  drain: AbortSignal;
  report(error: unknown): void;
}

/** Whoever enqueued the run still holds its lock for a moment after the job is committed. */
const BUSY_PAUSES_MS = [10, 40, 150];
const LOOK_AGAIN_SECONDS = 2;
const AFTER_ERROR_SECONDS = 10;

export function handleRun(shift: Shift, agent: Pick<Agent, 'name' | 'resume'>, run: string): Promise<void> {
  const queue = nameQueue(agent.name);
  return handle(shift, queue, run, async (found) => {
    const again = (): Call => ({ queue, afterSeconds: shift.drain.aborted ? 0 : LOOK_AGAIN_SECONDS, moves: false });
    if (!(await drive(shift, agent, found.runId))) return again();
    const { status, wakeAt } = (await summaryAt(shift.backend, run)) ?? {};
    if (status === 'running' || status === 'queued') return again();
    // A timer can go off early by this machine's clock, and must then be set again.
    return wakeAt !== undefined && found.status === 'waiting' ? timerFor(wakeAt, false) : undefined;
  });
}

/** Passes a run whose time has come to its agent's queue. Any worker can do that, whatever its own agents. */
export function handleTimer(shift: Shift, run: string): Promise<void> {
  return handle(shift, TIMERS, run, async ({ agent, wakeAt }) =>
    wakeAt === undefined ? undefined : { queue: nameQueue(agent), afterSeconds: 0, moves: true },
  );
}

/** `work` gives the run's next job, if it needs one. A failure puts the job off, so that it holds up no other. */
async function handle(
  { backend, report }: Shift,
  queue: string,
  run: string,
  work: (found: RunSummary) => Promise<Call | undefined>,
): Promise<void> {
  let found: RunSummary | undefined;
  let next: Call | undefined;
  try {
    found = await summaryAt(backend, run);
    next = found && (await work(found));
  } catch (error) {
    if (codeOf(error) === 'RUN_NOT_FOUND') return;
    const name = found ? `Run ${JSON.stringify(found.runId)}` : `The run in row ${run}`;
    const message = `${name} could not go on, and will be tried again: ${messageOf(error)}`;
    report(new HaltwiseError(codeOf(error) ?? 'STORE', message, { cause: error }));
    next = { queue, afterSeconds: AFTER_ERROR_SECONDS, moves: false };
  }
  if (next) await addJob(backend, run, next);
}

/** False if another writer has the run, or the worker is stopping. */
async function drive({ backend, drain, report }: Shift, agent: Pick<Agent, 'resume'>, runId: string): Promise<boolean> {
  for (const pause of [0, ...BUSY_PAUSES_MS]) {
    if (pause > 0) await sleep(pause);
    if (drain.aborted || backend.working.has(runId)) return false;
    backend.working.add(runId);
    try {
      const { reason } = await agent.resume(runId, { drain, onlyIfDue: true });
      if (reason.code === 'store_error') {
        report(new HaltwiseError('STORE', `Run ${JSON.stringify(runId)} was let go: ${reason.message}`));
      }
      return true;
    } catch (error) {
      if (codeOf(error) !== 'RUN_BUSY') throw error;
    } finally {
      backend.working.delete(runId);
    }
  }
  return false;
}

async function summaryAt({ db }: Backend, run: string): Promise<RunSummary | undefined> {
  const sql = `SELECT summary FROM ${db.schema}.runs WHERE id = $1`;
  const [row] = await db.use(({ query }) => query<{ summary: string }>(sql, [run]));
  return row && decode<RunSummary>(row.summary, db.where);
}

async function addJob({ db, jobs }: Backend, run: string, call: Call): Promise<void> {
  await db.use((session) => jobs.commit(session, call, async () => run));
}
