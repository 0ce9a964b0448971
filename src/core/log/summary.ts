import { cut, oneLine } from '../base/text.js';
import type { RunEvent } from '../contracts/events.js';
import type { RunSummary } from '../contracts/store.js';
import { fold } from './apply.js';
import { isProven } from './goal-records.js';
import type { State } from './state.js';
import { findOldestRequest, listEarlierTurns, turnSummary } from './tally.js';
import { listPending, nextWakeTime } from './waiting.js';

/** Folds a whole log, and so refuses one from a newer version. */
export function summariseLog(events: readonly RunEvent[]): RunSummary {
  return summarise(fold(events));
}

export function summarise(state: State): RunSummary {
  const { usage, status } = state;
  const { goals } = state.turn;
  const pending = status === 'waiting' ? listPending(state) : [];
  return {
    runId: state.header.runId,
    agent: state.header.agent,
    owner: state.header.owner,
    parent: state.header.parent,
    task: cut(state.header.task, 0, 200),
    status,
    reason: state.halt?.reason.code,
    goalsMet: status === 'done' ? goals.length : goals.filter(isProven).length,
    goalsTotal: goals.length,
    steps: usage.steps,
    toolCalls: usage.toolCalls,
    tokens: usage.inputTokens + usage.outputTokens,
    costUsd: usage.costUsd,
    pending,
    waitingSince: pending.length > 0 ? findOldestRequest(state.tally, pending) : undefined,
    wakeAt: status === 'waiting' && state.header.parent === undefined ? nextWakeTime(state) : undefined,
    createdAt: state.header.createdAt,
    updatedAt: state.at,
    seq: state.seq,
    latestTurn: turnSummary(state),
    latestTask: state.tally.earlier && oneLine(state.turn.task, 80),
    earlierTurns: listEarlierTurns(state),
  };
}
