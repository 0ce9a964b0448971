// What an agent does with a request: take the run's lock, store the request, drive the loop, let go.

import { setTimeout as sleep } from 'node:timers/promises';
import { HaltwiseError } from '../core/base/errors.js';
import type { Json } from '../core/base/json.js';
import { abandonCalls } from '../core/calls/results.js';
import type { Delta, EventBody, RunEvent } from '../core/contracts/events.js';
import type { Limits } from '../core/contracts/limits.js';
import type { Lease, Store } from '../core/contracts/store.js';
import { apply, fold } from '../core/log/apply.js';
import type { State } from '../core/log/state.js';
import { summarise } from '../core/log/summary.js';
import { haltOf } from '../core/outcome/account.js';
import { FAILURES } from '../core/wording/results.js';
import { drive } from '../runtime/loop.js';
import { Clock } from '../runtime/run/clock.js';
import { Run, StoreFailure, stamp } from '../runtime/run/run.js';
import type { Setup } from '../runtime/run/setup.js';
import { type Next, resumeEvents, startEvents } from './opening.js';
import { checkResumeOptions, checkRunOptions, misuse } from './options.js';
import type { DriveOptions, ResumeOptions, RunOptions } from './types.js';

export interface Host {
  name: string;
  store: Store;
  limits: Limits;
  setup(): Promise<Setup>;
  now(): number;
}

export interface Mode {
  next: Next;
  /** Hears events and deltas, beside the caller's `onEvent`. */
  onItem?: (item: RunEvent | Delta) => void;
}

const LOOK_AGAIN_MS = 50;
/** How long `abort` waits for the run's writer to heed it. */
const ABORT_WAIT_MS = 5000;

export async function start(host: Host, task: string, options: RunOptions<Json>, mode: Mode): Promise<State> {
  checkRunOptions(task, options);
  const setup = await host.setup();
  const id = options.id ?? newId();
  const opening = await startEvents(setup, { id, agent: host.name, limits: host.limits, task }, options, mode.next);
  const joining = (state: State): State => {
    if (state.header.owner !== options.owner)
      throw new HaltwiseError('CONFLICT', `The id "${id}" is taken by another owner's run. Choose another.`);
    return ownedBy(host, state);
  };

  // A request that was sent twice joins the run that it started the first time.
  let lease = await host.store.lock(id);
  for (let tries = 1; !lease; tries++) {
    const log = tries === 1 || mode.next === 'queued' || options.signal?.aborted ? await host.store.read(id) : [];
    const state = log.length > 0 ? joining(fold(log)) : undefined;
    if (state && (mode.next === 'queued' || options.signal?.aborted)) return state;
    await sleep(Math.min(LOOK_AGAIN_MS * tries, 1000));
    lease = await host.store.lock(id);
  }
  return await write(host, setup, id, lease, options, mode, (state) => {
    if (state.seq === 0) return opening;
    joining(state);
    return mode.next === 'queued' ? [] : resumeEvents(setup, state, { onlyIfDue: true }, mode.next, host.now());
  });
}

export async function resume(host: Host, id: string, options: ResumeOptions, mode: Mode): Promise<State> {
  checkResumeOptions(options);
  checkId(id);
  const setup = await host.setup();
  const lease = await host.store.lock(id);
  if (!lease) throw new HaltwiseError('RUN_BUSY', `Run ${id} is busy. Wait until it ends or waits, or abort it.`);
  return await write(host, setup, id, lease, options, mode, (state) =>
    resumeEvents(setup, found(host, id, state), options, mode.next, host.now()),
  );
}

export async function read(host: Host, id: string): Promise<State> {
  checkId(id);
  const state = fold(await host.store.read(id));
  if (state.seq === 0) throw notFound(id);
  return state;
}

/** Needs no model, so a run can be aborted from a process that could not drive it. */
export async function abort(host: Host, id: string): Promise<State> {
  ownedBy(host, await read(host, id));
  for (const until = host.now() + ABORT_WAIT_MS; host.now() < until; await sleep(LOOK_AGAIN_MS)) {
    const lease = await host.store.lock(id);
    if (!lease) {
      await host.store.interrupt(id);
      continue;
    }
    try {
      const before = await read(host, id);
      if (before.halt && before.status !== 'waiting') return before;
      const events = stamp(before, [{ type: 'resumed' }, ...abandonCalls(before, FAILURES.aborted())], host.now());
      const settled = events.reduce(apply, before);
      events.push(...stamp(settled, [haltOf(settled, { code: 'aborted' })], settled.at));
      const state = events.reduce(apply, before);
      await host.store.append(id, events, summarise(state));
      return state;
    } finally {
      await lease.release();
    }
  }
  return await read(host, id);
}

/** Stores a request and drives the run. It throws only while nothing of the request has been stored. */
async function write(
  host: Host,
  setup: Setup,
  id: string,
  lease: Lease,
  { signal, drain, onEvent, autoApprove = false }: DriveOptions,
  { onItem }: Mode,
  open: (state: State) => EventBody[] | Promise<EventBody[]>,
): Promise<State> {
  const run = new Run(id, setup, host.store, new Clock(host.now), autoApprove);
  run.onDelta = onItem;
  if (onItem) run.listeners.push(onItem);
  if (onEvent) run.listeners.push(onEvent);
  const interrupt = (): void => run.clock.abort();
  lease.onInterrupt = interrupt;
  signal?.addEventListener('abort', interrupt);
  if (signal?.aborted) interrupt();
  try {
    run.replay(await host.store.read(id));
    const opening = await open(run.state);
    if (opening.length === 0) return run.state;
    await run.commit(opening);
    if (!setup.observe || run.state.status !== 'running') return await drive(run, drain);
    return await setup.observe(run, (listener) => {
      run.listeners.push(listener);
      return drive(run, drain);
    });
  } catch (error) {
    if (!(error instanceof StoreFailure)) throw error;
    throw error.cause instanceof HaltwiseError
      ? error.cause
      : new HaltwiseError('STORE', `The request could not be stored: ${error.message}`, { cause: error.cause });
  } finally {
    signal?.removeEventListener('abort', interrupt);
    await lease.release();
  }
}

/** Twenty random hexadecimal digits, from the two ends of a UUID. */
function newId(): string {
  const uuid = crypto.randomUUID();
  return `run_${uuid.slice(0, 8)}${uuid.slice(-12)}`;
}

function found(host: Host, id: string, state: State): State {
  if (state.seq === 0) throw notFound(id);
  return ownedBy(host, state);
}

function ownedBy({ name }: Host, state: State): State {
  if (state.header.agent === name) return state;
  throw new HaltwiseError(
    'WRONG_AGENT',
    `Run ${state.header.runId} belongs to the agent "${state.header.agent}", not "${name}". Resume it with that agent.`,
  );
}

function checkId(id: unknown): void {
  if (typeof id !== 'string' || id === '') throw misuse("A run's id must be a non-empty string: pass outcome.runId.");
}

function notFound(id: string): HaltwiseError {
  return new HaltwiseError('RUN_NOT_FOUND', `There is no run ${id} in this store. Check the id and the store.`);
}
