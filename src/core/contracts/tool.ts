import type { StandardSchemaV1 } from '@standard-schema/spec';
import { HaltwiseError } from '../base/errors.js';
import type { Json, JsonObject } from '../base/json.js';
import { isObject } from '../base/json.js';
import type { Duration } from './limits.js';

/** `read` changes nothing; `idempotent` may run again with the same key; `write` must never run twice. */
export type Effect = 'read' | 'idempotent' | 'write';

/** What a result says became of its call. `unknown` is a change that may or may not have taken effect. */
export type ResultState = 'made' | 'failed' | 'pending' | 'unknown';

/** Any Standard Schema (Zod, ArkType, Valibot, ...), or plain JSON Schema. */
export type Schema<Value = unknown> = StandardSchemaV1<unknown, Value> | JsonSchema;
export type JsonSchema = { readonly [keyword: string]: unknown; readonly '~standard'?: never };

export interface CallInfo<Context = JsonObject> {
  /** The run's `context`, which the model never sees. */
  context: Context;
  runId: string;
  owner: string | undefined;
  /** `c1`, `c2` and so on. It is given to `run`, `approval.when`, `approval.impact` and the hooks. */
  callId?: string;
  /** Fires at the tool's time-out, the run's deadline, or an abort. */
  signal: AbortSignal;
}

export interface ToolCallInfo<Context = JsonObject> extends CallInfo<Context> {
  /** The same on every retry and recovery of this action. Hand it to your backend. */
  idempotencyKey: string;
  /** Where to send the result after `suspend`. */
  job: JobAddress;
  /** After `suspend(info, { again: true })`: that info, and the result that was sent for it. */
  reply?: { info: Json; result: Json };
  /** Names files that this call has changed. They are listed with its change in the outcome. */
  changed(paths: readonly string[]): void;
}

export interface Approval<Args = JsonObject, Context = JsonObject> {
  /** Whether these arguments need approval. Default: always, but not for a read of a tool whose `effect` is a function. */
  when?(args: Args, info: CallInfo<Context>): boolean | Promise<boolean>;
  /** What will happen, for the person who decides. If it has changed just before execution, they are asked again. */
  impact?(args: Args, info: CallInfo<Context>): unknown;
  /** Who may decide. Only `true` allows. Anyone else's reply is refused, and the request goes on waiting. */
  approvers?(args: Args, info: CallInfo<Context> & { by: string | undefined }): boolean | Promise<boolean>;
  /** Runs just before execution, also when `when` waived approval (`by` is then undefined). `auto` says that `autoApprove` gave it. Only `true` allows. */
  authorize?(
    args: Args,
    info: CallInfo<Context> & { by: string | undefined; auto?: boolean },
  ): boolean | Promise<boolean>;
  /** How long a request stays good, from when it was made. */
  expires?: Duration;
}

/** As a method, so that a tool with typed arguments fits in a set of tools. */
interface EffectOf<Args> {
  effect(args: Args): Effect;
}

export interface Tool<Args = unknown, Context = unknown> {
  description: string;
  input: Schema<Args>;
  /** What the model is shown of `input`, for a Standard Schema that cannot describe itself. */
  jsonSchema?: JsonSchema;
  /** For an SQL, HTTP or shell tool, a function gives each call's own. If it throws, the call is a `write`. */
  effect: Effect | EffectOf<Args>['effect'];
  /** Says what became of a call, from what `run` returned. Return nothing to leave that to the common shapes of results. */
  classify?(result: unknown): ResultState | undefined;
  /** Default: `true`, unless the call's effect is `read`. */
  approval?: boolean | Approval<Args, Context>;
  /** Names the action. Once a key has succeeded in a run, proposing it again returns the stored result. */
  key?(args: Args, context: Context): string;
  /**
   * Identical calls are meant to recur, as in scrolling. Otherwise a change that was made needs a new reason. With
   * `'guarded'`, a call may recur in a later reply, and the guards still stop it if it brings nothing new.
   */
  repeatable?: boolean | 'guarded';
  /** Lets a change run although its arguments hold a placeholder that `redact` put in place of a real value. */
  acceptsPlaceholders?: boolean;
  /** With tool search, it is always offered, and need not be searched for. */
  pinned?: boolean;
  /** More words that tool search finds it by, such as the name of its service. The model does not see them. */
  keywords?: readonly string[];
  /** Default `'60s'`. */
  timeout?: Duration;
  /** After this long, asking again is not a repeat. */
  staleAfter?: Duration;
  /** How long one call may be polled while it returns `pending(...)`. Default `'5m'`. */
  pollFor?: Duration;
  /** A string reaches the model as it is; anything else as JSON. */
  run(args: Args, info: ToolCallInfo<Context>): unknown;
}

