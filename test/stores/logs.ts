import type { RunEvent } from '../../src/core/contracts/events.js';
import type { RunSummary, Store } from '../../src/core/contracts/store.js';

// Stores do not interpret events, so their tests need no real run.

export function said(seq: number, text = `event ${seq}`): RunEvent {
  return { type: 'notice', kind: 'nudge', text, seq, at: 1000 + seq };
}

export function summaryAt(runId: string, seq: number, fields: Partial<RunSummary> = {}): RunSummary {
  const counts = { goalsMet: 0, goalsTotal: 1, steps: 0, toolCalls: 0, tokens: 0 };
  const times = { createdAt: 1000, updatedAt: 1000 + seq };
  return { runId, agent: 'agent', task: 'A task', status: 'done', pending: [], ...counts, ...times, seq, ...fields };
}

/** Appends the event numbered `seq`. */
export function put(store: Store, runId: string, seq = 1, fields: Partial<RunSummary> = {}, text?: string) {
  return store.append(runId, [said(seq, text)], summaryAt(runId, seq, fields));
}
