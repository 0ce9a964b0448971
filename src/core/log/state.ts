// The shape of a run's state, its value before the first event, and the plain questions that are asked of it.

import { type Chain, findLast, toArray } from '../base/chain.js';
import type { Json, JsonObject } from '../base/json.js';
import type { Locale } from '../base/locale.js';
import { EMPTY_MAP } from '../base/maps.js';
import type {
  CallResult,
  Cause,
  ChildReport,
  EventBody,
  EventOf,
  GoalRecord,
  Lineage,
  MayRepeat,
  ProposedCall,
  Question,
  RunConfig,
} from '../contracts/events.js';
import type { Finding } from '../contracts/guard.js';
import { DEFAULT_LIMITS } from '../contracts/limits.js';
import type { FileRef, Message, Part, Prompt, ToolSpec } from '../contracts/model.js';
import type { ChangeState, Doubt, Feedback, Pending, RunStatus, Usage } from '../contracts/outcome.js';
import type { Effect } from '../contracts/tool.js';
import type { EarlierTurns, ToolCount } from '../contracts/turns.js';

/** All that is known of a run. It is folded from the log by `apply`, never changed in place and never stored. */
export interface State extends Lifecycle {
  /** The last event's number and time. */
  seq: number;
  at: number;
  header: Header;
  config: RunConfig;
  /** Over all turns. A turn's and an allowance's use are measured from where they began. */
  usage: Usage;
  transcript: Transcript;
  replies: number;
  step: Step | undefined;
  calls: Calls;
  files: Files;
  inbox: Inbox;
  turn: Turn;
  allowance: Allowance;
  tally: Tally;
  feedback: Chain<Feedback>;
}

/** Whether the loop has the run. */
export interface Lifecycle {
  status: RunStatus;
  /** How the run last ended or began to wait. It is cleared when the run is resumed. */
  halt: EventOf<'halted'> | undefined;
  /** Times in a row that the run was taken over from a dead writer with no progress between. */
  takeovers: number;
}

/** What identifies a run and the requests that it has taken. */
export interface Header {
  runId: string;
  nonce: string | undefined;
  agent: string;
  owner: string | undefined;
  /** Both are set for a sub-agent's run. */
  parent: string | undefined;
  lineage: Lineage | undefined;
  context: Json;
  /** The first turn's task. */
  task: string;
  createdAt: number;
  /** Set for the run of one call, with no model. */
  directCall: ProposedCall | undefined;
  /** The first message, and each later one that has an id. They tell a retry from other content under the same id. */
  first: KnownMessage;
  messages: Chain<KnownMessage & { id: string }>;
}

export interface KnownMessage {
  content: readonly Part[];
  sent?: number;
}

/** The messages of the next prompt, and how large they are. */
export interface Transcript {
  entries: Chain<Entry>;
  /** Our estimate of the messages, and of the instructions and tools before them. */
  tokens: number;
  preamble: number;
  /** The last prompt that a provider counted: its count, and our estimate of the same prompt. */
  counted: { tokens: number; estimate: number };
  /** How many tokens the provider counts for each token that we estimate. */
  scale: number;
  /** A result was cut or the prompt was compacted, so the log holds text that the prompt does not. */
  isCut: boolean;
  /** The names of the tools that searches have shown, the latest first. */
  found: readonly string[];
  /** Found tools that are offered since the last compaction. */
  kept: readonly ToolSpec[];
  /** The model's window, as an overflow showed it to be. */
  learnedWindow: number | undefined;
}

export interface Entry {
  message: Message<FileRef>;
  tokens: number;
  /** For a result: its call's place in the guards' trace. */
  index?: number;
}

