import { setMaxListeners } from 'node:events';
import type { PgBoss } from 'pg-boss';
import type { Agent } from '../agent/types.js';
import { HaltwiseError, messageOf } from '../core/base/errors.js';
import { checkOptions, FUNCTION, type Rule, wholeNumber } from '../core/base/options.js';
import { explain } from '../stores/postgres/errors.js';
import { type Backend, findBackend, type JobData, nameQueue, startBoss, TIMERS } from '../stores/postgres/jobs.js';
import { createNoticeLine } from '../stores/postgres/notices.js';
import { nameJobsSchema } from '../stores/postgres/schema.js';
import { handleRun, handleTimer, type Shift } from './handlers.js';

export type WorkerAgent = Pick<Agent, 'name' | 'store' | 'resume'>;

export interface WorkerOptions {
  /** Each on a `postgresStore`. */
  agents: readonly WorkerAgent[];
  /** How many runs of each agent are driven at once. Default 10. */
  concurrency?: number;
  /** Hears of trouble that the worker rides out, such as a lost database. Default: a line on stderr. */
  onError?: (error: Error) => void;
}

export interface Worker {
  /** Takes no more runs, and resolves once those in hand have been handed over at a step's end. Closes no store. */
  stop(): Promise<void>;
}

const OPTIONS: Record<keyof WorkerOptions, Rule> = {
  agents: [(value) => Array.isArray(value) && value.length > 0, 'a list of agents, as in { agents: [agent] }'],
  concurrency: wholeNumber(1, 10_000),
  onError: FUNCTION,
};

/** Jobs that are retried or were deferred announce themselves to nobody. */
const LOOK_EVERY_MS = 500;
const REPEAT_ERROR_AFTER_MS = 10_000;
/** With pg-boss's default intervals, a dead worker's runs would wait a minute. */
const SUPERVISION = { superviseIntervalSeconds: 1, monitorIntervalSeconds: 1, maintenanceIntervalSeconds: 60 };

/** Drives the agents' queued and interrupted runs until it is stopped. Fails if a database cannot be used now. */
export async function startWorker(options: WorkerOptions): Promise<Worker> {
  checkOptions(options, OPTIONS, 'startWorker', ['agents']);
  const { agents, concurrency = 10, onError = print } = options;
  const draining = new AbortController();
  setMaxListeners(0, draining.signal);
  const workers: Worker[] = [];
  let stopping: Promise<unknown> | undefined;

  async function stop(): Promise<void> {
    draining.abort();
    stopping ??= Promise.all(workers.map((worker) => worker.stop()));
    await stopping;
  }

  try {
    for (const [backend, group] of byBackend(agents)) {
      const shift = { backend, drain: draining.signal, report: reporter(onError, backend.db.where) };
      workers.push(await work(shift, group, concurrency));
    }
  } catch (error) {
    await stop();
    throw error;
  }
  return { stop };
}

function byBackend(agents: readonly WorkerAgent[]): Map<Backend, WorkerAgent[]> {
  const groups = new Map<Backend, WorkerAgent[]>();
  for (const agent of agents) {
    const name = JSON.stringify(agent?.name);
    const backend = agent?.store && findBackend(agent.store);
    if (!backend) {
      throw new HaltwiseError('CONFIG', `A worker needs PostgreSQL. Give the agent ${name} a postgres:// store.`);
    }
    const group = groups.get(backend) ?? [];
    if (group.some((other) => other.name === agent.name)) {
      throw new HaltwiseError('CONFIG', `Two agents are called ${name}. Give each a name of its own.`);
    }
    groups.set(backend, [...group, agent]);
  }
  return groups;
}

function work(shift: Shift, agents: readonly WorkerAgent[], concurrency: number): Promise<Worker> {
  const { db, jobs } = shift.backend;
  return db.use(async (session) => {
    for (const queue of [TIMERS, ...agents.map(({ name }) => nameQueue(name))]) await jobs.prepare(session, queue);
    const boss = await startBoss(session, db.schema, SUPERVISION, shift.report);
    const slots = new Map<string, Slots>();
    slots.set(TIMERS, await openSlots(boss, TIMERS, 2, (run) => handleTimer(shift, run)));
    for (const agent of agents) {
      const queue = nameQueue(agent.name);
      slots.set(queue, await openSlots(boss, queue, concurrency, (run) => handleRun(shift, agent, run)));
    }
    const wakeAll = (): void => {
      for (const each of slots.values()) each.wake();
    };
    const line = createNoticeLine(db, nameJobsSchema(db.schema), wakeAll, (queue) => slots.get(queue)?.wake());
    line.open();
    const timer = setInterval(() => {
      line.open();
      wakeAll();
    }, LOOK_EVERY_MS);

    return {
      async stop() {
        clearInterval(timer);
        await Promise.all([line.close(), ...[...slots.values()].map((each) => each.stop())]);
        await boss.stop();
      },
    };
  });
}

/** A slot's own polling is only a safety net. */
const POLL_SECONDS = 30;

interface Slots {
  /** Has one idle slot look for a job. */
  wake(): void;
  /** Takes no more jobs, and resolves when those in hand are finished. */
  stop(): Promise<void>;
}

/**
 * Works a queue with `count` pg-boss workers. Left to itself, pg-boss wakes every idle worker for each job, and lets
 * a worker rest after a short job even with a backlog. Here one is woken at a time, and each that finds a job wakes
 * the next and looks again when it is done.
 */
async function openSlots(
  boss: PgBoss,
  queue: string,
  count: number,
  handle: (run: string) => Promise<void>,
): Promise<Slots> {
  const idle = new Set<string>();

  function wake(): void {
    const [id] = idle;
    if (id === undefined) return;
    // To the back of the line, so that two quick wakes reach two slots.
    idle.delete(id);
    idle.add(id);
    boss.notifyWorker(id);
  }

  const options = { pollingIntervalSeconds: POLL_SECONDS, heartbeatRefreshSeconds: 2 };
  for (let slot = 0; slot < count; slot++) {
    const id: string = await boss.work<JobData>(queue, options, async (jobs) => {
      idle.delete(id);
      wake();
      try {
        for (const job of jobs) await handle(job.data.run);
      } finally {
        idle.add(id);
        boss.notifyWorker(id);
      }
    });
    idle.add(id);
  }
  return { wake, stop: () => boss.offWork(queue, { wait: true }) };
}

/** An outage fails every poll, so the same words are passed on only now and then. */
function reporter(onError: (error: Error) => void, where: string): Shift['report'] {
  const recent = new Set<string>();
  return (cause) => {
    const error = explain(cause, where);
    error.message = error.message.replace(/ \(Queue: .*?\)/g, '');
    if (recent.has(error.message)) return;
    recent.add(error.message);
    setTimeout(() => recent.delete(error.message), REPEAT_ERROR_AFTER_MS).unref();
    onError(error);
  };
}

function print(error: Error): void {
  console.error(`haltwise worker: ${messageOf(error)}`);
}
