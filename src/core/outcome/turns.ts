import type { RunEvent } from '../contracts/events.js';
import type { Usage } from '../contracts/outcome.js';
import type { TurnOutcome, TurnSummary } from '../contracts/turns.js';
import { apply } from '../log/apply.js';
import { INITIAL, type State } from '../log/state.js';
import { beginsTurn, hasEnded, proofOf, SUPERSEDED, takesUp, turnSummary } from '../log/tally.js';
import { accountOf, explain } from './account.js';
import { outcomeOf } from './report.js';

export interface TurnState {
  /** The state at the turn's last event: before the request that began the next turn, or at the end of the log. */
  state: State;
  firstSeq: number;
  /** The next turn began before this one had ended. */
  isSuperseded: boolean;
}

/** Folds a log once, and gives each of its turns, oldest first. */
export function* turnStates(events: Iterable<RunEvent>): Generator<TurnState> {
  let state = INITIAL;
  let beforeRequest: State | undefined;
  let firstSeq = 1;
  for (const event of events) {
    if (takesUp(event)) beforeRequest = state;
    if (event.type === 'halted') beforeRequest = undefined;
    if (beginsTurn(event) && state.tally.turn > 0) {
      const last = beforeRequest ?? state;
      yield { state: last, firstSeq, isSuperseded: !hasEnded(last.status) };
      firstSeq = last.seq + 1;
      beforeRequest = undefined;
    }
    state = apply(state, event);
  }
  if (state.seq > 0) yield { state, firstSeq, isSuperseded: false };
}

/** Every turn of a log, oldest first, each with its own status, account, answer and usage. */
export function turnsOf(events: readonly RunEvent[]): TurnOutcome[] {
  return Array.from(turnStates(events), turnOutcome);
}

/** The turns of a log, and what the run used over all of them. */
export function turnsWithTotal(events: readonly RunEvent[]): { turns: TurnOutcome[]; totalUsage: Usage } {
  const turns = [...turnStates(events)];
  return { turns: turns.map(turnOutcome), totalUsage: (turns.at(-1)?.state ?? INITIAL).usage };
}

export function turnOutcome({ state, firstSeq, isSuperseded }: TurnState): TurnOutcome {
  const { turn, startedAt } = state.tally;
  const outcome = { turn, task: state.turn.task, startedAt, firstSeq, lastSeq: state.seq, ...outcomeOf(state) };
  if (!isSuperseded) return { ...outcome, proof: proofOf(state), account: accountOf(state) };
  const { reason } = explain(state, { code: SUPERSEDED.reason });
  const open = new Set(state.calls.open.filter(({ started }) => !started).map(({ call }) => call.id));
  return {
    ...outcome,
    status: SUPERSEDED.status,
    reason: { ...reason, recoverable: false },
    loopTerminated: true,
    canContinue: false,
    pending: [],
    changes: outcome.changes.map((change) =>
      change.state === 'pending' && open.has(change.call) ? { ...change, state: 'not_run' } : change,
    ),
    account: accountOf(state, SUPERSEDED.status),
  };
}

export function summariseTurn({ state, isSuperseded }: TurnState): TurnSummary {
  return isSuperseded ? { ...turnSummary(state), ...SUPERSEDED } : turnSummary(state);
}
