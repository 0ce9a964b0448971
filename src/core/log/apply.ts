import { append } from '../base/chain.js';
import { HaltwiseError } from '../base/errors.js';
import { signature } from '../base/json.js';
import { localeOf } from '../base/locale.js';
import { isControlTool } from '../contracts/control-names.js';
import { type EventOf, FORMAT, type RunEvent } from '../contracts/events.js';
import type { Usage } from '../contracts/outcome.js';
import { parts, textOf } from '../contracts/parts.js';
import { idlingAfter } from './idling.js';
import { type Allowance, INITIAL, newAllowance, type OpenCall, type State } from './state.js';
import { add, calibrate, compact, preambleTokens } from './transcript.js';

/** The state after an event. Pure, and blind to the agent's options, so an old log always folds the same way. */
export function apply(state: State, event: RunEvent): State {
  const next: State = { ...state, seq: event.seq, at: event.at };
  const active = state.status === 'running' && event.type !== 'resumed' && event.type !== 'queued';
  if (active && event.at > state.at) next.usage = plus(state.usage, { ms: event.at - state.at });
  const idling = idlingAfter(state, event);
  if (idling !== state.allowance.idling) allow(next, { idling });
  change(next, event);
  return next;
}

export function fold(events: readonly RunEvent[]): State {
  return events.reduce(apply, INITIAL);
}

/** `state` is `apply`'s fresh copy: its fields may be replaced, but what they point to is shared and stays as it is. */
function change(state: State, event: RunEvent): void {
  switch (event.type) {
    case 'run_started':
      started(state, event);
      break;
    case 'configured':
      configured(state, event);
      break;
    case 'user_message':
      newTurn(state, event);
      break;
    case 'queued':
    case 'resumed':
      if (event.type === 'resumed' && state.status === 'running') state.takeovers += 1;
      // What was written for a wrap-up must not be judged as if the model had chosen to stop there.
      if (event.fresh && state.allowance.wrapUp) state.step = undefined;
      if (event.fresh) state.allowance = newAllowance(state.usage);
      state.status = event.type === 'queued' ? 'queued' : 'running';
      state.halt = undefined;
      break;
    case 'notice':
      noticed(state, event);
      break;
    case 'model_replied':
      replied(state, event);
      break;
    case 'model_failed':
      modelFailed(state, event);
      break;
    case 'call_started':
      callStarted(state, event);
      break;
    case 'call_finished':
      callFinished(state, event);
      break;
    case 'goals_changed': {
      const goals = new Map([...state.turn.goals, ...event.goals].map((goal) => [goal.id, goal]));
      state.turn = { ...state.turn, goals: [...goals.values()] };
      break;
    }
    case 'finding':
      found(state, event);
      break;
    case 'input_requested':
      state.requests += 1;
      reopen(state, (open) => open.call.id === event.call, { request: event.request, input: undefined });
      break;
    case 'input_received':
      state.inputs = append(state.inputs, event);
      reopen(state, (open) => open.request?.id === event.id, { input: event });
      if (!event.auto) allow(state, { polls: new Map() });
      break;
    case 'compacted':
      state.transcript = compact(state.transcript, event);
      if (event.summary?.usage) state.usage = plus(state.usage, event.summary.usage);
      break;
    case 'halted':
      halted(state, event);
      break;
    default:
      throw tooNew(`an event of the unknown kind "${(event as { type: unknown }).type}"`);
  }
}

function started(state: State, event: EventOf<'run_started'>): void {
  if (!(event.format <= FORMAT)) throw tooNew(`format ${event.format}, and this version reads up to ${FORMAT}`);
  state.runId = event.runId;
  state.agent = event.agent;
  state.owner = event.owner;
  state.context = event.context ?? {};
  state.createdAt = event.at;
  state.status = 'running';
  for (const { role, content } of event.history ?? []) {
    state.transcript = add(
      state.transcript,
      role === 'user' ? { role, content } : { role, text: textOf(content), calls: [] },
    );
  }
}

function configured(state: State, event: EventOf<'configured'>): void {
  const config = { ...state.config, ...event.config };
  for (const name of event.unset ?? []) config[name] = undefined;
  if ('model' in event.config || 'contextWindow' in event.config) state.learnedWindow = undefined;
  state.config = config;
  state.transcript = { ...state.transcript, preamble: preambleTokens(config) };
}

