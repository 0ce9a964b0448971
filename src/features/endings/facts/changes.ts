import type { Change, ChangeState } from '../../../core/contracts/outcome.js';
import type { Observation, OpenCall } from '../../../core/log/state.js';
import { type State, turnObservations } from '../../../core/log/state.js';
import { childObservations, storedState } from '../../../core/log/tries.js';

export function isChange({ effect }: Observation): boolean {
  return effect !== 'read';
}

/** What became of a call. A read that succeeded is `made` too. */
export function stateOf({ effect, result, inChild }: Observation): ChangeState {
  return inChild?.state ?? storedState(effect, result);
}

/**
 * The turn's calls that are not reads and have a result, after those that the turn's message cut short. Last come the
 * changes of the sub-agents that have not ended, as they were last reported.
 */
export function finishedChanges(state: State): Observation[] {
  return [
    ...state.turn.cutShort,
    ...turnObservations(state),
    ...state.calls.open.flatMap(({ call, child }) => childObservations(child, call.id, state.replies)),
  ].filter(isChange);
}

/** A sub-agent's call stands for its changes only while they are not known: before its report, or after a failure. */
export function isOpenChange({ status }: State, { effect, started, parked }: OpenCall): boolean {
  return effect !== 'read' && (started?.child === undefined || !parked || status === 'failed');
}

/** It was started, and is not a job that is known to wait. So it has no known outcome once its run has halted. */
export function isUnaccounted({ started, parked }: OpenCall): boolean {
  return started !== undefined && (!parked || started.child !== undefined);
}

export function listChanges(state: State): Change[] {
  const finished = finishedChanges(state).map(
    (seen): Change => ({
      call: seen.result.call,
      tool: seen.result.tool,
      args: seen.ran ?? seen.args,
      state: stateOf(seen),
      ...(seen.result.changed && { files: seen.result.changed }),
    }),
  );
  const open = state.calls.open
    .filter((open) => isOpenChange(state, open))
    .map((open): Change => {
      const { call, started, input } = open;
      const isLost = state.halt !== undefined && isUnaccounted(open);
      const waiting = input?.approved === false ? 'rejected' : 'pending';
      return { call: call.id, tool: call.tool, args: started?.args ?? call.args, state: isLost ? 'unknown' : waiting };
    });
  return [...finished, ...open];
}
