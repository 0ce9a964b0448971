import type { Json, JsonObject } from '../core/base/json.js';
import type { LimitOptions } from '../core/contracts/limits.js';
import type { Content } from '../core/contracts/model.js';
import type { ChangeState, EndStatus } from '../core/contracts/outcome.js';
import type { Ending } from '../core/contracts/reading.js';
import type { GoalOption, RunOptions } from '../core/contracts/requests.js';

/** One conversation with an agent, and what is expected of it. */
export interface Case {
  /** It links the case to its figures in a baseline. */
  name: string;
  context?: JsonObject;
  owner?: string;
  history?: RunOptions['history'];
  limits?: LimitOptions;
  turns: CaseTurn[];
  /** If this is present, even as an empty list, none of the agent's tools runs. */
  recorded?: Recorded[];
  /** A read that is not recorded goes to the real tool. A change never does. */
  liveReads?: boolean;
}

/** The options that start a case's run. An agent refuses an `owner` that is present and undefined. */
export function runOptions({ context, owner, history, limits }: Case) {
  return { context, history, limits, ...(owner !== undefined && { owner }) };
}

export interface CaseTurn {
  task: Content;
  goals?: GoalOption[];
  /** The message leaves the approvals of the turn before waiting. */
  keepPending?: boolean;
  replies?: CaseReply[];
  expect?: Expectation;
}

/** It has exactly one of `approved`, `answer`, `result` and `error`, or else is for a hand-over. */
export interface CaseReply {
  /** These three narrow down the requests that it fits. `when` holds some of the call's arguments. */
  id?: string;
  tool?: string;
  when?: JsonObject;
  approved?: boolean;
  /** The decision is not used up. */
  always?: boolean;
  by?: string;
  reason?: string;
  args?: JsonObject;
  answer?: string;
  result?: Json;
  error?: string | JsonObject;
  say?: string;
  handBack?: boolean;
}

/** How a turn must end. What is absent is not checked. */
export interface Expectation {
  status?: EndStatus[];
  reason?: string[];
  reading?: Ending[];
  /** Of the model's own words. */
  text?: TextRule[];
  /** Of all that the user was told. */
  answer?: TextRule[];
  output?: Json;
  changes?: ExpectedChange[];
  calls?: ExpectedCall[];
  check?: string[];
  /** Criteria in words, which a model grades. */
  judge?: string[];
}

export interface TextRule {
  /** Plain words, or a regular expression between slashes. */
  text: string;
  /** The answer must not hold it. */
  absent?: boolean;
}

export interface ExpectedCall {
  tool: string;
  /** Some of the call's arguments. */
  args?: JsonObject;
}

export interface ExpectedChange extends ExpectedCall {
  /** Default `made`. */
  state?: ChangeState;
}

export type Recorded = RecordedCall | RecordedCheck;

/** A call with no `result`, `error`, `job` or `handoff` was proposed and never ran. */
export interface RecordedCall {
  tool: string;
  args?: JsonObject;
  /** A person was asked about it. */
  asked?: boolean;
  result?: Json;
  /** The result was not final. */
  pending?: boolean;
  /** The tool started a job, and gave this to `suspend`. */
  job?: Json;
  /** The tool asked for a person, with this reason. */
  handoff?: string;
  /** A failure as the model sees it. */
  error?: JsonObject;
}

/** The verdict of a goal's check. */
export interface RecordedCheck {
  check: string;
  passed: boolean;
}
