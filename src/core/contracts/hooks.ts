import type { JsonObject } from '../base/json.js';
import type { CallInfo, Effect } from './tool.js';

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

/** Each hook has as long as the tool's `timeout`, and an abort cuts it off. */
export interface Hooks<Context = JsonObject> {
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
