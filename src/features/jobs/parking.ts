// The events that park a call, and the ids and the results of jobs.

import { findLast } from '../../core/base/chain.js';
import { HaltwiseError } from '../../core/base/errors.js';
import type { Json, JsonObject } from '../../core/base/json.js';
import type { EventBody } from '../../core/contracts/events.js';
import type { Pending } from '../../core/contracts/outcome.js';
import type { JobAddress } from '../../core/contracts/tool.js';
import type { Observation, OpenCall, State } from '../../core/log/state.js';
import { openCall } from '../../core/log/state.js';
import { runsAgain } from '../../core/log/waiting.js';
import { FAILURES } from '../../core/wording/results.js';
import { failed, type Result } from '../calls/results.js';
import type { Suspension } from './suspend.js';
import { DEFAULT_DEADLINE_MS } from './suspend.js';
import { JOB_FAILURES, JOB_GAVE_NO_RESULT } from './wording.js';

/** What a call gives in place of a result when it must wait. */
export interface Parking {
  requests: Pending[];
  wakeAt: number | undefined;
  attempts: number;
  ms: number;
  real?: Json;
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
 * The job of the call `c3` is `j3`, followed by the round if the call has been run again.
 * So a tool can be told the id before it runs, and it is the same after a crash.
 */
export function makeJobId({ call, jobReply }: Pick<OpenCall, 'call' | 'jobReply'>): string {
  return [`j${call.id.slice(1)}`, jobReply && jobReply.round + 1].filter(Boolean).join('-');
}

/** The call that a job's id belongs to, such as `c3` or, in a sub-agent, `c1.c3`. */
function callOfJob(id: string): string {
  return id.replace(/j(\d+)[\w-]*$/, 'c$1');
}

export function isJobId(id: string): boolean {
  return /^(?:c\d+\.)*j\d+(?:-\w+)*$/.test(id);
}

export function jobAddress(state: State, open: OpenCall): JobAddress {
  const { runId, lineage, nonce } = state.header;
  const id = makeJobId(open);
  const path = [...(lineage?.calls ?? []), id].join('.');
  return { runId: lineage?.root ?? runId, id: [path, lineage?.nonce ?? nonce].filter(Boolean).join('-') };
}

/**
 * The request that a reply's id names. A job's address ends with the run's nonce, so that the job of a deleted run
 * cannot settle one of a new run with the same id.
 */
export function requestIdIn({ header }: State, given: string): string {
  const [, id, nonce] = /^(.*)-([\da-f]{12})$/.exec(given) ?? [];
  if (id === undefined) return given;
  if (nonce === header.nonce) return id;
  throw new HaltwiseError(
    'BAD_REPLY',
    `The job "${given}" was started by an earlier run with the id ${header.runId}, which has been deleted.`,
  );
}

/** `args` and `info` are already redacted. */
export function jobParking(
  { id, tool }: { id: string; tool: string },
  job: Omit<Suspension, 'info'> & { args: JsonObject; info: Json },
  now: number,
): Parking {
  const { args, info, deadlineMs, ownerMayReply, again, begun, wakeAfterMs = deadlineMs } = job;
  const expiresAt = Math.ceil(now + deadlineMs);
  const request: Pending = {
    id,
    kind: 'job',
    tool,
    args,
    info,
    expiresAt,
    ...(ownerMayReply && { ownerMayReply }),
    ...(again && { again, ...(begun && { begun }) }),
  };
  return {
    requests: [request],
    wakeAt: Math.min(expiresAt, Math.ceil(now + wakeAfterMs)),
    attempts: begun ? 1 : 0,
    ms: 0,
  };
}

/** Stands in for the reply to a tool that asked to be run again after a while. */
export function wakeEvent({ parked }: OpenCall, now: number): EventBody | undefined {
  const request = parked?.inputs.length === 0 ? parked.requests.find(runsAgain) : undefined;
  return request && now < request.expiresAt ? { type: 'input_received', id: request.id, auto: true } : undefined;
}

/** The job as a request, for a result that came although the run has never shown it. */
function unshownJob(id: string, call: { tool: string; args: JsonObject }, now: number): Pending {
  return { id, kind: 'job', tool: call.tool, args: call.args, info: null, expiresAt: now + DEFAULT_DEADLINE_MS };
}

/**
 * A result may come before its call is parked: the job was quick, or the process died in between. The result proves the
 * job, so these events park the call for it.
 */
export function parkForEarlyResult(state: State, id: string, now: number): EventBody[] {
  if (findLast(state.calls.asked, (asked) => asked.id === id)) return [];
  const open = state.calls.open.find((one) =>
    one.started?.child === undefined
      ? !one.parked && id === makeJobId(one) && (one.started || (one.effect === 'read' && !one.request))
      : id.startsWith(`${one.call.id}.`),
  );
  if (!open) return [];
  const { requests = [], wakeAt, attempts = 1, ms = 0 } = open.parked ?? {};
  const job = unshownJob(id, { tool: open.call.tool, args: open.started?.args ?? open.call.args }, now);
  return parkEvents(open, { requests: [...requests, job], wakeAt, attempts, ms });
}

/** Whether a job's result has come by mail since the call was as `before`. It says more than a failure of the tool. */
export function hasNewJobResult(state: State, before: OpenCall): boolean {
  const { parked, started } = openCall(state, before.call.id) ?? {};
  return started?.child === undefined && (parked?.inputs.length ?? 0) > (before.parked?.inputs.length ?? 0);
}

/** The call of this job, if it has ended without the job's result. */
export function givenUpCall(state: State, id: string): Observation | undefined {
  const seen = findLast(state.calls.observations, ({ result }) => result.call === callOfJob(id));
  const isGivenUp =
    seen &&
    !seen.result.ok &&
    seen.result.attempts > 0 &&
    (seen.result.source === 'runtime' || seen.inChild?.state === 'unknown');
  return isGivenUp ? seen : undefined;
}

/** A job that was never shown, since its call was lost in a crash or timed out. */
export function lostJob(state: State, id: string): Pending | undefined {
  const seen = isJobId(id) ? givenUpCall(state, id) : undefined;
  return seen && unshownJob(id, { tool: seen.result.tool, args: seen.args }, state.at);
}

/** The result of a job whose deadline has passed. Nothing says that it did not make its change. */
export function expiredJob({ started }: OpenCall): Result {
  const isChange = started !== undefined && started.effect !== 'read';
  return failed(isChange ? FAILURES.outcomeUnknown(JOB_GAVE_NO_RESULT) : JOB_FAILURES.jobExpired());
}

/** The model trusts a job's result as it trusts a tool's, so a run's owner must not be able to make one up. */
export function mayGiveResult(
  { ownerMayReply }: Extract<Pending, { kind: 'job' }>,
  owner: string | undefined,
): boolean {
  return owner === undefined || ownerMayReply === true;
}
