import type { Change, ChangeState } from '../contracts/outcome.js';
import type { Observation } from '../log/calls.js';
import { type State, turnObservations } from '../log/state.js';

/** Failures after which a change may still have happened. */
const UNEXPLAINED = new Set(['OUTCOME_UNKNOWN', 'TOOL_ERROR']);
const INTERRUPTED = new Set(['TIMEOUT', 'ABORTED']);
const REFUSED_BY_A_PERSON = new Set(['REJECTED', 'NOT_AUTHORIZED']);

export function isChange({ effect }: Observation): boolean {
  return effect !== 'read';
}

/** What became of a call. A read that succeeded is `made` too. */
export function stateOf({ effect, result }: Observation): ChangeState {
  const { ok, attempts, pending, source, code = '' } = result;
  if (attempts === 0) return REFUSED_BY_A_PERSON.has(code) ? 'rejected' : 'not_run';
  if (ok) return pending ? 'pending' : 'made';
  const mayHaveLanded = UNEXPLAINED.has(code) || (source === 'runtime' && INTERRUPTED.has(code));
  return effect !== 'read' && mayHaveLanded ? 'unknown' : 'failed';
}

/** The turn's calls that are not reads and have a result, after those that the turn's message cut short. */
export function finishedChanges(state: State): Observation[] {
  return [...state.turn.cutShort, ...turnObservations(state)].filter(isChange);
}

export function changesOf(state: State): Change[] {
  const finished = finishedChanges(state).map(
    (seen): Change => ({
      call: seen.result.call,
      tool: seen.result.tool,
      args: seen.ran ?? seen.args,
      state: stateOf(seen),
    }),
  );
  const open = state.calls.open
    .filter(({ effect }) => effect !== 'read')
    .map(({ call, started, input }): Change => {
      // A change that was started has no known outcome once its run has failed.
      const isLost = started !== undefined && state.halt !== undefined;
      const waiting = input?.approved === false ? 'rejected' : 'pending';
      return { call: call.id, tool: call.tool, args: started?.args ?? call.args, state: isLost ? 'unknown' : waiting };
    });
  return [...finished, ...open];
}
