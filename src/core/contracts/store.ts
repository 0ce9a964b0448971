import type { RunEvent } from './events.js';
import type { Aborter, Pending, RunStatus } from './outcome.js';

/** Keeps runs' logs. Failures are `HaltwiseError`s with the code `STORE`, `FORMAT` or `CONFLICT`. */
export interface Store {
  /**
   * Commits the events and the summary together, durably, or not at all. Throws `CONFLICT` unless the first
   * event's `seq` is the run's next (1 for a new run).
   */
  append(runId: string, events: readonly RunEvent[], summary: RunSummary): Promise<void>;
  /**
   * The events after `afterSeq`, in order; none for an unknown run. With `limit`, only the first so many. A store may
   * ignore `limit`, so a caller must accept more.
   */
  read(runId: string, afterSeq?: number, limit?: number): Promise<RunEvent[]>;
  summary(runId: string): Promise<RunSummary | undefined>;
  /** Newest first. */
  list(query?: RunQuery): Promise<RunPage>;
  /** Deletes the runs that match every given field, but none that is being written. Refuses an empty filter. */
  delete(filter: RunFilter): Promise<number>;
  /** Makes the caller the run's only writer. Undefined if another writer is alive. The run need not exist yet. */
  lock(runId: string): Promise<Lease | undefined>;
  /**
   * Asks the run's writer, in whatever process, to abort. False if it has none. `aborter` is passed on to the writer;
   * while an operator's request is on its way, an owner's does not replace it.
   */
  interrupt(runId: string, aborter?: Aborter): Promise<boolean>;
  /** Calls back soon after each append to the run, by any process, until the returned function is called. */
  watch(runId: string, onAppend: () => void): () => void;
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
  /** When a waiting run should be resumed with no reply, because an approval expires. */
  wakeAt?: number;
  createdAt: number;
  updatedAt: number;
  /** The number of the last event. */
  seq: number;
}

export interface RunQuery {
  agent?: string;
  owner?: string;
  status?: RunStatus;
  reason?: string;
  /** Default 50. */
  limit?: number;
  /** The `next` of the page before. */
  cursor?: string;
}

export interface RunPage {
  runs: RunSummary[];
  next?: string;
}

export interface RunFilter {
  runId?: string;
  owner?: string;
  /** Matches runs whose last event is before this time, in epoch milliseconds. */
  before?: number;
}
