import { listChanges } from '../../features/endings/facts/changes.js';
import { findLast } from '../base/chain.js';
import { toJson } from '../base/json.js';
import type { Outcome, Progress } from '../contracts/outcome.js';
import { withdrawnTools } from '../log/allowance.js';
import { countUsed, exhausted, usageSince } from '../log/budget.js';
import { isProven } from '../log/goal-records.js';
import { feedbackOn, isObserved, type State, turnObservations } from '../log/state.js';
import { listPending } from '../log/waiting.js';
import { explain, observationLine } from './account.js';
import { splitAnswer } from './halt.js';

/** How many of the latest observations `evidenceGain` averages. */
const RECENT = 3;

/** The outcome so far. It shares nothing with the state, so the caller may change it. */
export function buildOutcome<Output = unknown>(state: State): Outcome<Output> {
  const { status, halt, turn, allowance } = state;
  const reason = halt?.reason ?? explain(state, { code: status }).reason;
  const ended = status === 'done' || status === 'stopped';
  const bounded =
    allowance.wrapUp?.replied ||
    (ended && allowance.stop) ||
    ['context', 'failures', 'tokens', 'cost'].includes(reason.code);
  const text = halt?.text ?? turn.draft;
  const observed = turnObservations(state).some(({ result }) => result.ok);
  const outcome: Outcome = {
    runId: state.header.runId,
    owner: state.header.owner,
    parent: state.header.parent,
    status,
    reason,
    aborter: halt?.aborter,
    goalComplete: status === 'done' || (turn.goals.every(isProven) && turn.doubts.every(({ weak }) => weak)),
    loopTerminated: ended || status === 'failed',
    runCompleted: ended,
    canAnswer: text !== '' || observed || turn.goals.some(isProven),
    canContinue:
      !bounded &&
      !(ended && allowance.wrapUp && reason.code !== 'aborted') &&
      !exhausted(state, countUsed(state, state.at)),
    ...splitAnswer(state),
    reading: turn.read?.reading,
    text,
    output: halt?.output,
    goals: turn.goals.map(({ bare: _bare, refused: _refused, ...goal }) => goal),
    changes: listChanges(state),
    doubts: [...turn.doubts],
    progress: reportProgress(state),
    pending: listPending(state),
    feedback: feedbackOn(state, state.tally.turn),
    usage: usageSince(state.usage, turn.from),
  };
  return toJson(outcome) as unknown as Outcome<Output>;
}

function reportProgress(state: State): Progress {
  const recent = turnObservations(state, RECENT);
  const last = recent.length > 0 ? findLast(state.calls.observations, isObserved) : undefined;
  const gains = recent.map(({ result }) => result.gain ?? 1);
  const withdrawn = withdrawnTools(state);
  return {
    latestSummary: last ? observationLine(last) : '',
    evidenceGain:
      gains.length > 0 ? Math.round((gains.reduce((sum, gain) => sum + gain) / gains.length) * 100) / 100 : 0,
    retryCount: state.turn.retries,
    failures: state.turn.failures,
    availableTools: state.config.tools
      .filter(({ name, effect }) => effect && !withdrawn.includes(name))
      .map(({ name }) => name),
  };
}
