import { type Chain, findLast, toArray } from '../base/chain.js';
import type { Json, JsonObject } from '../base/json.js';
import type { Locale } from '../base/locale.js';
import type { CallResult, Cause, EventOf, GoalRecord, ProposedCall, RunConfig } from '../contracts/events.js';
import type { Finding } from '../contracts/guard.js';
import { DEFAULT_LIMITS } from '../contracts/limits.js';
import type { Prompt } from '../contracts/model.js';
import type { Pending, RunStatus, Usage } from '../contracts/outcome.js';
import type { Effect } from '../contracts/tool.js';
import { BUSY, type Idling } from './idling.js';
import { EMPTY_TRANSCRIPT, type Transcript } from './transcript.js';

/** All that is known of a run. It is folded from the log by `apply`, never changed in place and never stored. */
export interface State {
  runId: string;
  agent: string;
  owner: string | undefined;
  context: Json;
  /** The first turn's. */
  task: string;
  createdAt: number;
  /** The last event's. */
  seq: number;
  at: number;
  status: RunStatus;
  /** How the loop last let go, until it is taken up again. */
  halt: EventOf<'halted'> | undefined;
  config: RunConfig;
  /** What an overflow taught the run about this model. */
  learnedWindow: number | undefined;
  transcript: Transcript;

  /** The latest reply, and those of its calls that have no result yet. */
  step: Step | undefined;
  open: readonly OpenCall[];
  observations: Chain<Observation>;
  /** The observations that have an idempotency key. */
  actions: Chain<Observation>;
  /** By `signature`: the key to use again when a call that failed or is pending is proposed again. */
  unsettled: ReadonlyMap<string, string>;
  /** Tools with a call of unknown outcome. From then on, each of their calls needs a person. */
  uncertain: readonly string[];
  inputs: Chain<EventOf<'input_received'>>;
  messageIds: Chain<string>;

  /** Counters behind `ModelRequest.step`, call ids, `TraceCall.index` and the ids of pending input. */
  replies: number;
  calls: number;
  traced: number;
  requests: number;
  /** Times in a row that the run was taken over from a dead writer with no progress between. */
  takeovers: number;

  /** Over all turns. A turn's and an allowance's use are measured from where they began. */
  usage: Usage;
  turn: Turn;
  allowance: Allowance;
}

export interface Step {
  reply: EventOf<'model_replied'>;
  /** The reply offers an answer, and the gate has not ruled on it. */
  answering: boolean;
  /** Since it was written, one of its calls failed or is pending, or the user replied. */
  answerIsStale: boolean;
}

export interface OpenCall {
  call: ProposedCall;
  /** Absent for the runtime's own tools. */
  index?: number;
  request?: Pending;
  input?: EventOf<'input_received'>;
  started?: EventOf<'call_started'>;
}

export interface Observation {
  args: JsonObject;
  result: CallResult;
}

export interface Turn {
  task: string;
  locale: Locale;
  goals: readonly GoalRecord[];
  from: Usage;
  /** How many observations earlier turns made. */
  observationsBefore: number;
  /** The last answer that was sent back. */
  draft: string;
  retries: number;
  failures: number;
}

/** What a new message, or a resume with new limits, starts afresh. */
export interface Allowance {
  from: Usage;
  /** Failures in a row, by tool. */
  streaks: ReadonlyMap<string, number>;
  /** By `signature`: calls whose last result was pending. */
  polls: ReadonlyMap<string, { since: number; last: number; count: number }>;
  idling: Idling;
  /** Warnings that the model has not been given yet. */
  warnings: readonly Finding[];
  /** The withdrawn tools that it has been told of. */
  announced: readonly string[];
  toldLow: boolean;
  nudged: boolean;
  sentBack: number;
  /** A boundary was crossed; a wrap-up is due. */
  stop?: Cause;
  wrapUp?: { cause: Cause; replied: boolean };
}

const NOTHING_USED: Usage = { steps: 0, toolCalls: 0, inputTokens: 0, outputTokens: 0, ms: 0 };
const NONE = new Map<string, never>();

