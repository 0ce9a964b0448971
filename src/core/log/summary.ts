import { cut } from '../base/text.js';
import type { RunEvent } from '../contracts/events.js';
import type { RunSummary } from '../contracts/store.js';
import { fold } from './apply.js';
import { isProven } from './goal-records.js';
import { nextCall, pendingOf, type State } from './state.js';

/** Folds a whole log, and so refuses one from a newer version. */
export function summaryOf(events: readonly RunEvent[]): RunSummary {
  return summarise(fold(events));
}

export function summarise(state: State): RunSummary {
  const { usage, status } = state;
  const { goals } = state.turn;
  const blocking = status === 'waiting' ? nextCall(state)?.request : undefined;
  return {
    runId: state.runId,
    agent: state.agent,
    owner: state.owner,
    task: cut(state.task, 0, 200),
    status,
    reason: state.halt?.reason.code,
    goalsMet: status === 'done' ? goals.length : goals.filter(isProven).length,
    goalsTotal: goals.length,
    steps: usage.steps,
    toolCalls: usage.toolCalls,
    tokens: usage.inputTokens + usage.outputTokens,
    costUsd: usage.costUsd,
    pending: status === 'waiting' ? pendingOf(state) : [],
    wakeAt: blocking?.kind === 'approval' ? blocking.expiresAt : undefined,
    createdAt: state.createdAt,
    updatedAt: state.at,
    seq: state.seq,
  };
}
