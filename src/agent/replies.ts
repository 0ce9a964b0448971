// Replies, checked with the tools' own code and turned into events.

import { HaltwiseError, messageOf } from '../core/base/errors.js';
import type { Json, JsonObject } from '../core/base/json.js';
import { realArgs } from '../core/base/json.js';
import { plainJson } from '../core/base/plain.js';
import type { EventBody } from '../core/contracts/events.js';
import type { Pending } from '../core/contracts/outcome.js';
import { parts, textOf } from '../core/contracts/parts.js';
import type { Store } from '../core/contracts/store.js';
import { applyAhead } from '../core/log/apply.js';
import type { State } from '../core/log/state.js';
import { awaitedRequests, pendingOf } from '../core/log/waiting.js';
import { wasEdited } from '../core/wording/results.js';
import { needsPerson } from '../features/approval/consent.js';
import { argumentsAfter, mayApprove } from '../features/approval/effects.js';
import { personEvents } from '../features/handoff/person.js';
import { checkMessage } from '../features/hooks/effects.js';
import { refusedMessageEvents } from '../features/hooks/guardrails.js';
import { correctionEvents } from '../features/jobs/effects.js';
import { givenUpCall, parkForEarlyResult, requestIdIn } from '../features/jobs/parking.js';
import {
  badReply,
  checkReply,
  type GivenReply,
  type Input,
  isDueToExpire,
  isJobReply,
  isNew,
} from '../features/mailbox/replies.js';
import { resultParts } from '../runtime/files/intake.js';
import { Clock } from '../runtime/run/clock.js';
import { redacted, redactedValue, type Setup, storedArgs } from '../runtime/run/setup.js';
import { mayGiveResult } from './approvers.js';
import { type Holder, holderOf } from './request-holder.js';
import type { ResumeOptions } from './types.js';

/**
 * A request's replies as events. One that was already given is passed over. If one is refused, none is taken.
 * `drives` says that the caller drives the run and gets its outcome. What does not move the run is `quiet`:
 * staff's words, and the results of jobs that it had given up.
 */
export async function inputEvents(
  { setup, store }: { setup: Setup; store: Store },
  stored: State,
  { replies: given = [], autoApprove, message, messageId, keepPending, owner }: ResumeOptions,
  now: number,
  drives: boolean,
): Promise<{ inputs: EventBody[]; quiet: EventBody[] }> {
  const events: EventBody[] = [];
  const quiet: EventBody[] = [];
  const replies = given.map((reply): GivenReply => ({ ...reply, id: requestIdIn(stored, reply.id) }));
  for (const reply of replies.filter(isJobReply))
    events.push(...parkForEarlyResult(applyAhead(stored, events), reply.id, now));
  const state = applyAhead(stored, events);
  const host = { setup, store, state, clock: new Clock(() => now) };
  const accepted: Input[] = [];
  const replied = replies.map(({ id }) => id);
  try {
    for (const reply of replies) {
      const read = checkReply(state, withRedactedWords(setup, reply));
      checkSender(read.request, owner);
      if (read.request.kind === 'person') {
        const said = personEvents(applyAhead(state, [...quiet, ...events]), withRedactedWords(setup, reply), messageId);
        for (const event of said) (event.type === 'person_said' ? quiet : events).push(event);
        continue;
      }
      // The run goes on and refuses this call as expired. The caller sees that in the outcome, so nothing is thrown.
      if (drives && isDueToExpire(state, reply.id, replied, now)) {
        process.emitWarning(`The reply to "${reply.id}" came after the request had expired.`, 'HaltwiseWarning');
        continue;
      }
      const shown = { ...read.input, args: read.input.args && storedArgs(setup, read.input.args).args };
      if (!isNew(state, { ...read, input: shown }, accepted, now)) continue;
      if (read.input.answer !== undefined) {
        const checked = await checkMessage(host, state, parts(read.input.answer));
        const { content, sent, refused } = checked.message;
        if (refused !== undefined) return { inputs: [], quiet: refusedMessageEvents(stored, checked, messageId) };
        quiet.push(...checked.decided);
        Object.assign(read.input, { answer: textOf(content), sent });
      }
      const input =
        messageId !== undefined && read.input.answer !== undefined ? { ...read.input, messageId } : read.input;
      accepted.push(shown);
      if (read.request.kind === 'job' && !pendingOf(state).some(({ id }) => id === reply.id)) {
        const seen = givenUpCall(state, reply.id);
        const asker = { ...host, id: state.header.runId, state: applyAhead(state, quiet), timeLeft: () => Infinity };
        quiet.push(input, ...(seen ? await correctionEvents(asker, input, seen) : []));
      } else events.push(...(read.request.kind === 'approval' ? await decisionEvents(host, input) : [input]));
    }
    if (!autoApprove || (message !== undefined && !keepPending)) return { inputs: events, quiet };
    for (const { id, kind } of awaitedRequests(state, now)) {
      if (kind !== 'approval' || accepted.some((input) => input.id === id)) continue;
      const { holder, open } = await holderOf(host, id);
      if (!needsPerson(holder.state, open) && (await mayApprove(holder, open.call, undefined)) === true)
        events.push({ type: 'input_received', id, approved: true, auto: true });
    }
    return { inputs: events, quiet };
  } finally {
    host.clock.stop();
  }
}

