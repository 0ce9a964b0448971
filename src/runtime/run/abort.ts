// Stops runs that have no writer, with their sub-agents. It needs only the store, so any process can do it.

import { setTimeout as sleep } from 'node:timers/promises';
import type { EventBody, RunEvent } from '../../core/contracts/events.js';
import type { Aborter } from '../../core/contracts/outcome.js';
import type { Store } from '../../core/contracts/store.js';
import { apply } from '../../core/log/apply.js';
import type { OpenCall, State } from '../../core/log/state.js';
import { summarise } from '../../core/log/summary.js';
import { buildHalt } from '../../core/outcome/halt.js';
import { abortCalls } from '../../features/calls/results.js';
import { parkEvents } from '../../features/jobs/parking.js';
import { childParking, forwardedInputs } from '../../features/sub-agents/delegation.js';
import { reportEvents } from '../../features/sub-agents/report.js';
import { readState } from './fold-cache.js';
import { type Run, stamp } from './run.js';

/** Gives an abort's stored events to `onEvent`. `tools` leads from this agent down to the one whose run it is. */
export type TellAbort = (events: readonly RunEvent[], state: State, tools: readonly string[]) => void;

const LOOK_AGAIN_MS = 50;
/** How long an abort waits for the run's writer to heed it. */
const ABORT_WAIT_MS = 5000;

/** Interrupts the run's writer until it lets go, and then does `work` under the lock. Undefined if it never does. */
export async function afterInterrupt<Value>(
  store: Store,
  id: string,
  aborter: Aborter | undefined,
  work: () => Promise<Value>,
): Promise<Value | undefined> {
  for (const until = performance.now() + ABORT_WAIT_MS; performance.now() < until; await sleep(LOOK_AGAIN_MS)) {
    const lease = await store.lock(id);
    if (lease) return await work().finally(() => lease.release());
    await store.interrupt(id, aborter);
  }
  return undefined;
}

/** Stores the abort of a run whose lock the caller holds. `inputs` are replies that it must have first. */
export async function storeAbort(
  store: Store,
  before: State,
  aborter: Aborter | undefined,
  now: () => number,
  tell: TellAbort,
  inputs: readonly EventBody[] = [],
): Promise<State> {
  const at = now();
  const events: RunEvent[] = [];
  let state = before;
  const add = (bodies: readonly EventBody[]): void => {
    const stamped = stamp(state, bodies, at);
    events.push(...stamped);
    state = stamped.reduce(apply, state);
  };
  add([{ type: 'resumed' }, ...inputs]);
  add(await stopChildren(store, state, state.calls.open, aborter, now, tell));
  add(abortCalls(state));
  add([{ ...buildHalt(state, { code: 'aborted' }), ...(aborter && { aborter }) }]);
  await store.append(before.header.runId, events, summarise(state));
  tell(events, state, []);
  return state;
}

/** What the run's own writer does before it halts as aborted. */
export async function abortOpenCalls(run: Run): Promise<void> {
  const { store, state, aborter, clock } = run;
  const events = [
    ...(await stopChildren(store, state, state.calls.open, aborter, clock.now, run.setup.tellAbort)),
    ...abortCalls(state),
  ];
  if (events.length > 0) await run.commit(events);
}

/** Aborts the sub-agents of these calls. Gives the events that tell the parent how far each had come. */
export async function stopChildren(
  store: Store,
  parent: State,
  calls: readonly OpenCall[],
  aborter: Aborter | undefined,
  now: () => number,
  tell: TellAbort,
): Promise<EventBody[]> {
  const events: EventBody[] = [];
  for (const open of calls) {
    const child = await stopChild(store, parent, open, aborter, now, tell);
    if (child)
      events.push(
        ...reportEvents(open, child),
        ...parkEvents(open, { ...childParking(open, child), requests: [], wakeAt: undefined }),
      );
  }
  return events;
}

/** Undefined if the call is not a sub-agent's. A child that has ended stays as it is. */
export async function stopChild(
  store: Store,
  parent: State,
  open: OpenCall,
  aborter: Aborter | undefined,
  now: () => number,
  tell?: TellAbort,
): Promise<State | undefined> {
  const id = open.started?.child;
  if (id === undefined) return undefined;
  const stopped = await afterInterrupt(store, id, aborter, async () => {
    const child = await readState(store, id);
    if (child.seq === 0 || child.status === 'done' || child.status === 'stopped') return child;
    const tellChild: TellAbort = (events, state, tools) => tell?.(events, state, [open.call.tool, ...tools]);
    return await storeAbort(store, child, aborter, now, tellChild, forwardedInputs(parent, open, child));
  });
  return stopped ?? (await readState(store, id));
}
