// What an agent does with a request: take the run's lock, store the request, drive the loop, let go.

import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, HaltwiseError } from '../core/base/errors.js';
import { type Json, toJson } from '../core/base/json.js';
import { misuse } from '../core/base/options.js';
import type { LiveReply } from '../core/contracts/conversation.js';
import type { EventBody, RunEvent, StreamItem } from '../core/contracts/events.js';
import { type Limits, resolveLimits } from '../core/contracts/limits.js';
import type { Aborter } from '../core/contracts/outcome.js';
import type { DriveOptions, OwnerOptions, ResumeOptions, RunOptions } from '../core/contracts/requests.js';
import type { Lease, Store } from '../core/contracts/store.js';
import { Conversation } from '../core/conversation/conversation.js';
import { liveAfter } from '../core/conversation/live.js';
import { abortApplies, abortedByOperator } from '../core/log/aborts.js';
import type { State } from '../core/log/state.js';
import { buildHalt } from '../core/outcome/halt.js';
import { limitDetails } from '../core/wording/limits.js';
import {
  type Arrival,
  checkSameStart,
  mailEvents,
  type Next,
  receiveMessage,
  resolveRunLimits,
  resumeEvents,
  type Start,
  startEvents,
} from '../features/mailbox/effects.js';
import { drive } from '../runtime/loop.js';
import { afterInterrupt, storeAbort, type TellAbort } from '../runtime/run/abort.js';
import { Clock } from '../runtime/run/clock.js';
import { readState } from '../runtime/run/fold-cache.js';
import { announce, appendMail, Run, StoreFailure } from '../runtime/run/run.js';
import type { Setup } from '../runtime/run/setup.js';
import { redacted } from '../runtime/run/setup.js';
import { getLiveChannel } from '../stores/live.js';
import { type BoundedSetup, boundedSetup } from './bounded-setup.js';
import { checkFeedback, checkOwnerOptions, checkResumeOptions } from './options.js';
import type { AbortOptions, AgentOptions, FeedbackOptions } from './types.js';

export interface Host {
  name: string;
  store: Store;
  limits: Limits;
  setup(): Promise<Setup>;
  /** For the run of `agent.call`. */
  setupForCall(): Promise<Setup>;
  onEvent?: AgentOptions<unknown, Json>['onEvent'];
  tellAbort: TellAbort;
  now(): number;
}

export interface Mode {
  next: Next;
  /** Hears events and deltas, beside the caller's `onEvent`. */
  onItem?: (item: StreamItem) => void;
  /** Called once the run has been read, before anything is stored. */
  onLoad?: (run: Run) => void;
}

/** Gives the events that store a request, or none if it has nothing to do. */
type Opener = (state: State, bounded: BoundedSetup, clock: Clock) => EventBody[] | Promise<EventBody[]>;

const LOOK_AGAIN_MS = 50;
const MAIL_PAUSE_MS = 10;
const LEAVE_MS = 1000;
/** How long mail waits for a writer that holds the lock and neither takes the run up nor lets go. */
const MAIL_WAIT_MS = 30_000;

export function loadSetup(host: Host, { header }: State): Promise<Setup> {
  return header.directCall ? host.setupForCall() : host.setup();
}

export async function start(host: Host, what: Start, options: RunOptions<Json>, mode: Mode): Promise<State> {
  const setup = await ('call' in what ? host.setupForCall() : host.setup());
  // Limits that cannot hold are refused before the store is touched, so that no file is left behind.
  resolveRunLimits(setup, host.limits, options);
  const id = options.id ?? newId();
  const joining = (state: State): State => {
    if (state.header.owner !== options.owner)
      throw new HaltwiseError('CONFLICT', `The id "${id}" is taken by another owner's run. Choose another.`);
    checkSameStart(setup, ofAgent(host, state), what, options);
    return state;
  };

  // A request that was sent twice joins the run that it started the first time.
  let lease = await host.store.lock(id);
  for (let tries = 1, wasSeen = false; !lease; tries++) {
    const looks: boolean = !wasSeen || mode.next === 'queued' || options.signal?.aborted === true;
    const stored: State | undefined = looks ? await readState(host.store, id) : undefined;
    const state: State | undefined = stored?.seq ? joining(stored) : undefined;
    wasSeen ||= state !== undefined;
    if (state && (mode.next === 'queued' || options.signal?.aborted)) return state;
    await sleep(Math.min(LOOK_AGAIN_MS * tries, 1000));
    lease = await host.store.lock(id);
  }
  return await write(host, setup, id, lease, options, mode, (state, bounded, clock) => {
    if (state.seq === 0)
      return startEvents(
        { setup: bounded, clock },
        { id, agent: host.name, limits: host.limits, ...what },
        options,
        mode.next,
      );
    joining(state);
    return mode.next === 'queued'
      ? []
      : resumeEvents({ ...host, setup: bounded }, state, { onlyIfDue: true }, mode.next, host.now());
  });
}

