import type { Json, JsonObject } from '../base/json.js';
import type { Reading } from './reading.js';

export type EndStatus = 'done' | 'stopped' | 'waiting' | 'failed';
export type RunStatus = EndStatus | 'queued' | 'running';

/** The list may grow, and a guard of your own stops a run under its own name. */
export type ReasonCode =
  | 'complete'
  | ('steps' | 'tool_calls' | 'time' | 'tokens' | 'cost' | 'failures' | 'context')
  | ('repeat' | 'cycle' | 'no_gain' | 'stall')
  | ('incomplete' | 'blocked' | 'declined' | 'handoff' | 'guardrail' | 'aborted')
  | ('approval' | 'question' | 'job' | 'person')
  | ('model_error' | 'store_error' | 'crashed')
  | ('queued' | 'running')
  | (string & Record<never, never>);

/** Who aborted a run. Anyone who is not confined to one owner's runs is an operator. */
export interface Aborter {
  role: 'operator' | 'owner';
  by?: string;
}

export interface Reason {
  code: ReasonCode;
  message: string;
  /** A later `resume` could succeed. */
  recoverable: boolean;
}

/** `claimed` is the model's word alone, `supported` has quotes that were found, `verified` passed your check. */
export type GoalState = 'open' | 'blocked' | 'claimed' | 'supported' | 'verified';

export interface Evidence {
  quote: string;
  /** The call whose result holds the quote; for the user's reply, the `ask_user` call. */
  call: string;
  tool: string;
}

export interface Goal {
  id: string;
  text: string;
  state: GoalState;
  evidence: Evidence[];
  /** Why it is blocked, or what its check said. */
  note?: string;
  /** The name of the check that must verify it. */
  check?: string;
}

/** A request for input. The id of a sub-agent's request begins with the id of the call that started it, as in `c1.a1`. */
export type Pending =
  | {
      id: string;
      kind: 'approval';
      tool: string;
      args: JsonObject;
      impact: Json;
      expiresAt?: number;
      /** What the approver must know, as sentences in the run's language. Absent when there is nothing to warn of. */
      warnings?: string[];
    }
  | { id: string; kind: 'question'; question: string }
  /** A person is to take over. The model is silent until they hand back. */
  | { id: string; kind: 'person'; reason: string }
  | {
      id: string;
      kind: 'job';
      tool: string;
      args: JsonObject;
      /** What the tool gave to `suspend`. */
      info: Json;
      /** The run gives the job up at this time. */
      expiresAt: number;
      /** The run's owner may give the result. Otherwise only an operator may. */
      ownerMayReply?: true;
      /** Its tool is run again with the result. Unless it has `begun`, it has changed nothing yet. */
      again?: true;
      begun?: true;
    };

export type ChangeState = 'made' | 'failed' | 'rejected' | 'unknown' | 'pending' | 'not_run';

/** A call that is not a read, and what became of it. */
export interface Change {
  /** For a sub-agent's change, the parent's call and then the sub-agent's, as in `c1.c2`. */
  call: string;
  tool: string;
  args: JsonObject;
  state: ChangeState;
  /** The files that it changed, if its tool says so. */
  files?: string[];
}

export type KnownDoubt =
  | ('change_failed' | 'change_rejected' | 'change_expired' | 'change_not_run' | 'change_unknown' | 'change_pending')
  | ('call_failed' | 'result_pending' | 'sub_agent_stopped' | 'goal_open' | 'check_failed')
  | ('admits_failure' | 'asks_user' | 'announces_work' | 'claims_action' | 'part_untouched')
  | ('unread' | 'verifier' | 'unverified');

/** The list may grow. */
export type DoubtCode = KnownDoubt | (string & Record<never, never>);

/** Something that the gate holds against an answer. */
export interface Doubt {
  code: DoubtCode;
  /** In the run's language. */
  message: string;
  /** The ids of the calls that it concerns. */
  calls: string[];
  /** It is too weak to keep the run from being done. */
  weak?: true;
}

export interface Usage {
  steps: number;
  toolCalls: number;
  inputTokens: number;
  outputTokens: number;
  /** The part of `inputTokens` that was read from the provider's cache. */
  cachedInputTokens?: number;
  /** Absent when no price is known. */
  costUsd?: number;
  /** Active time. */
  ms: number;
  /** Some tokens were estimated, because the provider reported none, or the cost leaves out a model with no price. */
  estimated?: true;
}

export interface Progress {
  /** The last observation, in a line. */
  latestSummary: string;
  /** How much of the last few observations was new, from 0 to 1. */
  evidenceGain: number;
  /** Tool and model attempts that the runtime repeated by itself. */
  retryCount: number;
  /** Calls that ran and failed. */
  failures: number;
  availableTools: string[];
}

/** What a user or an operator thought of a turn. */
export interface Feedback {
  /** From 1. */
  turn: number;
  good: boolean;
  note?: string;
  by?: string;
}

/** The account of a run's latest turn. */
export interface Outcome<Output = unknown> {
  runId: string;
  owner?: string;
  /** For a sub-agent's run: the id of the run that started it. */
  parent?: string;
  status: RunStatus;
  reason: Reason;
  /** Who called `abort`, while the run stays aborted. */
  aborter?: Aborter;
  /** Are all of the user's goals met? */
  goalComplete: boolean;
  /** Has the loop ended? False while waiting. */
  loopTerminated: boolean;
  /** Did the run wrap up in order, whatever it achieved? */
  runCompleted: boolean;
  /** Is there something worth saying? */
  canAnswer: boolean;
  /** Could the loop go on within its boundaries? */
  canContinue: boolean;
  /**
   * Safe to show to whoever asked: the model's words without a false claim, and a plain sentence for a limit, for goals
   * that are not done and for each change that the words may misstate.
   */
  answer: string;
  /** For the developer: why the run stopped, what is done and what is not, with errors and results. Often empty when done. */
  account: string;
  /** How the reader found that the answer ends the turn. */
  reading?: Reading;
  /** The model's own words alone, a false claim too. */
  text: string;
  /** The validated value, when the agent has an `output` schema. After `agent.call`, the tool's result. */
  output?: Output;
  goals: Goal[];
  /** The turn's calls that are not reads, and the requests that its message cancelled. */
  changes: Change[];
  /** What the gate holds against the answer and still stands. */
  doubts: Doubt[];
  progress: Progress;
  pending: Pending[];
  feedback?: Feedback;
  usage: Usage;
}