/** Defines a tool, inferring its arguments' type from `input`. */
export function tool<Args = JsonObject, Context = JsonObject>(definition: Tool<Args, Context>): Tool<Args, Context> {
  return definition;
}

/** The effect of one call. Whatever goes wrong, it is the most careful one. */
export function effectFor({ effect }: Pick<Tool, 'effect'>, args: unknown): Effect {
  if (typeof effect !== 'function') return effect;
  try {
    const given = effect(args);
    return given === 'read' || given === 'idempotent' ? given : 'write';
  } catch {
    return 'write';
  }
}

/** A failure as the model sees it. A tool may also return this shape. */
export interface Failure {
  ok: false;
  error_code: string;
  message: string;
  retryable: boolean;
  next_hint: string | null;
  [detail: string]: Json;
}

const TOOL_ERROR = Symbol.for('haltwise.ToolError');
const PENDING = Symbol.for('haltwise.pending');

/** A failure that the tool understands. From a write, it also says that nothing was changed. */
export class ToolError extends Error {
  override readonly name = 'ToolError';
  readonly code: string;
  readonly retryable: boolean;
  readonly hint: string | undefined;

  constructor(failure: { code: string; message: string; retryable?: boolean; hint?: string }) {
    super(failure.message);
    this.code = failure.code;
    this.retryable = failure.retryable ?? false;
    this.hint = failure.hint;
    Object.defineProperty(this, TOOL_ERROR, { value: true });
  }
}

/**
 * It tests a symbol and not the class, since an agent file and the command may load different copies of this package.
 */
export function isToolError(error: unknown): error is ToolError {
  return error instanceof Error && TOOL_ERROR in error;
}

export interface PendingResult<Value = unknown> {
  readonly value: Value;
}

/** Marks a result as not final yet, so that the model may poll for it. */
export function pending<Value>(value: Value): PendingResult<Value> {
  return Object.defineProperty({ value }, PENDING, { value: true });
}

export function isPending(result: unknown): result is PendingResult {
  return typeof result === 'object' && result !== null && PENDING in result;
}

/** Reads a failure back from a result's text. Undefined if the text was so long that it was cut. */
export function parseFailure(content: string): Record<string, Json> | undefined {
  try {
    const failure: unknown = JSON.parse(content);
    return isObject(failure) ? (failure as Record<string, Json>) : undefined;
  } catch {
    return undefined;
  }
}

const HANDOFF = Symbol.for('haltwise.handoff');

export interface Handoff {
  readonly reason: string;
}

/** Return it from a tool to have a person take over. `reason` is for staff. The model is silent until they hand back. */
export function handoff(reason: string): Handoff {
  if (typeof reason !== 'string' || !reason.trim())
    throw new HaltwiseError(
      'CONFIG',
      "handoff needs a reason for staff, such as handoff('The customer disputes a charge.').",
    );
  return Object.defineProperty({ reason }, HANDOFF, { value: true });
}

export function isHandoff(result: unknown): result is Handoff {
  return typeof result === 'object' && result !== null && HANDOFF in result;
}

/** Where a job's result must be sent: `agent.resume(runId, { replies: [{ id, result }] })`. */
export interface JobAddress {
  /** The run that takes the reply. In a sub-agent, that is the run at the top. */
  runId: string;
  id: string;
}
