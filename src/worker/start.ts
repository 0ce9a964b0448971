import { setMaxListeners } from 'node:events';
import { HaltwiseError } from '../core/base/errors.js';
import { type Backend, backendOf } from '../stores/postgres/backend.js';
import { explain } from '../stores/postgres/errors.js';
import { queueOf, startBoss, TIMERS } from '../stores/postgres/jobs.js';
import { jobsSchemaOf } from '../stores/postgres/schema.js';
import type { WorkerAgent } from './agent.js';
import { handleRun, handleTimer, type Shift } from './handlers.js';
import { createListener } from './listener.js';
import { openSlots, type Slots } from './slots.js';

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

/** Jobs that are retried or were deferred announce themselves to nobody. */
const LOOK_EVERY_MS = 500;
const REPEAT_ERROR_AFTER_MS = 10_000;
/** With pg-boss's default intervals, a dead worker's runs would wait a minute. */
const SUPERVISION = { superviseIntervalSeconds: 1, monitorIntervalSeconds: 1, maintenanceIntervalSeconds: 60 };

/** Drives the agents' queued and interrupted runs until it is stopped. Fails if a database cannot be used now. */
export async function startWorker({ agents, concurrency = 10, onError = print }: WorkerOptions): Promise<Worker> {
  if (!Number.isInteger(concurrency) || concurrency < 1 || concurrency > 10_000) {
    throw new HaltwiseError('CONFIG', `The concurrency must be a whole number from 1 to 10000, not ${concurrency}.`);
  }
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
  if (!Array.isArray(agents) || agents.length === 0) {
    throw new HaltwiseError('CONFIG', 'A worker needs agents: startWorker({ agents: [agent] }).');
  }
  const groups = new Map<Backend, WorkerAgent[]>();
  for (const agent of agents) {
    const name = JSON.stringify(agent?.name);
    const backend = agent?.store && backendOf(agent.store);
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
    for (const queue of [TIMERS, ...agents.map(({ name }) => queueOf(name))]) await jobs.prepare(session, queue);
    const boss = await startBoss(session, db.schema, SUPERVISION, shift.report);
    const slots = new Map<string, Slots>();
    slots.set(TIMERS, await openSlots(boss, TIMERS, 2, (run) => handleTimer(shift, run)));
    for (const agent of agents) {
      const queue = queueOf(agent.name);
      slots.set(queue, await openSlots(boss, queue, concurrency, (run) => handleRun(shift, agent, run)));
    }
    const listener = createListener(session, jobsSchemaOf(db.schema), (queue) => slots.get(queue)?.wake());
    await listener.ensure();
    const timer = setInterval(() => {
      void listener.ensure();
      for (const each of slots.values()) each.wake();
    }, LOOK_EVERY_MS);

    return {
      async stop() {
        clearInterval(timer);
        await Promise.all([listener.close(), ...[...slots.values()].map((each) => each.stop())]);
        await boss.stop();
      },
    };
  });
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
  console.error(`haltwise worker: ${error.message}`);
}
