import { append, type Chain, findLast, mapChain } from '../base/chain.js';
import { type Json, type JsonObject, realArgs, signature } from '../base/json.js';
import { EMPTY_MAP, withEntry } from '../base/maps.js';
import { isControlTool } from '../contracts/control-names.js';
import type {
  CallResult,
  ChildReport,
  EventBody,
  EventOf,
  MayRepeat,
  ProposedCall,
  RunEvent,
} from '../contracts/events.js';
import type { ChangeState, Pending } from '../contracts/outcome.js';
import type { Effect } from '../contracts/tool.js';
import { storedState } from './call-state.js';
import { childObservations } from './child-changes.js';
import { type Parked, parkedAfter } from './parked.js';
import type { State } from './state.js';
import { mayHaveLanded, NO_TRIES, type Tries, triesAfterMessage, triesAfterResult, triesAfterUser } from './tries.js';

/** The run's calls: those under way, what came of the others, and what people replied. */
export interface Calls {
  /** The calls of the latest reply that have no result yet. */
  open: readonly OpenCall[];
  /** A question that the model asked in a plain reply, until the user replies. */
  question: Extract<Pending, { kind: 'question' }> | undefined;
  /** A person has been asked to take over, and has not handed back. */
  person: Extract<Pending, { kind: 'person' }> | undefined;
  observations: Chain<Observation>;
  /** The observations that have an idempotency key, with those of sub-agents. */
  actions: Chain<Observation>;
  /** By `signature`: the key to use again when a call that failed or is pending is proposed again. */
  retryKeys: ReadonlyMap<string, string>;
  /** From now on, each call of these tools needs a person's approval. */
  toolsWithUnknownOutcome: readonly string[];
  tries: Tries;
  /** The late results that the model has not been told of yet. */
  corrected: readonly CallResult[];
  /** Every request that was put to a person, and every reply. */
  asked: Chain<Pending>;
  inputs: Chain<EventOf<'input_received'>>;
  /** The counters behind call ids, `TraceCall.index` and the ids of requests for input. */
  proposed: number;
  traced: number;
  requests: number;
}

export interface OpenCall {
  /** With an approver's edit, if there was one. */
  call: ProposedCall;
  /** After an edit: the arguments that the model wrote, and those that the latest request was made for. */
  proposed?: JsonObject;
  beforeEdit?: JsonObject;
  /** What the model is told of the edit, with the call's result. */
  note?: string;
  /**
   * The id of an earlier change in the same reply whose outcome is unknown. It is cleared when a person is asked about
   * this call, since they are then warned.
   */
  heldBy?: string;
  /** Absent for the runtime's own tools. */
  index?: number;
  /** As the tool was declared when the call was proposed. */
  effect: Effect;
  request?: Pending;
  /** The digest of what redaction hid in the request. */
  seal?: string;
  /** Its request has warned of this. */
  mayRepeat?: MayRepeat;
  input?: EventOf<'input_received'>;
  /** The reply came while the run lacked the call's tool, so the tool's `approvers` could not check it. */
  isReplyUnchecked?: boolean;
  /** What `beforeCall` decided on these arguments. */
  hookDecision?: Extract<EventBody, { type: 'hook_decided' }>;
  started?: EventOf<'call_started'>;
  parked?: Parked;
  /** What its tool asked for with `again`, and got. `round` counts those replies. */
  jobReply?: { info: Json; result: Json; round: number; begun?: true };
  /** The latest report on its sub-agent. */
  child?: ChildReport;
}

/** The result of a call of the caller's tools, or the user's reply to a question. */
export interface Observation {
  args: JsonObject;
  real?: JsonObject;
  /** What the tool got, if its schema made that differ from `args`. */
  ran?: JsonObject;
  effect: Effect;
  /** The number of the reply that made the call. */
  step: number;
  result: CallResult;
  /** For a call that a sub-agent took: how that ended. The call counts as a read, and the child's changes come before it. */
  subAgent?: 'done' | 'stopped';
  /** For a sub-agent's change: the call that started the sub-agent, and whether its own gate found it put right. */
  inChild?: { by: string; state: ChangeState; settled: boolean; waits?: true };
}

export const NO_CALLS: Calls = {
  open: [],
  question: undefined,
  person: undefined,
  observations: undefined,
  actions: undefined,
  retryKeys: EMPTY_MAP,
  toolsWithUnknownOutcome: [],
  tries: NO_TRIES,
  corrected: [],
  asked: undefined,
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
          info: asked.info,
          result: event.result ?? null,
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

/** With the reply, the call's own tool is run again. Unless it has begun, the call is admitted and started afresh. */
export function runsAgain(request: Pending): request is Extract<Pending, { kind: 'job' }> {
  return request.kind === 'job' && request.again === true && !request.id.includes('.');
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

export function openCall(state: State, id: string): OpenCall | undefined {
  return state.calls.open.find(({ call }) => call.id === id);
}
