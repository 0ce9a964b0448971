// The events that park a call, and the ids and the results of jobs.

import type { Json, JsonObject } from '../../core/base/json.js';
import type { EventBody } from '../../core/contracts/events.js';
import type { JobAddress, Suspension } from '../../core/contracts/job.js';
import type { Pending } from '../../core/contracts/outcome.js';
import type { OpenCall } from '../../core/log/calls.js';
import type { State } from '../../core/log/state.js';
import { FAILURES, JOB_EXPIRED } from '../../core/wording/results.js';
import { failed, type Result } from '../calls/results.js';

/** What a call gives in place of a result when it must wait. */
export interface Parking {
  requests: Pending[];
  wakeAt: number | undefined;
  attempts: number;
  ms: number;
}

export function isParking(ending: Result | Parking): ending is Parking {
  return 'requests' in ending;
}

/** Each request is announced once, however often its call is parked. */
export function parkEvents({ call, parked }: OpenCall, { requests, ...parking }: Parking): EventBody[] {
  const keeps = requests.map(({ id }) => id).filter((id) => parked?.requests.some((known) => known.id === id));
  return [
    { type: 'call_parked', call: call.id, ...parking, ...(keeps.length > 0 && { keeps }) },
    ...requests
      .filter(({ id }) => !keeps.includes(id))
      .map((request): EventBody => ({ type: 'input_requested', call: call.id, request })),
  ];
}

/**
 * The job of the call `c3` is `j3`, followed by the run's nonce if it has one, and by the round if the call has been
 * run again. So a tool can be told the id before it runs, and it is the same after a crash.
 */
export function jobIdOf({ header }: State, { call, jobReply }: Pick<OpenCall, 'call' | 'jobReply'>): string {
  return [`j${call.id.slice(1)}`, header.jobNonce, jobReply && jobReply.round + 1].filter(Boolean).join('-');
}

/** The call that a job's id belongs to, such as `c3` or, in a sub-agent, `c1.c3`. */
export function callOfJob(id: string): string {
  return id.replace(/j(\d+)[\w-]*$/, 'c$1');
}

export function isJobId(id: string): boolean {
  return /^(?:c\d+\.)*j\d+(?:-\w+)*$/.test(id);
}

export function jobAddress(state: State, open: OpenCall): JobAddress {
  const { runId, lineage } = state.header;
  const id = jobIdOf(state, open);
  return lineage ? { runId: lineage.root, id: [...lineage.calls, id].join('.') } : { runId, id };
}

/** `args` and `info` are already redacted. */
export function jobParking(
  { id, tool }: { id: string; tool: string },
  job: Omit<Suspension, 'info'> & { args: JsonObject; info: Json },
  now: number,
): Parking {
  const { args, info, deadlineMs, ownerMayReply, again } = job;
  const expiresAt = Math.ceil(now + deadlineMs);
  const request: Pending = {
    id,
    kind: 'job',
    tool,
    args,
    info,
    expiresAt,
    ...(ownerMayReply && { ownerMayReply }),
    ...(again && { again }),
  };
  return { requests: [request], wakeAt: expiresAt, attempts: again ? 0 : 1, ms: 0 };
}

/** The result of a job whose deadline has passed. Nothing says that it did not make its change. */
export function expiredJob({ started }: OpenCall): Result {
  const isChange = started !== undefined && started.effect !== 'read';
  return failed(isChange ? FAILURES.outcomeUnknown(JOB_EXPIRED) : FAILURES.jobExpired());
}
