import { isControlTool } from '../contracts/control-names.js';
import { nextCall, type OpenCall } from '../log/calls.js';
import { effectOf, type State } from '../log/state.js';

const PARALLEL_READS = 10;

/** The calls to run now. That is the next call and, if it is a read, the reads that directly follow it. */
export function nextBatch(state: State): OpenCall[] {
  const first = nextCall(state);
  if (!first) return [];
  if (!mayShare(state, first)) return [first];
  const batch: OpenCall[] = [];
  for (const open of state.calls.open) {
    if (!mayShare(state, open) || batch.length >= (state.config.parallelReads ?? PARALLEL_READS)) break;
    // A call of the runtime's own tools, such as `recall`, does not end a batch. It is answered after the batch.
    if (!isControlTool(open.call.tool)) batch.push(open);
  }
  return batch;
}

function mayShare(state: State, { call, request, started }: OpenCall): boolean {
  return call.tool !== 'ask_user' && !request && !started && effectOf(state, call.tool) === 'read';
}
