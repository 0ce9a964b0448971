// People's replies, checked with the tools' own code and turned into events.

import { HaltwiseError } from '../core/base/errors.js';
import type { JsonObject } from '../core/base/json.js';
import { needsPerson } from '../core/calls/consent.js';
import { checkReply, type GivenReply, type Input, isDueToExpire, isNew } from '../core/calls/replies.js';
import type { EventBody } from '../core/contracts/events.js';
import { isWaiting, type OpenCall } from '../core/log/calls.js';
import type { State } from '../core/log/state.js';
import { wasEdited } from '../core/wording/results.js';
import { mayApprove } from '../runtime/calls/approvers.js';
import { Clock } from '../runtime/run/clock.js';
import type { Run } from '../runtime/run/run.js';
import { redacted, redactedValue, type Setup } from '../runtime/run/setup.js';
import { argumentsAfter } from './edits.js';
import type { ResumeOptions } from './types.js';

type Host = Pick<Run, 'setup' | 'state' | 'clock'>;

/**
 * A request's replies as events. One that was already given is passed over. If one is refused, none is taken.
 * `drives` says that the caller drives the run and gets its outcome.
 */
export async function inputEvents(
  setup: Setup,
  state: State,
  { replies = [], autoApprove, message, messageId, keepPending }: ResumeOptions,
  now: number,
  drives: boolean,
): Promise<EventBody[]> {
  const host = { setup, state, clock: new Clock(() => now) };
  const events: EventBody[] = [];
  const accepted: Input[] = [];
  const replied = replies.map(({ id }) => id);
  try {
    for (const reply of replies) {
      const read = checkReply(state, withRedactedWords(setup, reply));
      if (read.unused.length > 0) warnOfUnused(reply.id, read.unused);
      // The run goes on and refuses this call as expired. The caller sees that in the outcome, so nothing is thrown.
      if (drives && isDueToExpire(state, reply.id, replied, now)) {
        process.emitWarning(`The reply to "${reply.id}" came after the request had expired.`, 'HaltwiseWarning');
        continue;
      }
      if (!isNew(state, read, accepted, now)) continue;
      if (read.request.kind === 'approval') events.push(...(await checkDecision(host, read.input)));
      events.push(
        messageId !== undefined && read.input.answer !== undefined ? { ...read.input, messageId } : read.input,
      );
      accepted.push(read.input);
    }
    if (!autoApprove || (message !== undefined && !keepPending)) return events;
    for (const open of state.calls.open) {
      const { call, request } = open;
      if (request?.kind !== 'approval' || !isWaiting(open, now) || accepted.some(({ id }) => id === request.id))
        continue;
      if (!needsPerson(state, call.tool) && (await mayApprove(host, call, undefined)) === true)
        events.push({ type: 'input_received', id: request.id, approved: true, auto: true });
    }
    return events;
  } finally {
    host.clock.stop();
  }
}

/** Throws unless this person may decide on the call, both as it was asked and as they edited it. Gives the edit's event. */
async function checkDecision(host: Host, { id, by, args: edit }: Input): Promise<EventBody[]> {
  const { call } = host.state.calls.open.find(({ request }) => request?.id === id) as OpenCall;
  const checkApprover = async (args: JsonObject, what: string): Promise<void> => {
    const verdict = await mayApprove(host, { tool: call.tool, args }, by);
    if (verdict === true) return;
    const who = by === undefined ? 'A reply without "by"' : JSON.stringify(by);
    const why =
      verdict === false
        ? `${who} may not ${what} "${id}".`
        : `The approvers of "${id}" could not be checked (${verdict}).`;
    throw new HaltwiseError('NOT_APPROVER', `${why} The request goes on waiting for someone who may decide it.`);
  };
  await checkApprover(call.args, 'decide');
  if (!edit) return [];
  const args = await argumentsAfter(host, call, { id, edit });
  await checkApprover(args, 'approve these arguments for');
  const note = wasEdited(redactedValue(host.setup, args) as JsonObject);
  return [{ type: 'call_edited', call: call.id, args, note, by }];
}

function withRedactedWords(setup: Setup, reply: GivenReply): GivenReply {
  const { reason, answer } = reply;
  return {
    ...reply,
    reason: reason && redacted(setup, reason),
    answer: typeof answer === 'string' ? redacted(setup, answer) : answer,
  };
}

/** It is no error, since programs that pass fields of their own have always worked. */
function warnOfUnused(id: string, fields: readonly string[]): void {
  process.emitWarning(
    `The reply to "${id}" has fields that have no effect: ${fields.join(', ')}. An approval takes { id, approved, by, reason }, and args if it approves; a question takes { id, answer, by }.`,
    'HaltwiseWarning',
  );
}
