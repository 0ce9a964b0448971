import type { Json } from '../base/json.js';
import type { Locale } from '../base/locale.js';
import type { Effect } from './tool.js';

/** A call in the neutral trace that guards read, from our loop or anyone's. */
export interface TraceCall {
  /** Its place among the run's calls, from 1. */
  index: number;
  tool: string;
  args: Json;
  /** What the model said or reasoned in the reply that made the call. */
  thought?: string;
  /** The reply that made it. Calls of one step were all chosen before any of their results were seen. */
  step?: number;
  /** Unknown in other tools' traces. */
  effect?: Effect;
  /** When it was proposed, in epoch milliseconds. */
  at?: number;
  staleAfterMs?: number;
  /** Identical calls of its tool are meant to recur. */
  repeatable?: boolean;
  /** Its tool keeps failing and is about to be withdrawn, which lets the rest of the run go on. */
  failing?: boolean;
  /** The run's language, where it is known. The built-in guards write their findings in it. */
  locale?: Locale;
}

export interface TraceResult {
  text: string;
  /** The digests of the files in the result. */
  files?: readonly string[];
  /** Unknown in traces that do not mark failures. */
  ok?: boolean;
  retryable?: boolean;
  pending?: boolean;
  /** The tool did not run, and `text` is the runtime's own. */
  skipped?: boolean;
  /** The guard that refused the call. */
  refusedBy?: string;
  at?: number;
}

/** What happens between calls that may give a repeat a new reason. */
export type TraceNote =
  /** The user spoke, or granted a fresh allowance. */
  | { type: 'user' }
  /** A goal was closed or blocked. */
  | { type: 'progress' }
  /** These calls' results have left the prompt. */
  | { type: 'forgotten'; calls: number[] };

export interface Finding {
  /** `repeat`, `cycle`, `no_gain`, `stall`, or your guard's name. It becomes the reason if the run is stopped. */
  guard: string;
  /** `warn` tells the model; `refuse` keeps the call from running; `stop` also wraps the run up. */
  level: 'warn' | 'refuse' | 'stop';
  /**
   * `call` is where it was found, and `calls` are all that are involved, each as a `TraceCall.index`. For the runtime's
   * own tools they are 0 and empty.
   */
  call: number;
  calls: number[];
  /** One sentence that a person can check against the trace. */
  message: string;
}

/** One guard's memory of one run. It is rebuilt on resume by replaying `after` and `note`, so both are deterministic. */
export interface GuardRun {
  /** May refuse a call or stop the run. Changes nothing: it is not replayed, and may be asked twice. */
  before?(call: TraceCall): Finding | undefined;
  /** Sees every call once, refused ones too, and may warn or stop. `gain` is the share of the result that is new. */
  after?(call: TraceCall, result: TraceResult, gain: number): Finding | undefined;
  /**
   * In Haltwise's loop: the last `replies` replies called only the runtime's own tools, changed no goal and read
   * nothing new. May warn or stop. Changes nothing: it is not replayed.
   */
  idle?(replies: number, locale?: Locale): Finding | undefined;
  note?(note: TraceNote): void;
}

export interface Guard {
  readonly name: string;
  start(): GuardRun;
}