export async function resume(host: Host, id: string, options: ResumeOptions, mode: Mode): Promise<State> {
  checkResumeOptions(options);
  checkId(id);
  const { owner } = options;
  // Another owner must neither take the run's lock nor learn that it is busy.
  const before = await read(host, id, owner);
  const setup = await loadSetup(host, before);
  const clock = new Clock(host.now);
  const arrival =
    options.message === undefined
      ? undefined
      : await receiveMessage({ setup, clock }, ofAgent(host, before), options.message, options.messageId).finally(() =>
          clock.stop(),
        );
  let lease = await host.store.lock(id);
  const isMail = (options.message !== undefined || options.replies?.length) && !options.limits;
  for (const began = performance.now(); !lease; lease = await host.store.lock(id)) {
    // A writer that has just halted is about to let go.
    const isLeaving = async (): Promise<boolean> =>
      !options.onlyIfDue &&
      performance.now() < began + LEAVE_MS &&
      (await readState(host.store, id)).halt !== undefined;
    if (isMail ? performance.now() > began + MAIL_WAIT_MS : !(await isLeaving()))
      throw new HaltwiseError('RUN_BUSY', `Run ${id} is busy. Wait until it ends or waits, or abort it.`);
    const state = isMail ? await post(host, setup, id, options, mode, arrival) : await sleep(MAIL_PAUSE_MS, undefined);
    if (state) return state;
  }
  const onLoad = (run: Run): void => notePlaceholders(run, arrival);
  return await write(host, setup, id, lease, options, { ...mode, onLoad }, async (state, bounded) => {
    // A queue that comes across a sub-agent's run has nothing to do for it.
    if (options.onlyIfDue && state.header.parent !== undefined) return [];
    ofAgent(host, found(id, state, owner));
    if (options.replies?.length || options.autoApprove) await bounded.loadTools();
    const events = await resumeEvents({ ...host, setup: bounded }, state, options, mode.next, host.now(), arrival);
    if (events.length === 0 || owner === undefined || !abortedByOperator(state)) return events;
    throw new HaltwiseError(
      'ABORTED_BY_OPERATOR',
      `An operator aborted run ${id}, so only an operator can resume it. Start a new run instead.`,
    );
  });
}

/**
 * Stores a message or replies in a run that another writer has. The append checks the log's length, so the mail lands
 * either before that writer's halt, which it then sees, or not at all. Undefined if it must be tried again.
 */
async function post(
  host: Host,
  setup: Setup,
  id: string,
  options: ResumeOptions,
  mode: Mode,
  arrival: Arrival | undefined,
): Promise<State | undefined> {
  const run = new Run(id, setup, host.store, new Clock(host.now), false);
  run.state = await readState(host.store, id);
  // The writer is about to take the run up, or to let go of it.
  if (run.state.seq === 0 || run.state.status !== 'running') return await sleep(MAIL_PAUSE_MS, undefined);
  ofAgent(host, found(id, run.state, options.owner));
  if (options.replies) await boundedSetup(run, run.state.config.limits.time, () => {}).loadTools();
  notePlaceholders(run, arrival);
  const events = await mailEvents(run, options, arrival);
  if (events.length === 0) return run.state;
  const posted = await appendMail(host.store, run.state, events, host.now(), run.placeholders.unstored());
  for (const listener of [mode.onItem, options.onEvent]) if (listener && posted) announce(listener, posted.events);
  return posted?.state;
}

function notePlaceholders(run: Run, arrival: Arrival | undefined): void {
  for (const placeholder of arrival?.placeholders ?? []) run.placeholders.note(placeholder);
}

/** It needs neither the lock nor a model, and does not move the run. */
export async function giveFeedback(
  host: Host,
  redact: Setup['redact'],
  id: string,
  given: FeedbackOptions,
): Promise<State> {
  checkFeedback(given);
  const { owner, good, note, by = owner } = given;
  for (;;) {
    const before = await read(host, id, owner);
    const { turn = before.tally.turn } = given;
    if (turn > before.tally.turn) throw misuse(`Run ${id} has no turn ${turn}. Its last is ${before.tally.turn}.`);
    const feedback = { type: 'feedback', turn, good, note: note && redacted({ redact }, note), by } as const;
    const posted = await appendMail(host.store, before, [feedback], host.now());
    if (!posted) continue;
    // The writer of a running run announces its mail.
    if (before.status !== 'running') announce((event) => tellAgent(host, event, posted.state), posted.events);
    return posted.state;
  }
}

export async function get(host: Host, id: string, options: OwnerOptions): Promise<State> {
  checkOwnerOptions(options, 'get');
  return await read(host, id, options.owner);
}

export async function conversation(host: Host, id: string, options: OwnerOptions): Promise<Conversation> {
  checkOwnerOptions(options, 'messages');
  checkId(id);
  const folded = Conversation.of(await host.store.read(id));
  found(id, folded.state, options.owner);
  return folded;
}