/** The model's latest reply. It is dropped when it is sent back, or when the turn ends or the user speaks. */
export interface Step {
  reply: EventOf<'model_replied'>;
  /** The reply offers an answer, and the gate has not ruled on it. */
  answering: boolean;
  /** Since the answer was written, a call in the same reply failed or is pending, or the user replied. */
  answerIsStale: boolean;
  /** The reader has had this answer, so a resume does not ask it again. */
  isRead?: true;
  /** What `beforeAnswer` made of this answer, so that a resume does not ask it again. */
  checked?: EventOf<'guardrail_decided'>;
}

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

export interface Parked {
  requests: readonly Pending[];
  /** The replies that have come since the call was last parked. */
  inputs: readonly EventOf<'input_received'>[];
  wakeAt: number | undefined;
  /** The attempts and the active time that the call has taken so far. */
  attempts: number;
  ms: number;
  real?: Json;
}

/** A change that was made or may have been, or a call that a person rejected. Later calls are compared with these. */
export interface Try {
  /** It is `failed` only if a late result has shown that, and `pending` only in a sub-agent. */
  state: ChangeState;
  /** The arguments that ran or, for a rejected call, those that the person saw. */
  args: JsonObject;
  /** Its `signature` with those arguments, and with the ones that the model wrote if they differ. */
  signatures: readonly string[];
  result: CallResult & { at: number };
  /** Set if another run of the tree made it: the call through which it is known, and that call's tool if it is a sub-agent. */
  elsewhere?: { call: string; subAgent?: string };
}

export interface Tries {
  all: Chain<Try>;
  /** How many of them came before the user last spoke. */
  beforeUser: number;
  /** How many came before the latest stored message, and before the latest that has joined the turn. */
  beforeStored?: number;
  beforeJoined?: number;
}

export interface Files {
  stored: Chain<EventOf<'file_stored'>>;
  /** The files that the user gave for this turn. A model must not answer without them. */
  ofTurn: readonly FileRef[];
}

/** What has been stored for the model and not given to it yet, oldest first: messages, staff's words and their hand-back. */
export type Inbox = readonly EventOf<'message_queued' | 'person_said' | 'input_received'>[];

/** The work on the user's latest message. */
export interface Turn {
  /** The message that began the turn, followed by any that joined it. */
  task: string;
  /** The last of those messages. */
  lastMessage: string;
  locale: Locale;
  goals: readonly GoalRecord[];
  /** The run's usage when the turn began. */
  from: Usage;
  /** How many observations earlier turns made. */
  observationsBefore: number;
  /** The calls of the turn before that this turn's message cancelled, or left without a known outcome. */
  cutShort: readonly Observation[];
  /** The last answer that was sent back, and the part of it that the user may read. */
  draft: string;
  shown: string;
  /** That part still stands, and the model's next words are added to it. */
  holdsDraft: boolean;
  /** What the model wrote beside its latest calls, if they all succeeded. It may be the real answer. */
  aside: { text: string; step: number; isBesideWork: boolean } | undefined;
  /** The doubts about the latest answer, and its reading. They are cleared when a tool runs. */
  doubts: readonly Doubt[];
  read: EventOf<'answer_read'> | undefined;
  /** The failed changes that any of the turn's readings has named as made up for. */
  madeUpFor: readonly string[];
  /** Since the user last spoke, the model got a note that could talk it into a change. Its changes then need a person. */
  wasPrompted: boolean;
  /** The verifier's latest reply. It is cleared when a tool runs. */
  verdict: EventOf<'verifier_replied'> | undefined;
  /** What people who took over have written to the user. */
  staffSaid: readonly string[];
  /** `beforeMessage` refused the turn's message, so the turn cannot go on. */
  isRefused: boolean;
  retries: number;
  failures: number;
}

export interface Idling {
  /** Replies in a row that called only the runtime's tools, and changed no goal and read nothing new. */
  replies: number;
  /** By `signature`: what has been recalled since a tool last ran or the user spoke. */
  recalled: readonly string[];
}

