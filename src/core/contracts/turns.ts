import type { Outcome, RunStatus } from './outcome.js';

/**
 * What a `done` turn rests on, which is the state of its weakest goal: the model's word, quotes that were found, or
 * your checks.
 */
export type Proof = 'claimed' | 'supported' | 'verified';

/** A turn in a line of a list. */
export interface TurnLine {
  /** Its number in the run, from 1. */
  turn: number;
  /** The start of its task. */
  task: string;
  /**
   * Only a run's latest turn can be `queued`, `running` or `waiting`. If the user's next message began a new turn
   * before this one had ended, it is `stopped` with the reason `superseded`.
   */
  status: RunStatus;
  reason?: string;
  /** These three cover this turn alone. */
  steps: number;
  tokens: number;
  costUsd?: number;
  /** The last feedback on this turn. */
  feedback?: 'good' | 'bad';
}

/** The turns before the latest, in a size that does not grow with their number. */
export interface EarlierTurns {
  byStatus: Partial<Record<RunStatus, number>>;
  /** The turn of the summary's `task`. */
  first: TurnLine;
  /** The last turn after the first that is `stopped` or `failed`, and was not declined. */
  lastNotDone?: TurnLine;
}

export interface ToolCount {
  tool: string;
  count: number;
}

/** What filters and statistics know of a turn. A field that would be empty or 0 is left out. */
export interface TurnSummary extends Omit<TurnLine, 'task'> {
  /** When its task arrived, in epoch milliseconds. Filters and statistics place the turn at this time. */
  startedAt: number;
  toolCalls: number;
  /** Only for a turn that is `done`. */
  proof?: Proof;
  /** The codes of the doubts that stand, weak ones too, each once. */
  doubts?: string[];
  /** How many of its changes have an unknown outcome. */
  unknownChanges?: number;
  /** Calls that ran and failed. */
  failed?: ToolCount[];
  /** Findings of the guards `repeat`, `cycle`, `no_gain` and `stall`, by the tools that they concern. */
  looped?: ToolCount[];
  /** How many approvals were put to a person. */
  approvals?: number;
  /** For each approval that a person decided, the milliseconds that it had waited. */
  waits?: number[];
  /** How often the conversation was handed over to a person. */
  handoffs?: number;
  /** For each hand-over that a person took up, the milliseconds until they first wrote or handed back. */
  handoffWaits?: number[];
}

/** A section of the account, in the run's language. */
export interface AccountSection {
  kind:
    | ('reason' | 'requests' | 'doubts' | 'done' | 'notDone')
    | ('changed' | 'uncertain' | 'pending' | 'notRun' | 'found' | 'failed' | 'next');
  title: string;
  lines: string[];
}

/** A turn in full: the outcome as it stood when the next turn began, or as it stands now. `usage` is the turn's own. */
export interface TurnOutcome extends Outcome {
  /** Its number in the run, from 1. */
  turn: number;
  /** The message that began it, followed by any that joined it. */
  task: string;
  startedAt: number;
  /** The numbers of its first and last events. */
  firstSeq: number;
  lastSeq: number;
  proof?: Proof;
  /** The account, of which `account` is the text. */
  sections: AccountSection[];
}
