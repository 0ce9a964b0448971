// Drives the agent's runs in this process. The store is the queue: what is held here can always be rebuilt from it.

import { setImmediate as nextTurn } from 'node:timers/promises';
import { codeOf, HaltwiseError, messageOf } from '../core/base/errors.js';
import type { Outcome, RunStatus } from '../core/contracts/outcome.js';
import type { DriveOptions } from '../core/contracts/requests.js';
import { allRuns } from '../stores/find.js';
import { Refusal } from './errors.js';
import { countByOwner, hasRoom, Line, type Owner } from './line.js';
import type { AnyAgent, Settings } from './options.js';

export interface Applicant {
  /** The run's owner, who may not be the caller. */
  owner: Owner;
  /** A reply belongs to work that was taken earlier, so it is never refused for lack of room. */
  isReply?: boolean;
  /** Stores the request and drives its run in one go. If a slot is free, that saves the commit that queues the run. */
  atOnce?: { runId: string; drive(options: Pick<DriveOptions, 'drain' | 'onEvent'>): Promise<Outcome> };
}

export interface Runner {
  /** Stores a request with `enqueue` and sees that its run is driven. With no room, it stores nothing and throws. */
  admit(applicant: Applicant, enqueue: () => Promise<Outcome>): Promise<Outcome>;
  /** Frees the place of a run that no longer needs one. */
  forget(runId: string): void;
  /** Resolves once the runs in hand have been handed over at a step's end. */
  stop(): Promise<void>;
}

const SWEEP_MS = 1000;
/** There may be very many waiting runs, and this process already knows those that it left waiting itself. */
const SCAN_WAITING_MS = 60_000;
const AFTER_ERROR_MS = 10_000;

function queueFull(queue: number): Refusal {
  return new Refusal('QUEUE_FULL', `The server is busy and its queue of ${queue} runs is full. Try again shortly.`);
}

/** Does `work` now, and again after each pause. Gives a function that stops it and waits for the work under way. */
function repeat(work: () => Promise<void>, pauseMs: number, report: (error: unknown) => void): () => Promise<void> {
  let isStopped = false;
  let timer: NodeJS.Timeout | undefined;
  let working: Promise<void>;

  function start(): void {
    working = work().then(
      () => startAfter(pauseMs),
      (error) => {
        report(error);
        startAfter(AFTER_ERROR_MS);
      },
    );
  }

  function startAfter(ms: number): void {
    if (!isStopped) timer = setTimeout(start, ms).unref();
  }

  start();
  return () => {
    isStopped = true;
    clearTimeout(timer);
    return working;
  };
}