export async function read(host: Host, id: string, owner?: string): Promise<State> {
  checkId(id);
  return found(id, await readState(host.store, id), owner);
}

/** Needs no model, so a run can be aborted from a process that could not drive it. */
export async function abort(host: Host, id: string, options: AbortOptions): Promise<State> {
  checkOwnerOptions(options, 'abort');
  const { owner, by = owner } = options;
  const aborter: Aborter = { role: owner === undefined ? 'operator' : 'owner', ...(by !== undefined && { by }) };
  ofAgent(host, await read(host, id, owner));
  const aborted = await afterInterrupt(host.store, id, aborter, async () => {
    for (let known = 0; ; ) {
      const before = await read(host, id, owner);
      if (!abortApplies(before, aborter)) return before;
      try {
        return await storeAbort(host.store, before, aborter, host.now, host.tellAbort);
      } catch (error) {
        // Mail may have come since the run was read.
        if (codeOf(error) !== 'CONFLICT' || before.seq === known) throw error;
        known = before.seq;
      }
    }
  });
  return aborted ?? (await read(host, id, owner));
}

/** Stores a request and drives the run. It throws only while nothing of the request has been stored. */
export async function write(
  host: Host,
  setup: Setup,
  id: string,
  lease: Lease,
  { signal, drain, onEvent, autoApprove = false, limits }: DriveOptions,
  { onItem, onLoad }: Mode,
  open: Opener,
): Promise<State> {
  const run = new Run(id, setup, host.store, new Clock(host.now), autoApprove);
  run.onDelta = onItem;
  run.onProgress = onItem;
  run.drain = drain;
  const stopSharing = shareDeltas(run, host.store);
  if (onItem) run.listeners.push(onItem);
  if (onEvent) run.listeners.push(onEvent);
  if (host.onEvent) run.listeners.push((event) => tellAgent(host, event, run.state));
  const interrupt = (): void => run.clock.abort();
  lease.onInterrupt = (aborter) => {
    if (run.aborter?.role !== 'operator') run.aborter = aborter ?? run.aborter;
    interrupt();
  };
  signal?.addEventListener('abort', interrupt);
  if (signal?.aborted) interrupt();
  try {
    await run.load();
    onLoad?.(run);
    if (!(await storeRequest(run, host, limits, open))) return run.state;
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
    run.clock.stop();
    stopSharing();
    signal?.removeEventListener('abort', interrupt);
    run.unload();
    await lease.release();
  }
}

/** Says whether the request had anything to store. */
async function storeRequest(run: Run, host: Host, limits: DriveOptions['limits'], open: Opener): Promise<boolean> {
  const began = run.clock.now();
  const { time } = resolveLimits(run.state.seq > 0 ? run.state.config.limits : host.limits, limits);
  let timedOut = false;
  const bounded = boundedSetup(run, time, () => {
    timedOut = true;
  });
  const { seq } = run.state;
  const opening = await open(run.state, bounded, run.clock);
  if (opening.length === 0) return false;
  // The request is dated from before the instructions were made, so that their time counts against the limit.
  let isCurrent = true;
  await run.commit(() => {
    isCurrent = run.state.seq === seq;
    return isCurrent ? opening : [];
  }, began);
  // Mail came first, and may be this very request, sent twice.
  if (!isCurrent) return await storeRequest(run, host, limits, open);
  if (timedOut && run.state.status === 'running') {
    await run.commit([buildHalt(run.state, { code: 'time', detail: limitDetails(run.state).instructionsHung })]);
  }
  return true;
}

function tellAgent({ onEvent }: Host, event: RunEvent, { header: { runId, owner, context } }: State): unknown {
  return onEvent?.(event, { runId, owner, context: toJson(context) });
}

/** Twenty random hexadecimal digits, from the two ends of a UUID. */
function newId(): string {
  const uuid = crypto.randomUUID();
  return `run_${uuid.slice(0, 8)}${uuid.slice(-12)}`;
}

function found(id: string, state: State, owner: string | undefined): State {
  if (state.seq === 0 || (owner !== undefined && state.header.owner !== owner)) throw notFound(id);
  return state;
}

function ofAgent({ name }: Host, state: State): State {
  const { runId, lineage } = state.header;
  if (lineage) {
    throw new HaltwiseError(
      'WRONG_AGENT',
      `Run ${runId} is a sub-agent's, and only run ${lineage.root} drives it. Resume or abort that run. There, the ids of this run's requests begin with "${lineage.calls.join('.')}.".`,
    );
  }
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

/** Shows the run's deltas to whoever follows it through the store. Call the result when the writer lets go. */
function shareDeltas(run: Run, store: Store): () => void {
  const channel = getLiveChannel(store);
  const { onDelta } = run;
  let live: LiveReply | undefined;
  run.onDelta = (delta) => {
    onDelta?.(delta);
    const before = live;
    live = liveAfter(before, run.state, delta);
    if (live !== before) channel.publish(run.id, live);
  };
  return () => live && channel.publish(run.id, undefined);
}
