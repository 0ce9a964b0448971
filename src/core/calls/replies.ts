// The rules on a person's reply: which request it settles, and what it says.

import { findLast } from '../base/chain.js';
import { HaltwiseError } from '../base/errors.js';
import { canonical, isObject, type JsonObject, toJson } from '../base/json.js';
import type { EventBody } from '../contracts/events.js';
import type { Pending } from '../contracts/outcome.js';
import { hasExpired, isWaiting, pendingOf } from '../log/calls.js';
import type { State } from '../log/state.js';
import { editOf } from './edits.js';

export type Input = Extract<EventBody, { type: 'input_received' }>;
/** A reply as it was given. It may have any fields, since a caller may spread a request or a form into it. */
export type GivenReply = { id: string; by?: string; reason?: string } & Record<string, unknown>;

export interface CheckedReply {
  request: Pending;
  /** `args` holds only what the reply changes. */
  input: Input;
  /** The reply's fields that have no effect. */
  unused: string[];
}

/** Reads a reply against its request. Throws if the run never made that request, or the reply is of the wrong kind. */
export function checkReply(state: State, reply: GivenReply): CheckedReply {
  const { id, by, reason, approved, answer, args } = reply;
  const request = findLast(state.calls.asked, (asked) => asked.id === id);
  if (!request) throw notWaiting(state, id);
  const input: Input = { type: 'input_received', id, by };
  if (request.kind === 'question') {
    if (typeof answer !== 'string' || !answer.trim() || typeof approved === 'boolean')
      throw badReply(`"${id}" is a question: reply with { id, answer } and some text.`);
    return { request, input: { ...input, answer }, unused: unusedFields(reply, request, ['answer']) };
  }

  if (typeof approved !== 'boolean')
    throw badReply(`"${id}" is an approval: reply with { id, approved: true or false }.`);
  const isEdit = approved && args !== undefined && args !== null;
  const edit = isEdit ? editOf(request.args, argumentsIn(id, args)) : undefined;
  return {
    request,
    input: { ...input, approved, reason, ...(edit && { args: edit }) },
    unused: unusedFields(reply, request, ['approved', 'reason', ...(isEdit ? ['args'] : [])]),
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
  const earlier = accepted.find((other) => other.id === id) ?? findLast(state.calls.inputs, (other) => other.id === id);
  const meaning = ({ approved, answer, args }: Input): string =>
    canonical([approved ?? null, answer ?? null, args ?? null]);
  if (earlier && meaning(earlier) === meaning(input)) return false;
  if (earlier) {
    const by = earlier.by ? ` by ${earlier.by}` : '';
    throw badReply(`"${id}" was already settled otherwise${by}; a decision cannot be changed.`);
  }
  if (hasExpired({ request }, now)) {
    throw new HaltwiseError(
      'APPROVAL_EXPIRED',
      `The request "${id}" has expired, so its call will not run. Resume run ${state.header.runId} without this reply.`,
    );
  }
  if (!pendingOf(state).some((pending) => pending.id === id)) throw notWaiting(state, id);
  return true;
}

/**
 * Whether the request `id` has expired unanswered, and the run comes to its call as soon as it goes on. `replied` lists
 * the requests that are being replied to, which the run will no longer wait for.
 */
export function isDueToExpire(state: State, id: string, replied: readonly string[], now: number): boolean {
  for (const open of state.calls.open) {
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
 * The reply's fields that have no effect. Those copied from the request, as in `{ ...request, approved }`, are not
 * reported.
 */
function unusedFields(reply: GivenReply, request: Pending, used: readonly string[]): string[] {
  const shown = toJson(request) as JsonObject;
  const repeats = (name: string): boolean =>
    Object.hasOwn(shown, name) && canonical(shown[name] ?? null) === canonical(toJson(reply[name]));
  return Object.keys(reply).filter(
    (name) => reply[name] !== undefined && !['id', 'by', ...used].includes(name) && !repeats(name),
  );
}

function notWaiting(state: State, id: string): HaltwiseError {
  const ids = pendingOf(state).map((pending) => pending.id);
  const instead = ids.length > 0 ? `It waits for ${ids.join(', ')}.` : 'Nothing is pending.';
  return badReply(`Run ${state.header.runId} is not waiting for "${id}". ${instead}`);
}

export function badReply(message: string): HaltwiseError {
  return new HaltwiseError('BAD_REPLY', message);
}
