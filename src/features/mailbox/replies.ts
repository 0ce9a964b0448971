// The rules on a reply: which request it settles, and what it says.

import { findLast, keysOfChain } from '../../core/base/chain.js';
import { HaltwiseError } from '../../core/base/errors.js';
import { canonical, isObject, type Json, type JsonObject, toJson } from '../../core/base/json.js';
import type { EventBody } from '../../core/contracts/events.js';
import type { Part } from '../../core/contracts/model.js';
import type { Pending } from '../../core/contracts/outcome.js';
import { parts, textOf } from '../../core/contracts/parts.js';
import type { Failure } from '../../core/contracts/tool.js';
import type { State } from '../../core/log/state.js';
import { hasExpired, isWaiting, listPending, waitingOn } from '../../core/log/waiting.js';
import { failure } from '../../core/wording/results.js';
import { diffArguments } from '../approval/edits.js';
import { isJobId, lostJob } from '../jobs/parking.js';
import { hashOfMessage } from './messages.js';

const idsIn = keysOfChain<{ id: string }>(({ id }) => [id]);

export type Input = Extract<EventBody, { type: 'input_received' }>;
/** A reply as it was given. It may have any fields, since a caller may spread a request or a form into it. */
export type GivenReply = { id: string; by?: string; reason?: string } & Record<string, unknown>;

export interface CheckedReply {
  request: Pending;
  /** `args` holds only what the reply changes. */
  input: Input;
}

/** Reads a reply against its request. Throws if the run never made that request, or the reply is of the wrong kind. */
export function checkReply(state: State, reply: GivenReply): CheckedReply {
  const { id, by, reason, approved, answer, args } = reply;
  const request = findLast(state.calls.asked, (asked) => asked.id === id) ?? lostJob(state, id);
  if (!request) throw notWaiting(state, id);
  const input: Input = { type: 'input_received', id, by };
  if (request.kind === 'person') {
    checkFields(reply, request, ['say', 'handBack']);
    return { request, input };
  }
  if (request.kind === 'job') {
    const outcome = jobOutcomeIn(reply);
    checkFields(reply, request, ['result', 'error', 'content']);
    return { request, input: { ...input, ...outcome } };
  }
  if (request.kind === 'question') {
    if (typeof answer !== 'string' || !answer.trim() || typeof approved === 'boolean')
      throw badReply(`"${id}" is a question: reply with { id, answer } and some text.`);
    checkFields(reply, request, ['answer']);
    return { request, input: { ...input, answer } };
  }

  if (typeof approved !== 'boolean')
    throw badReply(`"${id}" is an approval: reply with { id, approved: true or false }.`);
  const isEdit = approved && args !== undefined && args !== null;
  checkFields(reply, request, ['approved', 'reason', ...(isEdit || args === null ? ['args'] : [])]);
  const edit = isEdit ? diffArguments(request.args, argumentsIn(id, args)) : undefined;
  return {
    request,
    input: { ...input, approved, reason, ...(edit && { args: edit }) },
  };
}

export function isJobReply(reply: GivenReply): boolean {
  return isJobId(reply.id) && ('result' in reply || 'error' in reply);
}

/** The reply's `result` has been made JSON already, or has become `content` if it holds files. */
function jobOutcomeIn(reply: GivenReply): Pick<Input, 'result' | 'error' | 'content'> {
  const { id, result, error, content } = reply;
  const usage = `"${id}" is a job: reply with either { id, result } or { id, error }`;
  if (error === undefined || error === null) {
    if (!('result' in reply)) throw badReply(`${usage}.`);
    return content ? { content: content as Part[] } : { result: result as Json | undefined };
  }
  if (content || (result !== undefined && result !== null)) throw badReply(`${usage}, and not both.`);
  if (error === '' || (typeof error !== 'string' && !isObject(error)))
    throw badReply(`${usage}, where error is text or { message, code }.`);
  return { error: jobFailure(typeof error === 'string' ? { message: error } : error) };
}

function jobFailure({ code, message, hint, name: _name, ...details }: Record<string, unknown>): Failure {
  const text = (value: unknown): string | undefined =>
    typeof value === 'number' || (typeof value === 'string' && value !== '') ? String(value) : undefined;
  return {
    ...(details as JsonObject),
    ...failure(text(code) ?? 'JOB_FAILED', text(message) ?? 'The job failed.', text(hint)),
  };
}

