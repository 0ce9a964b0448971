import type { Json } from '../base/json.js';
import type { ChangeState, KnownDoubt } from '../contracts/outcome.js';
import type { Effect } from '../contracts/tool.js';

/** How a turn ended, in our loop or anyone's. It is all that the gate's rules read. */
export interface Ending {
  /** The user's request. */
  task: string;
  /** What the user has replied to questions since. */
  replies?: readonly string[];
  /** The model's final words. */
  answer: string;
  /** The calls made for this request, in order. */
  calls: readonly EndingCall[];
  /** The calls made for earlier requests of the same conversation. */
  earlierCalls?: readonly EndingCall[];
  /** Other text that the model was given: its instructions and the earlier conversation. */
  background?: string;
  /** The tools on offer. Leave it out if they are not known. */
  tools?: readonly { name: string; description?: string; effect?: Effect }[];
}

export interface EndingCall {
  /** What `Doubt.calls` names it by. */
  id: string;
  tool: string;
  args: Json;
  /** The reply that made it. Without one, each call is taken to have had its own. */
  step?: number;
  /** Without one, a call counts as a change if its tool's name has a verb of action. */
  effect?: Effect;
  /** `made` is any call that succeeded, a read too. */
  state: ChangeState;
  /** It did not run because its approval expired. */
  expired?: boolean;
  /** It did not run because the application's hook refused it. */
  refused?: boolean;
  /** A sub-agent took it. It is `made` only if that agent's run was done. */
  subAgent?: boolean;
  /** The result, or its start. */
  text: string;
}

/** A doubt before it is put into words. */
export interface Suspicion {
  code: KnownDoubt;
  calls: string[];
  /** What it is about: a call, or some words of the request or the answer. */
  subject: string;
  /** The doubt whose question is put to the model, if that is not this doubt's own. */
  askAs?: KnownDoubt;
  /**
   * - `firm`: it buys a question to the model and, if it still stands, the run is not done.
   * - `unsure`: it buys a question, and never changes the status.
   * - `slight`: it is only shown.
   */
  weight: 'firm' | 'unsure' | 'slight';
}
