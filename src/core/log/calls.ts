import { append, findLast, mapChain } from '../base/chain.js';
import { realArgs, signature } from '../base/json.js';
import { withEntry } from '../base/maps.js';
import { isControlCall } from '../contracts/control-names.js';
import type { CallResult, EventOf, RunEvent } from '../contracts/events.js';
import type { State } from './state.js';
import { type Calls, type Observation, type OpenCall, openCall } from './state.js';
import {
  childObservations,
  mayHaveLanded,
  storedState,
  triesAfterMessage,
  triesAfterResult,
  triesAfterUser,
} from './tries.js';
import { parkedAfter, runsAgain } from './waiting.js';

export function callsAfter(state: State, event: RunEvent): Calls {
  const { calls } = state;
  switch (event.type) {
    case 'model_replied': {
      let { traced } = calls;
      const open = event.calls.map((call) => ({
        call,
        index: isControlCall(call) ? undefined : ++traced,
        effect: call.effect ?? state.config.tools.find(({ name }) => name === call.tool)?.effect ?? 'read',
      }));
      return { ...withProviderCalls(state, event), open, proposed: calls.proposed + open.length, traced };
    }
    case 'model_failed':
      return withProviderCalls(state, event);
    case 'user_message':
      return { ...calls, question: undefined, tries: triesAfterMessage(calls.tries, event) };
    case 'message_queued':
      return { ...calls, tries: triesAfterMessage(calls.tries, event) };
    case 'call_corrected':
      return afterCorrection(calls, event);
    case 'notice':
      return event.kind === 'late_result' ? { ...calls, corrected: [] } : calls;
    case 'call_edited': {
      const { call, proposed } = openCall(state, event.call) ?? {};
      const edit = call && {
        call: { ...call, args: event.args, real: event.real },
        proposed: proposed ?? realArgs(call),
        beforeEdit: realArgs(call),
        note: event.note,
        hookDecision: undefined,
      };
      return { ...calls, open: updated(calls, (open) => open.call === call, edit ?? {}) };
    }
    case 'hook_decided':
      if (event.hook !== 'beforeCall') return calls;
      return { ...calls, open: updated(calls, ({ call }) => call.id === event.call, { hookDecision: event }) };
    case 'input_requested': {
      const { request } = event;
      const counted = { ...calls, asked: append(calls.asked, request), requests: calls.requests + 1 };
      if (request.kind === 'person') return { ...counted, person: request };
      if (event.call === '' && request.kind === 'question') return { ...counted, question: request };
      const { parked } = openCall(state, event.call) ?? {};
      if (parked) {
        const unstarted = runsAgain(request) && !request.begun && { started: undefined };
        return changed(counted, event.call, {
          parked: { ...parked, requests: [...parked.requests, request] },
          ...unstarted,
        });
      }
      const afresh = {
        request,
        seal: event.seal,
        mayRepeat: event.mayRepeat,
        input: undefined,
        beforeEdit: undefined,
        heldBy: undefined,
      };
      return { ...counted, open: updated(calls, ({ call }) => call.id === event.call, afresh) };
    }
    case 'halted':
      return calls.person && event.reason.code === 'aborted' ? { ...calls, person: undefined } : calls;
    case 'input_received': {
      if (event.handBack) return { ...calls, person: undefined, inputs: append(calls.inputs, event) };
      const tries = event.answer === undefined ? calls.tries : triesAfterUser(calls.tries);
      if (event.id === calls.question?.id) return { ...afterPlainReply(calls, event, state.replies), tries };
      const { call, parked, jobReply } =
        calls.open.find((open) => open.parked?.requests.some(({ id }) => id === event.id)) ?? {};
      if (call && parked) {
        const asked = parked.requests.find(runsAgain);
        const again = asked && {
          info: parked.real ?? asked.info,
          result: event.real ?? event.result ?? null,
          round: (jobReply?.round ?? 0) + 1,
          begun: asked.begun,
        };
        const replied = changed(
          calls,
          call.id,
          again && !event.error
            ? { parked: undefined, jobReply: again }
            : { parked: { ...parked, inputs: [...parked.inputs, event] } },
        );
        return { ...replied, tries, inputs: append(calls.inputs, event) };
      }
      const tool = calls.open.find(({ request }) => request?.id === event.id)?.call.tool;
      const isReplyUnchecked = !state.config.tools.some(({ name }) => name === tool);
      const open = updated(calls, ({ request }) => request?.id === event.id, { input: event, isReplyUnchecked });
      return { ...calls, open, tries, inputs: append(calls.inputs, event) };
    }
    case 'call_started':
      return { ...calls, open: updated(calls, ({ call }) => call.id === event.call, { started: event }) };
    case 'call_parked':
      return changed(calls, event.call, { parked: parkedAfter(openCall(state, event.call)?.parked, event) });
    case 'child_reported':
      return changed(calls, event.call, { child: event.child });
    case 'call_finished': {
      const open = openCall(state, event.call);
      return open ? afterResult(calls, open, event, state.replies) : calls;
    }
    default:
      return calls;
  }
}

function updated(calls: Calls, matches: (open: OpenCall) => boolean, changes: Partial<OpenCall>): OpenCall[] {
  return calls.open.map((open) => (matches(open) ? Object.assign({}, open, changes) : open));
}