/**
 * Whether a reply is new. It is not if it says what an earlier one said, be that in the log or among `accepted`.
 * Throws if it contradicts one, or comes too late.
 */
export function isNew(
  state: State,
  { request, input }: CheckedReply,
  accepted: readonly Input[],
  now: number,
): boolean {
  const { id } = input;
  const { inputs } = state.calls;
  const stored = idsIn(inputs).has(id) ? findLast(inputs, (other) => other.id === id) : undefined;
  const earlier = accepted.find((other) => other.id === id) ?? stored;
  const meaning = ({ approved, answer, args, result, error, content }: Input): string =>
    canonical(toJson([approved, answer ?? (content && textOf(content)), args, result, error]));
  if (earlier && meaning(earlier) === meaning(input)) return false;
  if (earlier?.sent !== undefined && earlier.sent === hashOfMessage(parts(input.answer ?? ''))) return false;
  if (earlier) {
    const by = earlier.by ? ` by ${earlier.by}` : '';
    throw badReply(
      `"${id}" was already settled otherwise${by}; ${request.kind === 'job' ? "a job's result" : 'a decision'} cannot be changed.`,
    );
  }
  // A job's result is always taken, since it is better than an unknown outcome.
  if (request.kind === 'job') return true;
  if (hasExpired({ request }, now)) {
    throw new HaltwiseError(
      'APPROVAL_EXPIRED',
      `The request "${id}" has expired, so its call will not run. Resume run ${state.header.runId} without this reply.`,
    );
  }
  if (!listPending(state).some((pending) => pending.id === id)) throw notWaiting(state, id);
  return true;
}

/**
 * Whether the request `id` has expired unanswered, and the run comes to its call as soon as it goes on. `replied` lists
 * the requests that are being replied to, which the run will no longer wait for.
 */
export function isDueToExpire(state: State, id: string, replied: readonly string[], now: number): boolean {
  for (const open of state.calls.open) {
    if (open.parked) {
      const request = waitingOn(open).find((one) => one.id === id);
      if (request)
        return request.kind === 'approval' && hasExpired({ request }, now) && now >= (open.parked.wakeAt ?? Number.NaN);
      continue;
    }
    if (open.request?.id === id) return !open.input && hasExpired(open, now);
    if (open.request && isWaiting(open, now) && !replied.includes(open.request.id)) return false;
  }
  return false;
}

function argumentsIn(id: string, args: unknown): JsonObject {
  try {
    if (isObject(args)) return toJson(args) as JsonObject;
  } catch {
    // An object with a cycle is refused like any other value that is not JSON.
  }
  throw badReply(`The args of the reply to "${id}" must be a JSON object of the fields to change.`);
}

/**
 * Throws for a field that would have no effect, such as an `amount` beside `args`. Those that are copied from the
 * request, as in `{ ...request, approved }`, do no harm.
 */
function checkFields(reply: GivenReply, request: Pending, used: readonly string[]): void {
  const shown = toJson(request) as JsonObject;
  const repeats = (name: string): boolean =>
    Object.hasOwn(shown, name) && canonical(shown[name] ?? null) === canonical(toJson(reply[name]));
  const stray = Object.keys(reply).filter(
    (name) => reply[name] !== undefined && !['id', 'by', ...used].includes(name) && !repeats(name),
  );
  if (stray.length === 0) return;
  const fields = ['id', 'by', ...used.filter((name) => name !== 'content')].join(', ');
  const hint = reply.approved === true ? ' Changed arguments go inside args.' : '';
  throw badReply(`The reply to "${reply.id}" cannot have ${stray.join(', ')}. It takes ${fields}.${hint}`);
}

function notWaiting(state: State, id: string): HaltwiseError {
  const ids = listPending(state).map((pending) => pending.id);
  const instead = ids.length > 0 ? `It waits for ${ids.join(', ')}.` : 'Nothing is pending.';
  return badReply(`Run ${state.header.runId} is not waiting for "${id}". ${instead}`);
}

export function badReply(message: string): HaltwiseError {
  return new HaltwiseError('BAD_REPLY', message);
}
