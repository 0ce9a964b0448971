// A parked call has begun, and goes on without the loop: as a job, or in a sub-agent's run. It stays open, with the
// requests that it waits for and a time to wake, until there is something to take up.

import { signature } from '../base/json.js';
import { isControlTool } from '../contracts/control-names.js';
import type { EventOf } from '../contracts/events.js';
import type { Pending } from '../contracts/outcome.js';
import type { OpenCall } from './calls.js';

export interface Parked {
  requests: readonly Pending[];
  /** The replies that have come since the call was last parked. */
  inputs: readonly EventOf<'input_received'>[];
  wakeAt: number | undefined;
  /** The attempts and the active time that the call has taken so far. */
  attempts: number;
  ms: number;
}

export function parkedAfter(before: Parked | undefined, event: EventOf<'call_parked'>): Parked {
  const { wakeAt, attempts, ms, keeps = [] } = event;
  // A reply may have come while the call's tool or sub-agent was still at work.
  const kept = <One extends { id: string }>(all: readonly One[] = []): One[] =>
    all.filter(({ id }) => keeps.includes(id));
  return { requests: kept(before?.requests), inputs: kept(before?.inputs), wakeAt, attempts, ms };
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
  if (isControlTool(call.tool)) return false;
  if (effect === 'read' && parked.effect === 'read') return true;
  return call.tool === parked.call.tool && signature(call) !== signature(parked.call);
}

/** Whether the call's work is being done elsewhere, so that its tool must not run again. */
export function isElsewhere({ parked, started }: OpenCall): boolean {
  return parked !== undefined || started?.child !== undefined;
}
