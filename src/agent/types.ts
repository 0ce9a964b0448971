import type { JsonObject } from '../core/base/json.js';
import type { Locale } from '../core/base/locale.js';
import type { ConversationMessage } from '../core/contracts/conversation.js';
import type { Planning, RunEvent, StreamItem } from '../core/contracts/events.js';
import type { LimitOptions, Limits } from '../core/contracts/limits.js';
import type { Content, FileInput, ModelSettings, Price } from '../core/contracts/model.js';
import type { Feedback, Outcome } from '../core/contracts/outcome.js';
import type { Reader } from '../core/contracts/reading.js';
import type { OwnerOptions, ResumeOptions, RunOptions } from '../core/contracts/requests.js';
import type { Store } from '../core/contracts/store.js';
import type { Schema, Tool } from '../core/contracts/tool.js';
import type { Check } from '../features/endings/check.js';
import type { Hooks } from '../features/hooks/types.js';
import type { GuardOption } from '../guards/watch.js';
import type { ModelOption } from '../models/resolve.js';

export type Tools<Context = JsonObject> = Record<string, Tool<unknown, Context>>;
/** A tool that is `undefined` is not offered. */
type ToolsFunction<Context> = (
  context: Context,
  run: { owner: string | undefined },
) => Partial<Tools<Context>> | Promise<Partial<Tools<Context>>>;
export type ToolsOption<Context = JsonObject> = Tools<Context> | ToolsFunction<Context>;

/** The run that an event belongs to. */
export interface EventInfo<Context = JsonObject> {
  runId: string;
  owner: string | undefined;
  context: Context;
}

export interface AgentOptions<Output = unknown, Context = JsonObject> {
  /** A run can be resumed only by an agent of the same name. Default `'agent'`. */
  name?: string;
  /** A list is tried in order, as fallbacks. Default: `HALTWISE_MODEL`, else the embedded model. */
  model?: ModelOption | readonly ModelOption[];
  settings?: ModelSettings;
  /** Override what is known of the model. */
  contextWindow?: number;
  price?: Price;
  instructions?: string | ((context: Context) => string | Promise<string>);
  /** By name. A function is called with the run's context and owner when the run starts, and again on every resume. */
  tools?: ToolsOption<Context>;
  /** Offers a search in place of the tools that are not `pinned`. Default: when they are large, or more than 128. */
  toolSearch?: boolean;
  /** Your code around every message, call and answer. Each hook may refuse it or replace it. */
  hooks?: Hooks<Context>;
  limits?: LimitOptions;
  /** `'careful'` (the default), `'eager'`, `false` for none, or a list, which may hold those two names. */
  guards?: GuardOption;
  /** Named, so that a goal's check survives a restart. */
  checks?: Record<string, Check<Context>>;
  /** Default `'auto'`. */
  planning?: Planning;
  output?: Schema<Output>;
  /**
   * Says how each answer ends its turn: a model, a function, or `false` for facts alone. Default: the agent's own model,
   * and none for an agent without tools.
   */
  reader?: ModelOption | Reader | false;
  /** A model that reads the task, the calls and the answer before a run is done. `true` is the agent's own. */
  verifier?: boolean | ModelOption;
  /** A plain question waits for its reply. `true` also offers `ask_user`; with `false` a question stops the run. */
  askUser?: boolean;
  /** The language of the runtime's account, such as `'en'` or `'zh-CN'`. Default: that of the task. */
  locale?: Locale | `${Locale}-${string}`;
  /** The user's words, results and errors pass through it before they are stored or sent. */
  redact?: (text: string) => string;
  /**
   * Hears each event of every run once, just after this agent has stored it. The run does not wait for it, and a throw
   * becomes a warning.
   */
  onEvent?(event: RunEvent, run: EventInfo<Context>): unknown;
  /** The share of the window at which the prompt is compacted. Default 0.8. */
  compactAt?: number;
  /** The most reads of one reply that run at once. Default 10. */
  parallelReads?: number;
  /** Sends OpenTelemetry spans. They hold no prompts, arguments or results unless `content` is true. */
  telemetry?: boolean | { content?: boolean };
  /** Default: in memory. */
  store?: Store;
}