function checkSender(request: Pending, owner: string | undefined): void {
  if (request.kind === 'person' && owner !== undefined)
    throw new HaltwiseError(
      'NOT_APPROVER',
      `Only an operator may reply to the hand-over "${request.id}". The run's owner sends a message.`,
    );
  if (request.kind !== 'job' || mayGiveResult(request, owner)) return;
  throw new HaltwiseError(
    'NOT_APPROVER',
    `Only an operator may give the result of the job "${request.id}", unless its tool allows the run's owner with suspend(info, { ownerMayReply: true }).`,
  );
}

/** Throws unless this person may decide on the call, both as it was asked and as they edited it. */
async function decisionEvents(host: Holder, input: Input): Promise<EventBody[]> {
  const { id, by, args: edit } = input;
  const { holder, open } = await holderOf(host, id);
  const { call } = open;
  const checkApprover = async (args: JsonObject, what: string): Promise<void> => {
    const verdict = await mayApprove(holder, { tool: call.tool, args }, by);
    if (verdict === true) return;
    const who = by === undefined ? 'A reply without "by"' : JSON.stringify(by);
    const why =
      verdict === false
        ? `${who} may not ${what} "${id}".`
        : `The approvers of "${id}" could not be checked (${verdict}).`;
    throw new HaltwiseError('NOT_APPROVER', `${why} The request goes on waiting for someone who may decide it.`);
  };
  await checkApprover(realArgs(call), 'decide');
  if (!edit) return [input];
  const args = await argumentsAfter(holder, call, { id, edit });
  await checkApprover(args, 'approve these arguments for');
  const stored = storedArgs(holder.setup, args);
  const edited = { ...stored, note: wasEdited(stored.args) };
  const { args: shown } = storedArgs(holder.setup, edit);
  return holder === host
    ? [
        { type: 'call_edited', call: call.id, ...edited, by },
        { ...input, args: shown },
      ]
    : [{ ...input, args: shown, edited }];
}

/** The reply as the log may hold it. */
export function withRedactedWords(setup: Setup, reply: GivenReply): GivenReply {
  const { id, reason, answer, say, result, error } = reply;
  const clean = {
    ...reply,
    reason: reason && redacted(setup, reason),
    answer: typeof answer === 'string' ? redacted(setup, answer) : answer,
    say: typeof say === 'string' ? redacted(setup, say) : say,
  };
  if (!isJobReply(reply)) return clean;
  if (result instanceof Error)
    return { ...clean, result: undefined, content: undefined, error: storable(setup, id, result) };
  const content = resultParts(setup, result);
  const value = 'result' in reply && { result: content ? undefined : storable(setup, id, result) };
  return { ...clean, ...value, content, error: storable(setup, id, error) };
}

function storable(setup: Setup, id: string, value: unknown): Json | undefined {
  if (value === undefined) return undefined;
  let json: Json;
  try {
    json = plainJson(value, setup.redact !== undefined);
  } catch (error) {
    throw badReply(`The reply to "${id}" is stored, so it must be JSON: ${messageOf(error).split('\n')[0]}`);
  }
  return redactedValue(setup, json);
}
