import { isControlTool } from '../contracts/control-names.js';
import { budgetLeft } from '../log/budget.js';
import type { OpenCall } from '../log/calls.js';
import { effectOf, type State } from '../log/state.js';
import { nextCall } from '../log/waiting.js';
import { isSubAgent } from './delegation.js';

const PARALLEL_READS = 10;

/** The calls to run now. That is the next call and, if it is a read, the reads that directly follow it. */
export function nextBatch(state: State, now = state.at): OpenCall[] {
  const first = nextCall(state, now);
  if (!first) return [];
  if (!mayShare(state, first)) return [first];
  const batch: OpenCall[] = [];
  for (const open of state.calls.open) {
    if (open.parked?.requests.length && open.effect === 'read') continue;
    if (!mayShare(state, open) || batch.length >= (state.config.parallelReads ?? PARALLEL_READS)) break;
    // A call of the runtime's own tools, such as `recall`, does not end a batch. It is answered after the batch.
    if (!isControlTool(open.call.tool)) batch.push(open);
  }
  return batch.length > 0 ? batch : [first];
}

function mayShare(state: State, { call, request, started, parked }: OpenCall): boolean {
  if (call.tool === 'ask_user' || request || started || parked || effectOf(state, call) !== 'read') return false;
  if (!isSubAgent(state, call.tool)) return true;
  // Under a limit on tokens or cost, sub-agents take turns, and each gets what the one before has left.
  const { tokens, costUsd } = budgetLeft(state);
  return tokens === undefined && costUsd === undefined;
}