/** The calls that the provider ran on its side are observations too, so the changes and the gate have them. */
function withProviderCalls({ calls, replies }: State, event: EventOf<'model_replied' | 'model_failed'>): Calls {
  let { observations } = calls;
  for (const { id, tool, args, effect, result: given } of event.providerCalls ?? []) {
    const { ok, content } = given ?? { ok: false, content: '' };
    const code = ok ? undefined : given ? 'TOOL_FAILED' : 'OUTCOME_UNKNOWN';
    const result: CallResult = { call: id, tool, ok, content, code, source: 'tool', attempts: 1, ms: 0 };
    observations = append(observations, { args, effect, step: replies + 1, result });
  }
  return observations === calls.observations ? calls : { ...calls, observations };
}

function changed(calls: Calls, id: string, changes: Partial<OpenCall>): Calls {
  return { ...calls, open: updated(calls, ({ call }) => call.id === id, changes) };
}

function afterResult(before: Calls, open: OpenCall, result: EventOf<'call_finished'>, step: number): Calls {
  const { tool, ok, code, key, pending } = result;
  const observation: Observation = {
    args: open.call.args,
    real: open.call.real,
    ran: open.started?.args,
    effect: open.started?.effect ?? open.effect,
    step,
    result,
  };
  const calls = {
    ...before,
    open: before.open.filter((other) => other !== open),
    tries: triesAfterResult(before.tries, open, result),
  };
  if (open.started?.child !== undefined) {
    observation.subAgent = open.child?.status === 'done' ? 'done' : 'stopped';
    // Only if the child's log is gone must the call itself stand for what the child did.
    if (code !== 'OUTCOME_UNKNOWN') observation.effect = 'read';
    for (const change of childObservations(open.child, result.call, step))
      Object.assign(calls, withChildChange(calls, change));
  }
  if (mayHaveLanded(open, result))
    calls.open = updated(calls, ({ effect }) => effect !== 'read', { heldBy: result.call });
  if (result.index !== undefined || result.source === 'user')
    calls.observations = append(calls.observations, observation);
  if (result.attempts === 0) return calls;

  const isUnknown = code === 'OUTCOME_UNKNOWN' || (open.child !== undefined && mayHaveLanded(open, result));
  if (isUnknown && !calls.toolsWithUnknownOutcome.includes(tool)) {
    calls.toolsWithUnknownOutcome = [...calls.toolsWithUnknownOutcome, tool];
  }
  if (key === undefined) return calls;
  calls.actions = append(calls.actions, observation);
  const keepsKey = isUnknown || pending || (open.started?.effect === 'idempotent' && !ok);
  if (keepsKey || calls.retryKeys.size > 0)
    calls.retryKeys = withEntry(calls.retryKeys, signature(open.call), keepsKey ? key : undefined);
  return calls;
}

/** A sub-agent's change binds its parent as one of its own would: its key is used up, and its tool may need a person. */
function withChildChange(calls: Calls, change: Observation): Partial<Calls> {
  const { inChild, result } = change;
  const { toolsWithUnknownOutcome: tools } = calls;
  const isUnknown = inChild?.state === 'unknown' && !inChild.settled;
  return {
    observations: append(calls.observations, change),
    actions: result.key === undefined ? calls.actions : append(calls.actions, change),
    toolsWithUnknownOutcome: isUnknown && !tools.includes(result.tool) ? [...tools, result.tool] : tools,
  };
}

function afterCorrection(calls: Calls, event: EventOf<'call_corrected'>): Calls {
  const result = { ...event, type: 'call_finished' as const };
  const mend = (seen: Observation): Observation => correctedBy(seen, event);
  const state = storedState('write', result);
  const tries = mapChain(calls.tries.all, (one) =>
    one.result.call !== event.call || state === 'unknown'
      ? one
      : { ...one, result, state: result.ok ? ('made' as const) : ('failed' as const) },
  );
  const observations = mapChain(calls.observations, mend);
  const isUnknown = (tool: string): boolean =>
    findLast(observations, ({ result }) => result.tool === tool && result.code === 'OUTCOME_UNKNOWN') !== undefined;
  return {
    ...calls,
    observations,
    actions: mapChain(calls.actions, mend),
    tries: { ...calls.tries, all: tries },
    toolsWithUnknownOutcome: calls.toolsWithUnknownOutcome.filter((tool) => tool !== event.tool || isUnknown(tool)),
    corrected: [...calls.corrected, result],
  };
}

export function correctedBy(seen: Observation, result: CallResult): Observation {
  if (seen.result.call !== result.call) return seen;
  return { ...seen, result, inChild: seen.inChild && { ...seen.inChild, state: storedState('write', result) } };
}

/** The reply to a plain question is evidence, as the reply to `ask_user` is. */
function afterPlainReply(calls: Calls, input: EventOf<'input_received'>, step: number): Calls {
  const result: CallResult = {
    call: input.id,
    tool: 'ask_user',
    ok: true,
    content: input.answer ?? '',
    source: 'user',
    attempts: 0,
    ms: 0,
  };
  const observation: Observation = { args: { question: calls.question?.question ?? '' }, effect: 'read', step, result };
  return {
    ...calls,
    question: undefined,
    observations: append(calls.observations, observation),
    inputs: append(calls.inputs, input),
  };
}