/** The counters that a new message, or a resume with new limits, starts afresh. */
export interface Allowance {
  /** The run's usage when the allowance was granted. */
  from: Usage;
  /** Failures in a row, by tool. The failures of one reply count as one. */
  streaks: ReadonlyMap<string, number>;
  /** By tool: the number of the reply that last added to its streak. */
  failedIn: ReadonlyMap<string, number>;
  /** By `signature`: calls whose last result was pending. */
  polls: ReadonlyMap<string, { since: number; last: number; count: number }>;
  idling: Idling;
  /** The calls that sub-agents have made. They count against the limit on calls. */
  childCalls: number;
  /** Warnings that the model has not been given yet. */
  warnings: readonly Finding[];
  /** The withdrawn tools that the model has been told of. */
  announced: readonly string[];
  toldLow: boolean;
  /** What the gate has told the model of. It tells of each thing once. */
  told: readonly Question[];
  nudged: boolean;
  sentBack: number;
  /** A guard or a limit has stopped the run, so a wrap-up is due. */
  stop?: Cause;
  wrapUp?: { cause: Cause; replied: boolean };
}

/** What lists and statistics count of the latest turn, and what they keep of the turns before it. */
export interface Tally {
  /** The turn's number, from 1. */
  turn: number;
  startedAt: number;
  failed: ToolCount[];
  looped: ToolCount[];
  /** Results of changes that may or may not have taken effect. */
  unknown: number;
  /** Of those, the turn's own calls, which a late result can correct. */
  unknownCalls: readonly string[];
  approvals: number;
  waits: number[];
  handoffs: number;
  handoffWaits: number[];
  /** The requests that may still be open, and when each was made. A hand-over stays open once it `isAnswered`. */
  requests: readonly { id: string; kind: string; at: number; isAnswered?: true }[];
  /** How the turn stood before the run was last taken up. If that request begins a new turn, this one stays so. */
  before: { status: RunStatus; reason: string | undefined; unknown: number };
  earlier: EarlierTurns | undefined;
}

const NO_HEADER: Header = {
  runId: '',
  nonce: undefined,
  agent: '',
  owner: undefined,
  parent: undefined,
  lineage: undefined,
  context: {},
  task: '',
  createdAt: 0,
  directCall: undefined,
  first: { content: [] },
  messages: undefined,
};

const NO_CONFIG: RunConfig = {
  model: '',
  instructions: '',
  tools: [],
  limits: DEFAULT_LIMITS,
  planning: 'auto',
  compactAt: 0.8,
};

const NOTHING_USED: Usage = { steps: 0, toolCalls: 0, inputTokens: 0, outputTokens: 0, ms: 0 };

export const UNCOUNTED = { tokens: 0, estimate: 0 };

const EMPTY_TRANSCRIPT: Transcript = {
  entries: undefined,
  tokens: 0,
  preamble: 0,
  counted: UNCOUNTED,
  scale: 1,
  isCut: false,
  found: [],
  kept: [],
  learnedWindow: undefined,
};

const NO_TRIES: Tries = { all: undefined, beforeUser: 0 };