export interface AsToolOptions {
  /** Tells the parent's model what this agent is for. */
  description: string;
  /** It also gets the conversation so far, and the turn's files. Otherwise it gets only the files that its task names. */
  conversation?: boolean;
  /** For each task that it is given, over the agent's own. It never gets more than the parent has left. */
  limits?: LimitOptions;
}

export interface AbortOptions extends OwnerOptions {
  /** Who is aborting, for the log. Default: `owner`. */
  by?: string;
}

export type CallOptions<Context = JsonObject> = Omit<RunOptions<Context>, 'goals' | 'history' | 'messageId'>;

/** Without `turn` it is about the latest. `by` defaults to `owner`. */
export type FeedbackOptions = Omit<Feedback, 'turn'> & { turn?: number } & OwnerOptions;

export type SendOptions = Pick<ResumeOptions, 'messageId' | 'goals' | 'keepPending' | 'owner'>;

/** Events and deltas as they happen. Leaving the loop early does not end the run; `signal` does. */
export interface RunStream<Output = unknown> extends AsyncIterable<StreamItem> {
  readonly outcome: Promise<Outcome<Output>>;
}

export interface Agent<Output = unknown, Context = JsonObject> {
  readonly name: string;
  readonly store: Store;
  readonly limits: Limits;
  /** What it was created with. If `tools` is a function, looking up a tool's name in it finds nothing. */
  readonly options: Omit<AgentOptions<Output, Context>, 'tools'> & {
    tools?: Tools<Context> | (ToolsFunction<Context> & Record<string, never>);
  };
  /** Once a run has started, the promise resolves with an outcome; only misuse throws. */
  run(task: Content, options?: RunOptions<Context>): Promise<Outcome<Output>>;
  /** With no options, recovers a run that was queued, interrupted, aborted or failed. */
  resume(runId: string, options?: ResumeOptions): Promise<Outcome<Output>>;
  stream(task: Content, options?: RunOptions<Context>): RunStream<Output>;
  resumeStream(runId: string, options?: ResumeOptions): RunStream<Output>;
  /** Like `run` and `resume`, but they only store the request and leave the run `queued` for a later `resume`. */
  enqueue(task: Content, options?: RunOptions<Context>): Promise<Outcome<Output>>;
  enqueueResume(runId: string, options?: ResumeOptions): Promise<Outcome<Output>>;
  /**
   * Stores a message, whatever the run is doing, and gives the outcome so far. A busy run hears it before its next model
   * call. Any other run is left `queued`, for a worker or `resume`.
   */
  send(runId: string, message: Content, options?: SendOptions): Promise<Outcome<Output>>;
  /**
   * A run of one call and no model, for a fixed workflow. Approval, keys, hooks and recovery work as for any call, and
   * `output` is the result.
   */
  call(tool: string, args: JsonObject, options?: CallOptions<Context>): Promise<Outcome>;
  /** Stores what someone thought of a turn. It replaces earlier feedback on that turn. */
  feedback(runId: string, feedback: FeedbackOptions): Promise<Outcome<Output>>;
  /** The outcome so far. Throws `RUN_NOT_FOUND`. */
  get(runId: string, options?: OwnerOptions): Promise<Outcome<Output>>;
  /** Aborts a queued, waiting or running run, whichever process has it, and gives the outcome so far. */
  abort(runId: string, options?: AbortOptions): Promise<Outcome<Output>>;
  /** A file of the run, by the digest that its events give. Undefined if the run has none such. */
  file(runId: string, digest: string, options?: OwnerOptions): Promise<(FileInput & { data: Uint8Array }) | undefined>;
  /** The conversation as its user sees it: their messages and each answer, with no notices or drafts. */
  messages(runId: string, options?: OwnerOptions): Promise<ConversationMessage[]>;
  /** Whether `by` may decide the request `id` now: it is still waiting, and its tool's `approvers` accepts them. */
  mayDecide(runId: string, reply: { id: string; by?: string } & OwnerOptions): Promise<boolean>;
  /** This agent as a tool of another. Each call is a run of its own, in the parent's store and on its budget. */
  asTool(options: AsToolOptions): Tool<{ task: string }, Context>;
  /** An agent like this one with some options replaced. It keeps the store unless given another. */
  with(options: Partial<AgentOptions<Output, Context>>): Agent<Output, Context>;
}
