// Drives the agent's runs in this process. The store is the queue: what is held here can always be rebuilt from it.
import { setMaxListeners } from 'node:events';
import { codeOf, HaltwiseError, messageOf } from '../core/base/errors.js';
import type { Outcome, RunStatus } from '../core/contracts/outcome.js';
import { Refusal } from './errors.js';
import type { AnyAgent, Settings } from './options.js';

export interface Runner {
  /** Stores a request with `enqueue` and sees that its run is driven. With no room, it stores nothing and throws. */
  admit(enqueue: () => Promise<Outcome>): Promise<Outcome>;
  /** Frees the place of a run that no longer needs one. */
  forget(runId: string): void;
  /** Resolves once the runs in hand have been handed over at a step's end. */
  stop(): Promise<void>;
}

const SWEEP_MS = 1000;
/** There may be very many waiting runs, and only those parked by another process are news. */
const SWEEP_WAITING_MS = 60_000;
const AFTER_ERROR_MS = 10_000;

export function queueFull(queue: number): Refusal {
  return new Refusal('QUEUE_FULL', `The server is busy and its queue of ${queue} runs is full. Try again shortly.`);
}

export function startRunner(agent: AnyAgent, { concurrency, queue, report }: Settings): Runner {
  const { store } = agent;
  const draining = new AbortController();
  setMaxListeners(0, draining.signal);
  const line = new Set<string>();
  const active = new Map<string, Promise<void>>();
  /** By run: when its approval expires, and when it may be tried again after an error. */
  const expiries = new Map<string, number>();
  const retries = new Map<string, number>();
  let admitting = 0;
  let sweptWaitingAt = 0;
  let timer: NodeJS.Timeout | undefined;
  let sweeping = sweepAndRepeat();

  function pump(): void {
    for (const runId of line) {
      if (active.size >= concurrency || draining.signal.aborted) return;
      if (active.has(runId)) continue;
      line.delete(runId);
      expiries.delete(runId);
      retries.delete(runId);
      const driven = drive(runId).then(() => {
        active.delete(runId);
        pump();
      });
      active.set(runId, driven);
    }
  }

  async function drive(runId: string): Promise<void> {
    try {
      const { status, reason } = await agent.resume(runId, { onlyIfDue: true, drain: draining.signal });
      if (reason.code === 'store_error') throw new HaltwiseError('STORE', reason.message);
      const wakeAt = status === 'waiting' ? (await store.summary(runId))?.wakeAt : undefined;
      if (wakeAt !== undefined) expiries.set(runId, wakeAt);
    } catch (error) {
      // A run that its writer leaves unfinished is found by a later sweep.
      if (codeOf(error) === 'RUN_BUSY' || codeOf(error) === 'RUN_NOT_FOUND') return;
      retries.set(runId, Date.now() + AFTER_ERROR_MS);
      const message = `Run ${JSON.stringify(runId)} could not go on, and will be tried again: ${messageOf(error)}`;
      report(new HaltwiseError(codeOf(error) ?? 'STORE', message, { cause: error }));
    }
  }

  /** Oldest first. */
  async function runsThatAre(status: RunStatus): Promise<{ runId: string; wakeAt?: number }[]> {
    const found = [];
    let cursor: string | undefined;
    do {
      const page = await store.list({ agent: agent.name, status, limit: 500, cursor });
      found.push(...page.runs.map(({ runId, wakeAt }) => ({ runId, wakeAt })));
      cursor = page.next;
    } while (cursor && !draining.signal.aborted);
    return found.reverse();
  }

  async function sweep(): Promise<void> {
    for (const { runId } of [...(await runsThatAre('running')), ...(await runsThatAre('queued'))]) {
      if (!active.has(runId) && !retries.has(runId)) line.add(runId);
    }
    if (Date.now() - sweptWaitingAt >= SWEEP_WAITING_MS) {
      for (const { runId, wakeAt } of await runsThatAre('waiting'))
        if (wakeAt !== undefined) expiries.set(runId, wakeAt);
      sweptWaitingAt = Date.now();
    }
    for (const due of [retries, expiries]) for (const [runId, at] of due) if (at <= Date.now()) line.add(runId);
    pump();
  }

  async function sweepAndRepeat(): Promise<void> {
    let pause = SWEEP_MS;
    try {
      await sweep();
    } catch (error) {
      pause = AFTER_ERROR_MS;
      report(error);
    }
    if (draining.signal.aborted) return;
    timer = setTimeout(() => {
      sweeping = sweepAndRepeat();
    }, pause).unref();
  }

  return {
    async admit(enqueue) {
      if (active.size + line.size + admitting >= concurrency + queue) throw queueFull(queue);
      admitting++;
      try {
        const outcome = await enqueue();
        if (outcome.status === 'queued') line.add(outcome.runId);
        return outcome;
      } finally {
        admitting--;
        pump();
      }
    },
    forget(runId) {
      line.delete(runId);
      expiries.delete(runId);
    },
    async stop() {
      draining.abort();
      clearTimeout(timer);
      await Promise.all([sweeping, ...active.values()]);
    },
  };
}
