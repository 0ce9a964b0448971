import { append, type Chain } from '../base/chain.js';
import { type JsonObject, signature } from '../base/json.js';
import { EMPTY_MAP, withEntry } from '../base/maps.js';
import { isControlTool } from '../contracts/control-names.js';
import type { CallResult, EventOf, ProposedCall, RunEvent } from '../contracts/events.js';
import type { Pending } from '../contracts/outcome.js';
import type { Effect } from '../contracts/tool.js';
import type { State } from './state.js';

/** The run's calls: those under way, what came of the others, and what people replied. */
export interface Calls {
  /** The calls of the latest reply that have no result yet. */
  open: readonly OpenCall[];
  /** A question that the model asked in a plain reply, until the user replies. */
  question: Extract<Pending, { kind: 'question' }> | undefined;
  observations: Chain<Observation>;
  /** The observations that have an idempotency key. */
  actions: Chain<Observation>;
  /** By `signature`: the key to use again when a call that failed or is pending is proposed again. */
  retryKeys: ReadonlyMap<string, string>;
  /** From now on, each call of these tools needs a person's approval. */
  toolsWithUnknownOutcome: readonly string[];
  inputs: Chain<EventOf<'input_received'>>;
  /** The counters behind call ids, `TraceCall.index` and the ids of requests for input. */
  proposed: number;
  traced: number;
  requests: number;
}

export interface OpenCall {
  call: ProposedCall;
  /** Absent for the runtime's own tools. */
  index?: number;
  /** As the tool was declared when the call was proposed. */
  effect: Effect;
  request?: Pending;
  input?: EventOf<'input_received'>;
  started?: EventOf<'call_started'>;
}

/** The result of a call of the caller's tools, or the user's reply to a question. */
export interface Observation {
  args: JsonObject;
  effect: Effect;
  /** The number of the reply that made the call. */
  step: number;
  result: CallResult;
}

export const NO_CALLS: Calls = {
  open: [],
  question: undefined,
  observations: undefined,
  actions: undefined,
  retryKeys: EMPTY_MAP,
  toolsWithUnknownOutcome: [],
  inputs: undefined,
  proposed: 0,
  traced: 0,
  requests: 0,
};

export function callsAfter(state: State, event: RunEvent): Calls {
  const { calls } = state;
  switch (event.type) {
    case 'model_replied': {
      let { traced } = calls;
      const open = event.calls.map((call) => ({
        call,
        index: isControlTool(call.tool) ? undefined : ++traced,
        effect: state.config.tools.find(({ name }) => name === call.tool)?.effect ?? 'read',
      }));
      return { ...calls, open, proposed: calls.proposed + open.length, traced };
    }
    case 'user_message':
      return calls.question ? { ...calls, question: undefined } : calls;
    case 'input_requested': {
      if (event.call === '' && event.request.kind === 'question') {
        return { ...calls, question: event.request, requests: calls.requests + 1 };
      }
      const open = updated(calls, ({ call }) => call.id === event.call, { request: event.request, input: undefined });
      return { ...calls, open, requests: calls.requests + 1 };
    }
    case 'input_received': {
      if (event.id === calls.question?.id) return afterPlainReply(calls, event, state.replies);
      const open = updated(calls, ({ request }) => request?.id === event.id, { input: event });
      return { ...calls, open, inputs: append(calls.inputs, event) };
    }
    case 'call_started':
      return { ...calls, open: updated(calls, ({ call }) => call.id === event.call, { started: event }) };
    case 'call_finished': {
      const open = openCall(state, event.call);
      return open ? afterResult(calls, open, event, state.replies) : calls;
    }
    default:
      return calls;
  }
}

function updated(calls: Calls, matches: (open: OpenCall) => boolean, changes: Partial<OpenCall>): OpenCall[] {
  return calls.open.map((open) => (matches(open) ? { ...open, ...changes } : open));
}

function afterResult(before: Calls, open: OpenCall, result: CallResult, step: number): Calls {
  const { tool, ok, code, key, pending } = result;
  const observation: Observation = { args: open.call.args, effect: open.started?.effect ?? open.effect, step, result };
  const calls = { ...before, open: before.open.filter((other) => other !== open) };
  if (result.index !== undefined || result.source === 'user')
    calls.observations = append(calls.observations, observation);
  if (result.attempts === 0) return calls;

  const isUnknown = code === 'OUTCOME_UNKNOWN';
  if (isUnknown && !calls.toolsWithUnknownOutcome.includes(tool)) {
    calls.toolsWithUnknownOutcome = [...calls.toolsWithUnknownOutcome, tool];
  }
  if (key === undefined) return calls;
  calls.actions = append(calls.actions, observation);
  const keepsKey = isUnknown || pending || (open.started?.effect === 'idempotent' && !ok);
  if (keepsKey || calls.retryKeys.size > 0) {
    calls.retryKeys = withEntry(calls.retryKeys, signature(open.call), keepsKey ? key : undefined);
  }
  return calls;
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

export function openCall(state: State, id: string): OpenCall | undefined {
  return state.calls.open.find(({ call }) => call.id === id);
}

export function pendingOf(state: State): Pending[] {
  if (state.calls.question) return state.status === 'stopped' ? [] : [state.calls.question];
  return state.calls.open.flatMap(({ request, input }) => (request && !input ? [request] : []));
}

/** The call whose turn it is. `finish` comes last, wherever it stood in the reply. */
export function nextCall(state: State): OpenCall | undefined {
  return state.calls.open.find((open) => open.call.tool !== 'finish');
}

export function isWaiting(open: OpenCall, now: number): boolean {
  return open.request !== undefined && !open.input && !hasExpired(open, now);
}

export function hasExpired({ request }: OpenCall, now: number): boolean {
  return request?.kind === 'approval' && request.expiresAt !== undefined && now >= request.expiresAt;
}
