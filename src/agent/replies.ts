import { findLast } from '../core/base/chain.js';
import { HaltwiseError } from '../core/base/errors.js';
import type { EventBody } from '../core/contracts/events.js';
import { pendingOf } from '../core/log/calls.js';
import type { State } from '../core/log/state.js';
import { redacted, type Setup } from '../runtime/run/setup.js';
import type { Reply, ResumeOptions } from './types.js';

/** A request's replies as events. One that was already given is passed over, and one that fits nothing throws. */
export function inputEvents(
  setup: Setup,
  state: State,
  { replies = [], autoApprove, message }: ResumeOptions,
): EventBody[] {
  const pending = new Map(pendingOf(state).map((request) => [request.id, request]));
  const events: EventBody[] = [];
  for (const reply of replies) {
    const input = inputOf(setup, reply);
    const request = pending.get(reply.id);
    const earlier = findLast(state.calls.inputs, ({ id }) => id === reply.id);
    if (earlier && earlier.approved === input.approved && earlier.answer === input.answer) continue;
    if (earlier)
      throw badReply(
        `"${reply.id}" was already settled otherwise${earlier.by ? ` by ${earlier.by}` : ''}; a decision cannot be changed.`,
      );
    if (!request) {
      throw badReply(
        `Run ${state.header.runId} is not waiting for "${reply.id}". ${pending.size > 0 ? `It waits for ${[...pending.keys()].join(', ')}.` : 'Nothing is pending.'}`,
      );
    }
    if (request.kind === 'approval' && input.approved === undefined)
      throw badReply(`"${reply.id}" is an approval: reply with { id, approved: true or false }.`);
    if (request.kind === 'question' && !input.answer?.trim())
      throw badReply(`"${reply.id}" is a question: reply with { id, answer } and some text.`);
    pending.delete(reply.id);
    events.push(input);
  }
  for (const request of autoApprove && message === undefined ? pending.values() : []) {
    if (request.kind === 'approval' && !state.calls.toolsWithUnknownOutcome.includes(request.tool)) {
      events.push({ type: 'input_received', id: request.id, approved: true, auto: true });
    }
  }
  return events;
}

function inputOf(setup: Setup, reply: Reply): Extract<EventBody, { type: 'input_received' }> {
  const { id, by, approved, reason, answer } = reply as Reply & {
    approved?: unknown;
    reason?: string;
    answer?: unknown;
  };
  if (typeof approved === 'boolean')
    return { type: 'input_received', id, by, approved, reason: reason && redacted(setup, reason) };
  return { type: 'input_received', id, by, answer: typeof answer === 'string' ? redacted(setup, answer) : undefined };
}

function badReply(message: string): HaltwiseError {
  return new HaltwiseError('BAD_REPLY', message);
}