function newTurn(state: State, event: EventOf<'user_message'>): void {
  const task = textOf(event.content);
  state.turn = {
    task,
    locale: localeOf(task, state.turn.locale),
    goals: event.goals,
    from: state.usage,
    observationsBefore: state.observations?.length ?? 0,
    draft: '',
    retries: 0,
    failures: 0,
  };
  state.task ||= task;
  state.allowance = newAllowance(state.usage);
  state.step = undefined;
  state.takeovers = 0;
  state.transcript = add(state.transcript, { role: 'user', content: event.content });
  if (event.messageId !== undefined) state.messageIds = append(state.messageIds, event.messageId);
}

function noticed(state: State, { kind, text, cause, draft }: EventOf<'notice'>): void {
  const { allowance } = state;
  state.transcript = add(state.transcript, { role: 'user', content: parts(text), notice: true });
  if (kind === 'budget') allow(state, { toldLow: true });
  if (kind === 'warning') allow(state, { warnings: [] });
  if (kind === 'withdrawn') allow(state, { announced: [...allowance.announced, ...(cause?.tools ?? [])] });
  if (kind === 'wrap_up' && cause) allow(state, { wrapUp: { cause, replied: false }, warnings: [] });
  if (kind === 'nudge') allow(state, { nudged: true });
  if (kind === 'sent_back') allow(state, { sentBack: allowance.sentBack + 1 });
  if (kind === 'sent_back' || kind === 'nudge') state.step = undefined;
  if (draft) state.turn = { ...state.turn, draft };
}

function replied(state: State, reply: EventOf<'model_replied'>): void {
  const { text, reasoning, model, providerData, usage } = reply;
  const isSound = reply.calls.every((call) => !call.defect);
  const calls = isSound ? reply.calls : reply.calls.map(({ id, tool, args }) => ({ id, tool, args }));
  const counted = usage.estimated ? state.transcript : calibrate(state.transcript, usage.inputTokens);
  state.transcript = add(counted, { role: 'assistant', text, calls, reasoning, model, providerData });
  state.usage = plus(state.usage, usage, 1);
  state.replies += 1;
  state.calls += calls.length;
  state.takeovers = 0;
  state.open = reply.calls.map((call) => ({ call, index: isControlTool(call.tool) ? undefined : ++state.traced }));
  state.step = {
    reply,
    answering: calls.length === 0 || calls.some((call) => call.tool === 'finish'),
    answerIsStale: false,
  };
  const { wrapUp, nudged } = state.allowance;
  if (wrapUp) allow(state, { wrapUp: { ...wrapUp, replied: true } });
  if (nudged && !state.step.answering) allow(state, { nudged: false });
}

function modelFailed(state: State, { usage, contextWindow }: EventOf<'model_failed'>): void {
  state.turn = { ...state.turn, retries: state.turn.retries + 1 };
  if (usage) {
    state.usage = plus(state.usage, usage);
    state.replies += 1;
  }
  if (contextWindow === undefined) return;
  // The prompt did not fit, so it is at least that large, whatever we had estimated.
  const { preamble, tokens } = state.transcript;
  state.learnedWindow = contextWindow;
  if (preamble + tokens < contextWindow || state.transcript.scale < 1) {
    state.transcript = calibrate(state.transcript, Math.max(contextWindow, preamble + tokens));
  }
}

function callStarted(state: State, event: EventOf<'call_started'>): void {
  reopen(state, (open) => open.call.id === event.call, { started: event });
  // What a check saw before a change says nothing of the world after it.
  if (event.effect !== 'read' && state.turn.goals.some((goal) => goal.state === 'verified')) {
    const goals = state.turn.goals.map((goal) =>
      goal.state === 'verified' ? { ...goal, state: 'claimed' as const } : goal,
    );
    state.turn = { ...state.turn, goals };
  }
}

function callFinished(state: State, result: EventOf<'call_finished'>): void {
  const { call, tool, ok, index } = result;
  const open = state.open.find((open) => open.call.id === call);
  state.open = state.open.filter((other) => other !== open);
  state.transcript = add(
    state.transcript,
    { role: 'tool', call, tool, ok, content: result.shown ?? result.content },
    index,
  );
  state.takeovers = 0;
  if (!open) return;
  if (state.step && tool === 'finish') state.step = { ...state.step, answering: false };
  const isNews = (index !== undefined && !ok) || result.pending || result.source === 'user';
  if (state.step && isNews) state.step = { ...state.step, answerIsStale: true };
  if (index !== undefined || result.source === 'user') {
    state.observations = append(state.observations, { args: open.call.args, result });
  }
  if (result.code === 'TOOL_CALL_LIMIT') allow(state, { stop: state.allowance.stop ?? { code: 'tool_calls' } });
  if (result.attempts > 0) ran(state, open, result);
}