const NO_CALLS: Calls = {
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

const NO_FILES: Files = { stored: undefined, ofTurn: [] };

export const NO_ANSWER = {
  draft: '',
  shown: '',
  holdsDraft: false,
  aside: undefined,
  doubts: [],
  read: undefined,
  wasPrompted: false,
  verdict: undefined,
} satisfies Partial<Turn>;

export const NO_TURN: Turn = {
  task: '',
  lastMessage: '',
  locale: 'en',
  goals: [],
  from: NOTHING_USED,
  observationsBefore: 0,
  cutShort: [],
  madeUpFor: [],
  staffSaid: [],
  isRefused: false,
  ...NO_ANSWER,
  retries: 0,
  failures: 0,
};

export const BUSY: Idling = { replies: 0, recalled: [] };

export function newAllowance(from: Usage): Allowance {
  return {
    from,
    streaks: EMPTY_MAP,
    failedIn: EMPTY_MAP,
    polls: EMPTY_MAP,
    idling: BUSY,
    childCalls: 0,
    warnings: [],
    announced: [],
    toldLow: false,
    told: [],
    nudged: false,
    sentBack: 0,
    stop: undefined,
    wrapUp: undefined,
  };
}

export const NO_TALLY: Tally = {
  turn: 0,
  startedAt: 0,
  failed: [],
  looped: [],
  unknown: 0,
  unknownCalls: [],
  approvals: 0,
  waits: [],
  handoffs: 0,
  handoffWaits: [],
  requests: [],
  before: { status: 'queued', reason: undefined, unknown: 0 },
  earlier: undefined,
};

export const INITIAL: State = {
  seq: 0,
  at: 0,
  status: 'queued',
  halt: undefined,
  takeovers: 0,
  header: NO_HEADER,
  config: NO_CONFIG,
  usage: NOTHING_USED,
  transcript: EMPTY_TRANSCRIPT,
  replies: 0,
  step: undefined,
  calls: NO_CALLS,
  files: NO_FILES,
  inbox: [],
  turn: NO_TURN,
  allowance: newAllowance(NOTHING_USED),
  tally: NO_TALLY,
  feedback: undefined,
};

/** The prompt that a model would be sent in this state, without the bytes of its files. */
export function buildPrompt(state: State): Prompt<FileRef> {
  const { config } = state;
  return {
    instructions: config.instructions,
    tools: offeredTools(state),
    messages: toArray(state.transcript.entries).map((entry) => entry.message),
  };
}

/** This turn's results of the caller's tools and answers from the user, oldest first. */
export function turnObservations(state: State, most = Number.POSITIVE_INFINITY): Observation[] {
  const made = (state.calls.observations?.length ?? 0) - state.turn.observationsBefore;
  return toArray(state.calls.observations, Math.min(made, most));
}

export function offeredTools({ config, transcript }: State): ToolSpec[] {
  return config.tools
    .filter(({ whenCut, deferred }) => !deferred && (!whenCut || transcript.isCut))
    .map(({ name, description, schema }) => ({ name, description, schema }))
    .concat(transcript.kept);
}

export function feedbackOn(state: State, turn: number): Feedback | undefined {
  const { good, note, by } = findLast(state.feedback, (given) => given.turn === turn) ?? {};
  return good === undefined ? undefined : { turn, good, ...(note && { note }), ...(by && { by }) };
}

export function localeOfRun({ config, turn }: State): Locale {
  return config.locale ?? turn.locale;
}

export function hasTools(state: State): boolean {
  return state.config.tools.length > 0;
}

export function observationsByCall(state: State): Map<string, Observation> {
  return new Map(toArray(state.calls.observations).map((seen) => [seen.result.call, seen]));
}

/**
 * The call with this idempotency key that has succeeded, if any. A pending write counts as a success, because running
 * it again would make the change twice.
 */
export function succeeded(state: State, tool: string, key: string): Observation | undefined {
  return findLast(
    state.calls.actions,
    ({ effect, result }) =>
      result.tool === tool && result.key === key && result.ok && (effect === 'write' || !result.pending),
  );
}

export function effectOf(state: State, { tool, effect }: Pick<ProposedCall, 'tool' | 'effect'>): Effect {
  return effect ?? state.config.tools.find(({ name }) => name === tool)?.effect ?? 'read';
}

/** Whether the turn, with `steps` replies made, is at its planning step. */
export function isPlanning(state: State, steps = 0): boolean {
  const { config, turn, usage, allowance } = state;
  if (config.planning !== 'upfront' || usage.steps - turn.from.steps !== steps) return false;
  return hasTools(state) && !allowance.wrapUp && turn.goals.every((goal) => goal.bare);
}

/** True if the result came from a tool or the user, and false if the call did not run. */
export function isObserved({ result }: Observation): boolean {
  return result.attempts > 0 || result.source === 'user';
}

export function openCall(state: State, id: string): OpenCall | undefined {
  return state.calls.open.find(({ call }) => call.id === id);
}
