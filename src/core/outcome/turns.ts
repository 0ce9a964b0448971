import { listChanges } from '../../features/endings/facts/changes.js';
import type { RunEvent } from '../contracts/events.js';
import type { Usage } from '../contracts/outcome.js';
import type { TurnOutcome, TurnSummary } from '../contracts/turns.js';
import { apply } from '../log/apply.js';
import { INITIAL, type State } from '../log/state.js';
import { beginsTurn, findProof, hasEnded, SUPERSEDED, takesUp, turnSummary } from '../log/tally.js';
import { accountText, buildAccount, explain } from './account.js';
import { buildOutcome } from './report.js';

export interface TurnState {
  /** The state at the turn's last event: before the request that began the next turn, or at the end of the log. */
  state: State;
  firstSeq: number;
  /** Set if the next turn began before this one had ended: the state once its open calls had been given up. */
  superseded?: State;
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
      yield { state: last, firstSeq, superseded: hasEnded(last.status) ? undefined : state };
      firstSeq = last.seq + 1;
      beforeRequest = undefined;
    }
    state = apply(state, event);
  }
  if (state.seq > 0) yield { state, firstSeq };
}

/** Every turn of a log, oldest first, each with its own status, account, answer and usage. */
export function turnsOf(events: readonly RunEvent[]): TurnOutcome[] {
  return turnsWithTotal(events).turns;
}

/** The turns of a log, and what the run used over all of them. */
export function turnsWithTotal(events: readonly RunEvent[]): { turns: TurnOutcome[]; totalUsage: Usage } {
  const turns = [...turnStates(events)];
  const { usage, feedback } = turns.at(-1)?.state ?? INITIAL;
  // Feedback on a turn may come after the next one has begun.
  return {
    turns: turns.map((turn) => turnOutcome({ ...turn, state: { ...turn.state, feedback } })),
    totalUsage: usage,
  };
}

export function turnOutcome({ state, firstSeq, superseded }: TurnState): TurnOutcome {
  const { turn, startedAt } = state.tally;
  const outcome = { turn, task: state.turn.task, startedAt, firstSeq, lastSeq: state.seq, ...buildOutcome(state) };
  if (!superseded) return { ...outcome, proof: findProof(state), sections: buildAccount(state) };
  const { reason } = explain(state, { code: SUPERSEDED.reason });
  const sections = buildAccount(superseded, { status: SUPERSEDED.status, reason, text: '' });
  return {
    ...outcome,
    status: SUPERSEDED.status,
    reason: { ...reason, recoverable: false },
    loopTerminated: true,
    canContinue: false,
    pending: [],
    changes: listChanges(superseded),
    account: accountText(superseded, sections),
    sections,
  };
}

export function summariseTurn({ state, superseded }: TurnState): TurnSummary {
  return superseded ? { ...turnSummary(state), ...SUPERSEDED } : turnSummary(state);
}
