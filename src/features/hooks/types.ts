import type { JsonObject } from '../../core/base/json.js';
import type { FilePart, TextPart } from '../../core/contracts/model.js';
import type { CallInfo, Effect } from '../../core/contracts/tool.js';

/** A call of one of your tools, as a hook sees it. */
export interface HookCall<Context = JsonObject> extends CallInfo<Context> {
  /** `c1`, `c2` and so on. */
  callId: string;
  tool: string;
  /** A copy of the validated arguments. Changing it changes nothing. */
  args: JsonObject;
  effect: Effect;
}

export interface FinishedCall<Context = JsonObject> extends HookCall<Context> {
  ok: boolean;
  /** What the tool returned, before `redact`. If the call failed, it is the `Failure` that the model would get. */
  result: unknown;
}

/** `refuse` is the reason that the model is told. A hook with no objection returns nothing. */
// biome-ignore lint/suspicious/noConfusingVoidType: A function that only logs returns void.
export type HookDecision = { refuse: string } | { result: unknown } | undefined | void;

export interface HookMessage<Context = JsonObject> extends CallInfo<Context> {
  /** The user's words, after `redact`. */
  text: string;
  /** The whole message, with its files. */
  content: (TextPart | FilePart)[];
}

export interface HookAnswer<Context = JsonObject> extends CallInfo<Context> {
  text: string;
  /** The validated value, if the agent has an `output` schema. */
  output?: unknown;
}

/** A guardrail with no objection returns nothing. */
// biome-ignore lint/suspicious/noConfusingVoidType: A function that only logs returns void.
export type GuardrailDecision = { refuse: string } | { text: string } | undefined | void;

/** A hook on a call has as long as the tool's `timeout`, and a guardrail a minute. An abort cuts either off. */
export interface Hooks<Context = JsonObject> {
  /**
   * Runs once for each message of the user, before it is stored. `refuse` is the answer that they get. No model sees a
   * message that it refuses, or on which it throws or hangs.
   */
  beforeMessage?(message: HookMessage<Context>): GuardrailDecision | Promise<GuardrailDecision>;
  /**
   * Runs once for each answer or question, before any of it is shown. `refuse` is the reason that the model is told,
   * twice at most. If it throws or hangs, the turn stops with no word of the model's.
   */
  beforeAnswer?(answer: HookAnswer<Context>): GuardrailDecision | Promise<GuardrailDecision>;
  /**
   * Runs once for a valid call, before anyone is asked to approve it, and again after an approver's edit. If it decides
   * anything, throws or hangs, the tool does not run.
   */
  beforeCall?(call: HookCall<Context>): HookDecision | Promise<HookDecision>;
  /**
   * Runs once after the tool's last attempt, before the result is stored. If it refuses, throws or hangs, the result is
   * withheld. It cannot alter what became of a change.
   */
  afterCall?(call: FinishedCall<Context>): HookDecision | Promise<HookDecision>;
}
