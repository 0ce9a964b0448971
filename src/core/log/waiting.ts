// What the open calls wait for, and which of them can go on.

import { signature } from '../base/json.js';
import { isControlCall } from '../contracts/control-names.js';
import type { EventOf } from '../contracts/events.js';
import type { Pending } from '../contracts/outcome.js';
import type { OpenCall, Parked, State } from './state.js';

export function listPending(state: State): Pending[] {
  if (state.calls.question) return state.status === 'stopped' ? [] : [state.calls.question];
  const { open, person } = state.calls;
  return person ? [...open.flatMap(waitingOn), person] : open.flatMap(waitingOn);
}

/** The call's requests that have had no reply. */
export function waitingOn({ request, input, parked }: OpenCall): Pending[] {
  if (parked) return unanswered(parked);
  return request && !input ? [request] : [];
}

/** The requests of open calls that a reply could still settle. */
export function awaitedRequests({ calls }: State, now: number): Pending[] {
  return calls.open.flatMap((open) => {
    if (!open.parked) return isWaiting(open, now) ? waitingOn(open) : [];
    return waitingOn(open).filter((request) => request.kind === 'job' || !hasExpired({ request }, now));
  });
}

/** The question that the user's next message answers: a plain one, or a sub-agent's if nothing else is pending. */
export function awaitedQuestion(state: State): Pending | undefined {
  if (state.status !== 'waiting') return undefined;
  const [only, other] = listPending(state);
  const isChilds =
    only?.kind === 'question' && !other && state.calls.open.some(({ parked }) => parked?.requests.includes(only));
  return state.calls.question ?? (isChilds ? only : undefined);
}

/**
 * The next call to deal with. It is never `finish`, which goes to the gate after all the others. It is a parked call
 * that is not due only if the run can do nothing but wait.
 */
export function nextCall({ calls: { open }, at }: State, now = at): OpenCall | undefined {
  const next = open.find(({ call, parked }) => call.tool !== 'finish' && !parked);
  if (!open.some(({ parked }) => parked)) return next;
  const all = open.filter(({ parked }) => parked);
  const due = all.find(({ parked }) => parked && isDue(parked, now));
  return due ?? (next && all.every((other) => mayPass(next, other)) ? next : all[0]);
}

/** When a waiting run has something to do even without a reply. */
export function nextWakeTime(state: State): number | undefined {
  const next = nextCall(state);
  const expiry = !next?.parked && next?.request?.kind === 'approval' ? next.request.expiresAt : undefined;
  const times = [expiry, ...state.calls.open.map(({ parked }) => parked?.wakeAt)].filter((time) => time !== undefined);
  return times.length > 0 ? Math.min(...times) : undefined;
}

/** A request that was made before its call was held is out of date, so the run does not wait for it. */
export function isWaiting(open: OpenCall, now: number): boolean {
  return open.request !== undefined && !open.input && !open.heldBy && !hasExpired(open, now);
}

export function hasExpired({ request }: Pick<OpenCall, 'request'>, now: number): boolean {
  return request !== undefined && 'expiresAt' in request && request.expiresAt !== undefined && now >= request.expiresAt;
}

/** Whether the call holds a person's reply or a job's result that the run has not acted on yet. */
export function hasReply({ input, parked, child }: OpenCall): boolean {
  if (parked) return parked.inputs.some(({ auto }) => !auto) || child?.holdsResult === true;
  return input !== undefined && !input.auto;
}

/** With the reply, the call's own tool is run again. Unless it has begun, the call is admitted and started afresh. */
export function runsAgain(request: Pending): request is Extract<Pending, { kind: 'job' }> {
  return request.kind === 'job' && request.again === true && !request.id.includes('.');
}

// A parked call has begun, and goes on without the loop: as a job, or in a sub-agent's run. It stays open, with the
// requests that it waits for and a time to wake, until there is something to take up.

export function parkedAfter(before: Parked | undefined, event: EventOf<'call_parked'>): Parked {
  const { wakeAt, attempts, ms, real, keeps = [] } = event;
  // A reply may have come while the call's tool or sub-agent was still at work.
  const kept = <One extends { id: string }>(all: readonly One[] = []): One[] =>
    all.filter(({ id }) => keeps.includes(id));
  return { requests: kept(before?.requests), inputs: kept(before?.inputs), wakeAt, attempts, ms, real };
}

export function unanswered({ requests, inputs }: Parked): Pending[] {
  return requests.filter(({ id }) => !inputs.some((input) => input.id === id));
}

/** Whether the loop has something to do for the call. With no requests, its sub-agent was interrupted. */
export function isDue({ requests, inputs, wakeAt }: Parked, now: number): boolean {
  return inputs.length > 0 || requests.length === 0 || (wakeAt !== undefined && now >= wakeAt);
}

/**
 * Whether a call may start while an earlier one of the same reply is parked. Reads may pass reads, and a tool may be
 * started again with other arguments. Any other call may depend on the parked one, so it keeps its place.
 */
export function mayPass({ call, effect }: OpenCall, parked: OpenCall): boolean {
  if (isControlCall(call)) return false;
  if (effect === 'read' && parked.effect === 'read') return true;
  return call.tool === parked.call.tool && signature(call) !== signature(parked.call);
}

/** Whether the call's work is being done elsewhere, so that its tool must not run again. */
export function isElsewhere({ parked, started }: OpenCall): boolean {
  return parked !== undefined || started?.child !== undefined;
}
