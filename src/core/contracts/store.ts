import type { LiveChannel } from './conversation.js';
import type { RunEvent } from './events.js';
import type { Aborter, Pending, RunStatus } from './outcome.js';
import type { Stats, StatsQuery } from './stats.js';
import type { EarlierTurns, Proof, TurnSummary } from './turns.js';

/** Keeps runs' logs. Failures are `HaltwiseError`s with the code `STORE`, `FORMAT` or `CONFLICT`. */
export interface Store {
  /**
   * Commits the events and the summary together, durably, or not at all. Throws `CONFLICT` unless the first
   * event's `seq` is the run's next (1 for a new run). The caller need not hold the lock: that is how a message
   * reaches a busy run, whose writer then gets `CONFLICT`, reads what is new and tries again. A writer whose lock
   * has passed to another gets `RUN_BUSY`.
   */
  append(runId: string, events: readonly RunEvent[], summary: RunSummary): Promise<void>;
  /** The events after `afterSeq`, in order; none for an unknown run. With `limit`, only the first so many. */
  read(runId: string, afterSeq?: number, limit?: number): Promise<RunEvent[]>;
  summary(runId: string): Promise<RunSummary | undefined>;
  /** Newest first. */
  list(query?: RunQuery): Promise<RunPage>;
  /** Optional. Without it, the server and the command read the log of every run in the period. */
  stats?(query?: StatsQuery): Promise<Stats>;
  /** The runs that wait for a person, the oldest request first. Optional. Without it, all waiting runs are listed. */
  inbox?(query?: InboxQuery): Promise<InboxPage>;
  /**
   * Deletes the runs that match every given field, but none that is being written. Refuses an empty filter.
   * With `runId`, our stores also delete the runs of that run's sub-agents.
   */
  delete(filter: RunFilter): Promise<number>;
  /** Makes the caller the only one that drives the run. Undefined if another writer is alive. The run need not exist yet. */
  lock(runId: string): Promise<Lease | undefined>;
  /**
   * Asks the run's writer, in whatever process, to abort. False if it has none. `aborter` is passed on to the writer;
   * while an operator's request is on its way, an owner's does not replace it.
   */
  interrupt(runId: string, aborter?: Aborter): Promise<boolean>;
  /** Calls back soon after each append to the run, by any process, until the returned function is called. */
  watch(runId: string, onAppend: () => void): () => void;
  /** Carries replies that are being written to other processes. Without it, they get each answer whole. */
  readonly live?: LiveChannel;
  close(): Promise<void>;
}

export interface Lease {
  /** Set by the writer; the store calls it when someone interrupts the run. */
  onInterrupt?: (aborter?: Aborter) => void;
  /** Never throws, and may be called twice. */
  release(): Promise<void>;
}

/** An index entry for lists and queues. It is computed from the log and holds nothing else. */
export interface RunSummary {
  runId: string;
  agent: string;
  owner?: string;
  /** The start of the first task. */
  task: string;
  /** The status, the reason and the goals are those of the latest turn. */
  status: RunStatus;
  reason?: string;
  goalsMet: number;
  goalsTotal: number;
  /** These four cover all turns. */
  steps: number;
  toolCalls: number;
  tokens: number;
  costUsd?: number;
  pending: Pending[];
  /** When a waiting run should be resumed with no reply, because an approval or a job expires. */
  wakeAt?: number;
  /** When the oldest of the `pending` requests was made. */
  waitingSince?: number;
  createdAt: number;
  updatedAt: number;
  /** The number of the last event. */
  seq: number;
  /** The run that started this one as a sub-agent. */
  parent?: string;
  /** Its `turn` is the number of turns. Absent in a summary that an earlier version stored. */
  latestTurn?: TurnSummary;
  /** These two are only in a run of several turns. `latestTask` is the start of that turn's task. */
  latestTask?: string;
  earlierTurns?: EarlierTurns;
}

/** A run matches if one and the same turn of it meets all that is given. */
export interface TurnFilter {
  turnStatus?: RunStatus;
  turnReason?: string;
  /** The turn began at `since` or later, and before `until`, in epoch milliseconds. */
  since?: number;
  until?: number;
  proof?: Proof;
  /** Whether a doubt stands. */
  doubts?: boolean;
  /** A doubt with this code stands. */
  doubt?: string;
  /** Whether a change has an unknown outcome. */
  unknown?: boolean;
  /** A call of this tool ran and failed. */
  failedTool?: string;
  /** A guard found this tool in a loop. */
  loopedTool?: string;
  /** Whether an approval was put to a person. */
  approvals?: boolean;
  /** Whether a person approved or rejected one. */
  decided?: boolean;
  /** Whether the conversation was handed over to a person. */
  handoffs?: boolean;
  /** The last feedback on the turn. */
  feedback?: 'good' | 'bad';
}

/** All that is given must hold. An `owner` that is present but undefined is an error, and so is an unknown field. */
export interface RunQuery extends TurnFilter {
  agent?: string;
  owner?: string;
  /** The run's present status and reason. `turnStatus` and `turnReason` also find those of its earlier turns. */
  status?: RunStatus;
  reason?: string;
  /** With `false`, the runs of sub-agents are left out. */
  subAgents?: boolean;
  /** Words that must all be in the user's messages or the answers, in any of the run's turns. */
  search?: string;
  /** The run's `wakeAt` is before this time. A store may ignore it, so a caller must accept more. */
  wakeBefore?: number;
  /** Default 50. */
  limit?: number;
  /** The `next` of the page before. */
  cursor?: string;
  /** Asks for the page's `total`. */
  count?: boolean;
}

export interface RunPage {
  runs: RunSummary[];
  next?: string;
  /** With `count`: how many runs match, on all pages. Counting stops at 10,000, and then sets `totalIsCapped`. */
  total?: number;
  totalIsCapped?: true;
  /**
   * Set by a store that has applied the query's `search`, `subAgents` and `TurnFilter`, if it had any. Without it, the server and
   * the command do not trust the page, and read the runs' logs to filter them.
   */
  filtered?: true;
}

/** A row of a list, with the reason why it is there. */
export interface FoundRun extends RunSummary {
  /** With a filter on turns: the latest turn that meets it. */
  matchedTurn?: TurnSummary & { task: string };
  /** With a search, unless the run was found by its id. */
  matchedText?: MatchedText;
}

/** An excerpt of the message or answer that has most of a search's words. */
export interface MatchedText {
  turn: number;
  role: 'user' | 'assistant';
  text: string;
  /** Where the words are in `text`, in order. */
  hits: [start: number, end: number][];
}

export interface FoundPage extends Omit<RunPage, 'filtered'> {
  runs: FoundRun[];
}

export type InboxQuery = Pick<RunQuery, 'agent' | 'owner' | 'limit'>;

export interface InboxPage {
  runs: RunSummary[];
  /** How many runs wait. */
  total: number;
}

export interface RunFilter {
  runId?: string;
  owner?: string;
  /** Matches runs whose last event is before this time, in epoch milliseconds. */
  before?: number;
}