/** Books a call that reached its tool. */
function ran(state: State, { call, started }: OpenCall, result: EventOf<'call_finished'>): void {
  const { tool, ok, attempts, code, key, pending, at } = result;
  const { turn, allowance } = state;
  state.usage = plus(state.usage, { toolCalls: 1 });
  if (!ok || attempts > 1) {
    state.turn = { ...turn, retries: turn.retries + attempts - 1, failures: turn.failures + (ok ? 0 : 1) };
  }
  if (!ok && code !== 'ABORTED') {
    allow(state, { streaks: withEntry(allowance.streaks, tool, (allowance.streaks.get(tool) ?? 0) + 1) });
  } else if (ok && allowance.streaks.size > 0) {
    // After a change, what failed may work: tests that fail after each of five edits are no broken tool.
    const changed = started !== undefined && started.effect !== 'read';
    const stays = ([other, streak]: [string, number]): boolean =>
      other !== tool && (!changed || streak >= state.config.limits.failures);
    allow(state, { streaks: new Map([...allowance.streaks].filter(stays)) });
  }
  if (pending || allowance.polls.size > 0) {
    const before = allowance.polls.get(signature(call));
    const poll = pending ? { since: before?.since ?? at, last: at, count: (before?.count ?? 0) + 1 } : undefined;
    allow(state, { polls: withEntry(allowance.polls, signature(call), poll) });
  }
  const unknown = code === 'OUTCOME_UNKNOWN';
  if (unknown && !state.uncertain.includes(tool)) state.uncertain = [...state.uncertain, tool];
  if (key === undefined) return;
  state.actions = append(state.actions, { args: call.args, result });
  const reuse = unknown || pending || (started?.effect === 'idempotent' && !ok);
  if (reuse || state.unsettled.size > 0)
    state.unsettled = withEntry(state.unsettled, signature(call), reuse ? key : undefined);
}

function found(state: State, finding: EventOf<'finding'>): void {
  const { warnings, stop } = state.allowance;
  if (finding.level === 'warn') allow(state, { warnings: [...warnings, finding] });
  if (finding.level === 'stop' && !stop) allow(state, { stop: { code: finding.guard, detail: finding.message } });
}

function halted(state: State, halt: EventOf<'halted'>): void {
  state.status = halt.status;
  state.halt = halt;
  state.takeovers = 0;
  const interrupted = halt.status === 'waiting' || halt.status === 'failed' || halt.reason.code === 'aborted';
  if (!interrupted) state.step = undefined;
}

function plus(usage: Usage, more: Partial<Usage>, steps = 0): Usage {
  const sum = (a: number | undefined, b: number | undefined): number | undefined =>
    b === undefined ? a : (a ?? 0) + b;
  return {
    steps: usage.steps + steps,
    toolCalls: usage.toolCalls + (more.toolCalls ?? 0),
    inputTokens: usage.inputTokens + (more.inputTokens ?? 0),
    outputTokens: usage.outputTokens + (more.outputTokens ?? 0),
    cachedInputTokens: sum(usage.cachedInputTokens, more.cachedInputTokens || undefined),
    costUsd: sum(usage.costUsd, more.costUsd),
    ms: usage.ms + (more.ms ?? 0),
    estimated: usage.estimated ?? more.estimated,
  };
}

function allow(state: State, changes: Partial<Allowance>): void {
  state.allowance = { ...state.allowance, ...changes };
}

function reopen(state: State, matches: (open: OpenCall) => boolean, changes: Partial<OpenCall>): void {
  state.open = state.open.map((open) => (matches(open) ? { ...open, ...changes } : open));
}

/** A copy of `map` with the entry set, or removed if `value` is undefined. */
function withEntry<Value>(map: ReadonlyMap<string, Value>, key: string, value: Value | undefined): Map<string, Value> {
  const copy = new Map(map);
  if (value === undefined) copy.delete(key);
  else copy.set(key, value);
  return copy;
}

function tooNew(what: string): HaltwiseError {
  return new HaltwiseError('FORMAT', `This run has ${what}. Upgrade Haltwise to open it.`);
}
