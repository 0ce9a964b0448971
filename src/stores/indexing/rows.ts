import type { RunSummary } from '../../core/contracts/store.js';
import { marksOf } from '../../core/stats/marks.js';
import { awaitsPerson } from '../contract.js';
import { decode, decodeLog, optionalKey, storedName } from '../encoding.js';
import { type Entries, entriesOf } from './entries.js';

/** The columns of `index_turns` that never change, besides `run` and `created_at`, which is the run's. */
const FIXED = ['started_at', 'turn', 'agent', 'owner', 'parent'] as const;
/** These change when a run halts or is taken up, and most are indexed. */
export const STANDING = ['status', 'reason', 'marks', 'waits', 'waiting_since', 'wake_at'] as const;
/** These change with every step. `seq` tells how much of the log the index has seen. */
export const RUNNING = ['steps', 'tool_calls', 'tokens', 'cost_usd', 'seq'] as const;
export const COLUMNS = [...FIXED, ...STANDING, ...RUNNING] as const;

export type TurnRow = Record<(typeof COLUMNS)[number], string | number | null>;

export function rowsOf({ summary, turns }: Entries): TurnRow[] {
  return turns.map((turn) => ({
    started_at: turn.startedAt,
    turn: turn.turn,
    agent: storedName(summary.agent),
    owner: optionalKey(summary.owner),
    parent: optionalKey(summary.parent),
    status: turn.status,
    reason: optionalKey(turn.reason),
    marks: marksOf(turn),
    waits: turn.waits?.join() ?? null,
    waiting_since: turn.status === 'waiting' && awaitsPerson(summary) ? summary.updatedAt : null,
    wake_at: turn.status === 'waiting' && summary.wakeAt !== undefined ? Math.floor(summary.wakeAt) : null,
    steps: turn.steps,
    tool_calls: turn.toolCalls,
    tokens: turn.tokens,
    cost_usd: turn.costUsd ?? null,
    seq: summary.seq,
  }));
}

/** The assignments and the test that end a turn which the next one has superseded. */
export const SUPERSEDE = "status = 'stopped', reason = 'superseded', waiting_since = NULL, wake_at = NULL";
export const IS_UNENDED = "status IN ('queued', 'running', 'waiting')";

/** The entries of a run as a SQL store holds it. Undefined if even its summary cannot be read. */
export function entriesOfStored(stored: string, events: readonly string[], where: string): Entries | undefined {
  try {
    const summary = decode<RunSummary>(stored, where);
    return entriesOf(summary, () => decodeLog(events, { after: 0, most: Infinity }, summary.seq, where));
  } catch {
    // Whoever lists or reads the run is told that it is damaged.
    return undefined;
  }
}

/**
 * The indexes of both SQL stores. Most are partial, so that a turn enters them once, at its end. They end with the
 * columns that are often tested with them, which saves a look at the table. Marks can be long, so they are held only
 * where an index has no limit on the size of a row.
 */
export function turnIndexes(prefix: string, { holdsMarks }: { holdsMarks: boolean }): string {
  const turns = `ON ${prefix}index_turns`;
  const ended = "WHERE status IN ('done', 'stopped', 'failed')";
  return `
    CREATE INDEX index_runs_by_owner ON ${prefix}runs (owner, status, created_at, id);
    CREATE INDEX index_by_run ${turns} (created_at, run, turn, started_at, agent);
    CREATE INDEX index_by_status ${turns} (status, created_at, run, started_at, agent) ${ended};
    CREATE INDEX index_by_owner ${turns} (owner, status, created_at, run) ${ended} AND owner IS NOT NULL;
    CREATE INDEX index_by_reason ${turns} (reason, created_at, run, started_at, agent) WHERE reason IS NOT NULL;
    CREATE INDEX index_marked ${turns} (created_at, run${holdsMarks ? ', marks, agent, status' : ''}) WHERE marks <> '';
    CREATE INDEX index_waiting ${turns} (waiting_since, created_at, run, agent, owner) WHERE waiting_since IS NOT NULL;
    CREATE INDEX index_waking ${turns} (created_at, run, wake_at, agent) WHERE wake_at IS NOT NULL`;
}

/** How many runs one look at `index_todo` gives. */
export const TODO_AT_ONCE = 5000;

/** Selects the next runs to index, whose ids are above `after`. */
export function nextToIndex(prefix: string, which: 'all' | 'waiting', after: string): string {
  const waitsOrWaited = `run IN (
    SELECT id FROM ${prefix}runs WHERE status = 'waiting'
    UNION ALL SELECT run FROM ${prefix}index_turns WHERE waiting_since IS NOT NULL
  )`;
  return `SELECT run FROM ${prefix}index_todo WHERE run > ${after} AND ${which === 'all' ? 'true' : waitsOrWaited}
    ORDER BY run LIMIT ${TODO_AT_ONCE}`;
}