export function startRunner(agent: AnyAgent, { concurrency, queue, report }: Settings): Runner {
  const { store } = agent;
  const line = new Line();
  const active = new Map<string, { owner: Owner; drain: AbortController; ended: Promise<void> }>();
  /** By run: when its approval or its job expires, and when it may be tried again after an error. */
  const expiries = new Map<string, { owner: Owner; at: number }>();
  const retries = new Map<string, { owner: Owner; at: number }>();
  const admitting = new Set<Applicant>();
  let isStopping = false;
  // After an upgrade the scan waits for the index, so it runs apart from the sweep.
  const stops = [repeat(sweep, SWEEP_MS, report), repeat(scanWaiting, SCAN_WAITING_MS, report)];

  function pump(): void {
    for (let next = line.next(active); next && !isStopping; next = line.next(active)) {
      const { runId, owner } = next;
      if (active.size >= concurrency) {
        makeRoomFor(owner);
        return;
      }
      line.delete(runId);
      expiries.delete(runId);
      retries.delete(runId);
      occupy(runId, owner, (drain) => agent.resume(runId, { onlyIfDue: true, drain }));
    }
  }

  function occupy(runId: string, owner: Owner, work: (drain: AbortSignal) => Promise<Outcome | undefined>): void {
    const drain = new AbortController();
    const ended = follow(runId, owner, work(drain.signal)).then(() => {
      active.delete(runId);
      pump();
    });
    active.set(runId, { owner, drain, ended });
  }

  /** Gives the outcome so far, once the request is stored. A run throws only while it has stored nothing. */
  async function startAtOnce(owner: Owner, { runId, drive }: NonNullable<Applicant['atOnce']>): Promise<Outcome> {
    await new Promise((onEvent, onRefused) =>
      occupy(runId, owner, (drain) =>
        drive({ drain, onEvent }).then(
          (outcome) => {
            onEvent(outcome);
            return outcome;
          },
          (error: unknown) => void onRefused(error),
        ),
      ),
    );
    // The request to the model goes first.
    await nextTurn();
    return await agent.get(runId);
  }

  /** If another owner has at least two more runs being driven, one of those gives way at the end of its step. */
  function makeRoomFor(owner: Owner): void {
    const counts = countByOwner(active.values());
    const most = Math.max(...counts.values());
    if (most < (counts.get(owner) ?? 0) + 2) return;
    [...active.values()].find((run) => counts.get(run.owner) === most && !run.drain.signal.aborted)?.drain.abort();
  }

  async function follow(runId: string, owner: Owner, driving: Promise<Outcome | undefined>): Promise<void> {
    try {
      const outcome = await driving;
      if (!outcome) return;
      const { status, reason } = outcome;
      if (reason.code === 'store_error') throw new HaltwiseError('STORE', reason.message);
      if (status === 'queued') line.add(runId, owner, true);
      const at = status === 'waiting' ? (await store.summary(runId))?.wakeAt : undefined;
      if (at !== undefined) expiries.set(runId, { owner, at });
    } catch (error) {
      // A run that its writer leaves unfinished is found by a later sweep.
      if (codeOf(error) === 'RUN_BUSY' || codeOf(error) === 'RUN_NOT_FOUND') return;
      retries.set(runId, { owner, at: Date.now() + AFTER_ERROR_MS });
      const message = `Run ${JSON.stringify(runId)} could not go on, and will be tried again: ${messageOf(error)}`;
      report(new HaltwiseError(codeOf(error) ?? 'STORE', message, { cause: error }));
    }
  }

  /** Oldest first. */
  async function runsThatAre(
    status: RunStatus,
    wakeBefore?: number,
  ): Promise<{ runId: string; owner: Owner; wakeAt?: number }[]> {
    const found = [];
    for await (const { runId, owner, wakeAt, parent } of allRuns(store, { agent: agent.name, status, wakeBefore })) {
      if (isStopping) break;
      // A sub-agent's run is driven by its parent's.
      if (parent === undefined) found.push({ runId, owner, wakeAt });
    }
    return found.reverse();
  }

  async function sweep(): Promise<void> {
    for (const { runId, owner } of [...(await runsThatAre('running')), ...(await runsThatAre('queued'))]) {
      if (!active.has(runId) && !retries.has(runId)) line.add(runId, owner);
    }
    takeUpDue();
  }

  /** Notes the approvals and jobs that may expire before the next scan. */
  async function scanWaiting(): Promise<void> {
    for (const { runId, owner, wakeAt } of await runsThatAre('waiting', Date.now() + 2 * SCAN_WAITING_MS)) {
      if (wakeAt !== undefined) expiries.set(runId, { owner, at: wakeAt });
    }
    takeUpDue();
  }

  function takeUpDue(): void {
    for (const [runId, { owner, at }] of [...retries, ...expiries]) if (at <= Date.now()) line.add(runId, owner);
    pump();
  }

  return {
    async admit(applicant, enqueue) {
      const { owner, isReply, atOnce } = applicant;
      const isFree = !isStopping && active.size < concurrency && line.next(active) === undefined;
      if (atOnce && isFree && !active.has(atOnce.runId)) return await startAtOnce(owner, atOnce);
      const held = countByOwner([...active.values(), ...admitting], line.sizes());
      if (!isReply && !hasRoom(held, owner, concurrency + queue)) throw queueFull(queue);
      admitting.add(applicant);
      try {
        const outcome = await enqueue();
        if (outcome.status === 'queued') line.add(outcome.runId, owner, isReply);
        return outcome;
      } finally {
        admitting.delete(applicant);
        pump();
      }
    },
    forget(runId) {
      line.delete(runId);
      expiries.delete(runId);
    },
    async stop() {
      isStopping = true;
      for (const { drain } of active.values()) drain.abort();
      await Promise.all([...stops.map((stop) => stop()), ...[...active.values()].map(({ ended }) => ended)]);
    },
  };
}

const COUNT_FOR_MS = 1000;

/** For a store with workers of its own: requests are only stored, for as long as the store's queue has room. */
export function handOff({ name, store }: AnyAgent, { queue }: Settings): Runner {
  const most = Math.max(queue, 1);
  let count: { at: number; held: Promise<Map<Owner, number>> } | undefined;
  const countNow = async (): Promise<Map<Owner, number>> =>
    countByOwner((await store.list({ agent: name, status: 'queued', limit: most })).runs);

  return {
    async admit({ owner, isReply }, enqueue) {
      if (isReply) return await enqueue();
      if (!count || Date.now() - count.at > COUNT_FOR_MS) count = { at: Date.now(), held: countNow() };
      const held = await count.held;
      if (!hasRoom(held, owner, most)) throw queueFull(most);
      held.set(owner, (held.get(owner) ?? 0) + 1);
      return await enqueue().catch((error: unknown) => {
        held.set(owner, (held.get(owner) ?? 1) - 1);
        throw error;
      });
    },
    forget() {
      count = undefined;
    },
    stop: async () => {},
  };
}
