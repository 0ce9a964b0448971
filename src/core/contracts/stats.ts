import type { RunStatus } from './outcome.js';
import type { Proof } from './turns.js';

// Each figure names the filter that lists exactly its runs. Add it to the `agent`, `owner`, `since` and `until` of the
// statistics, or to the `since` and `until` of a point in the series. The names are those of `GET /v1/runs`. In
// `store.list`, `status` and `reason` are `turnStatus` and `turnReason`. A run is listed once, however many of its
// turns were counted.

export type Interval = 'hour' | 'day' | 'week';

export interface StatsQuery {
  agent?: string;
  owner?: string;
  /** Counts the turns that began at `since` or later, and before `until`, in epoch milliseconds. Default: all. */
  since?: number;
  until?: number;
  /** The length of a point in the series. By default it is chosen to fit the period. */
  interval?: Interval;
  /** Where days begin, in minutes east of UTC: 480 for Beijing. Default 0. */
  utcOffset?: number;
}

/** The figures of a period, counted by turn. */
export interface Figures {
  /** Needs no further filter. */
  turns: number;
  /** Filter: `status`. A status that no turn has is left out. `stopped` includes `byReason.declined`, which is no fault. */
  byStatus: Partial<Record<RunStatus, number>>;
  /** Filter: `reason`. The most frequent comes first. A turn that is queued or running has no reason. */
  byReason: Record<string, number>;
  /** Adds up to `byStatus.done`. Filter: `proof`. */
  done: Record<Proof, number>;
  /** Turns with a doubt that stands. Filters: `doubts=true`, and `doubt` for one code. */
  doubts: { turns: number; byCode: Record<string, number> };
  /** Turns with a change whose outcome is unknown. Filter: `unknown=true`. */
  unknownChanges: number;
  /** Totals. A sub-agent's tokens and cost are counted once, although its parent's usage holds them too. */
  steps: number;
  toolCalls: number;
  tokens: number;
  /** Absent when no turn has a price. */
  costUsd?: number;
  /** The ten tools whose calls failed most. Filter: `failedTool`. */
  failingTools: ToolFigure[];
  /** The ten tools that the guards found in a loop most. Filter: `loopedTool`. */
  loopingTools: ToolFigure[];
  /** Filter: `approvals=true`. */
  approvals: ApprovalFigures;
  /** Filter: `handoffs=true`. */
  handoffs: HandoffFigures;
  /** Turns, by the last feedback on each. `done.bad` counts the `done` turns that users disliked. Filter: `feedback`. */
  feedback: FeedbackCounts & { done: FeedbackCounts };
}

export interface FeedbackCounts {
  good: number;
  bad: number;
}

/** How long the requests that a person has answered had waited. All three are absent when there are none. */
export interface WaitFigures {
  medianMs?: number;
  p90Ms?: number;
  maxMs?: number;
}

export interface HandoffFigures extends WaitFigures {
  /** Turns that were handed over to a person. */
  turns: number;
  asked: number;
  /** A person has written to the customer, or handed back. That ends the wait. */
  answered: number;
}

export interface ToolFigure {
  tool: string;
  /** Failed calls, or findings. */
  count: number;
  /** The turns that they were in. */
  turns: number;
}

export interface ApprovalFigures extends WaitFigures {
  /** Turns that put an approval to a person. */
  turns: number;
  asked: number;
  /** Approved or rejected by a person. The others still wait, have expired or were cancelled. */
  decided: number;
}

export interface StatsPoint extends Figures {
  /** The first and the last point are cut to the period that was asked for. */
  since: number;
  until: number;
}

export interface Stats extends Figures {
  /** As they were asked for, in epoch milliseconds. */
  since?: number;
  until?: number;
  /** The length of a point in the series. */
  intervalMs: number;
  /** Oldest first, without gaps. It is empty when the period has no turns. */
  series: StatsPoint[];
}