export function newAllowance(from: Usage): Allowance {
  return {
    from,
    streaks: NONE,
    polls: NONE,
    idling: BUSY,
    warnings: [],
    announced: [],
    toldLow: false,
    nudged: false,
    sentBack: 0,
    stop: undefined,
    wrapUp: undefined,
  };
}

export const INITIAL: State = {
  runId: '',
  agent: '',
  owner: undefined,
  context: {},
  task: '',
  createdAt: 0,
  seq: 0,
  at: 0,
  status: 'queued',
  halt: undefined,
  config: { model: '', instructions: '', tools: [], limits: DEFAULT_LIMITS, planning: 'auto', compactAt: 0.8 },
  learnedWindow: undefined,
  transcript: EMPTY_TRANSCRIPT,
  step: undefined,
  open: [],
  observations: undefined,
  actions: undefined,
  unsettled: NONE,
  uncertain: [],
  inputs: undefined,
  messageIds: undefined,
  replies: 0,
  calls: 0,
  traced: 0,
  requests: 0,
  takeovers: 0,
  usage: NOTHING_USED,
  turn: {
    task: '',
    locale: 'en',
    goals: [],
    from: NOTHING_USED,
    observationsBefore: 0,
    draft: '',
    retries: 0,
    failures: 0,
  },
  allowance: newAllowance(NOTHING_USED),
};

/** The prompt that a model would be sent in this state. */
export function promptOf(state: State): Prompt {
  const { config } = state;
  return {
    instructions: config.instructions,
    tools: config.tools.map(({ name, description, schema }) => ({ name, description, schema })),
    messages: toArray(state.transcript.entries).map((entry) => entry.message),
  };
}

export function pendingOf(state: State): Pending[] {
  return state.open.flatMap(({ request, input }) => (request && !input ? [request] : []));
}

export function withdrawnTools({ allowance, config }: State): string[] {
  const tools: string[] = [];
  for (const [tool, streak] of allowance.streaks) if (streak >= config.limits.failures) tools.push(tool);
  return tools;
}

/** This turn's results of the caller's tools and answers from the user, oldest first. */
export function turnObservations(state: State, most = Number.POSITIVE_INFINITY): Observation[] {
  const made = (state.observations?.length ?? 0) - state.turn.observationsBefore;
  return toArray(state.observations, Math.min(made, most));
}

export function hasTools(state: State): boolean {
  return state.config.tools.length > 0;
}

export function observationsByCall(state: State): Map<string, Observation> {
  return new Map(toArray(state.observations).map((seen) => [seen.result.call, seen]));
}

/** The call with this idempotency key that has succeeded, if any. A write that is pending has: it must not be polled. */
export function succeeded(state: State, tool: string, key: string): Observation | undefined {
  const isWrite = effectOf(state, tool) === 'write';
  return findLast(
    state.actions,
    ({ result }) => result.tool === tool && result.key === key && result.ok && (isWrite || !result.pending),
  );
}

export function effectOf(state: State, tool: string): Effect {
  return state.config.tools.find(({ name }) => name === tool)?.effect ?? 'read';
}

/** Whether the turn, with `steps` replies made, is at its planning step. */
export function isPlanning(state: State, steps = 0): boolean {
  const { config, turn, usage, allowance } = state;
  if (config.planning !== 'upfront' || usage.steps - turn.from.steps !== steps) return false;
  return hasTools(state) && !allowance.wrapUp && turn.goals.every((goal) => goal.bare);
}

/** True of what a tool or the user gave back, false of a call that was turned away. */
export function isObserved({ result }: Observation): boolean {
  return result.attempts > 0 || result.source === 'user';
}

/** The call whose turn it is. `finish` comes last, wherever it stood in the reply. */
export function nextCall(state: State): OpenCall | undefined {
  return state.open.find((open) => open.call.tool !== 'finish');
}

export function isWaiting(open: OpenCall, now: number): boolean {
  return open.request !== undefined && !open.input && !hasExpired(open, now);
}

export function hasExpired({ request }: OpenCall, now: number): boolean {
  return request?.kind === 'approval' && request.expiresAt !== undefined && now >= request.expiresAt;
}
