import { finished, type Result } from '../../core/calls/results.js';
import { isControlTool } from '../../core/contracts/control-names.js';
import type { EventBody } from '../../core/contracts/events.js';
import type { Finding } from '../../core/contracts/guard.js';
import type { OpenCall } from '../../core/log/calls.js';
import { nextCall } from '../../core/log/calls.js';
import { traceCall, traceResult } from '../../core/log/trace.js';
import type { Run } from '../run/run.js';
import { type Admitted, admit } from './admit.js';
import { approvalRequests } from './approval.js';
import { runControlCall } from './control.js';
import { execute } from './execute.js';

/** Deals with the next open call. If that is a read, the reads that follow it run beside it. */
export function runCalls(run: Run): Promise<void> {
  const first = nextCall(run.state) as OpenCall;
  if (isControlTool(first.call.tool)) return runControlCall(run, first);
  const batch = batchFrom(run, first);
  return batch.length > 1 ? runTogether(run, batch) : runAlone(run, first);
}

async function runAlone(run: Run, open: OpenCall): Promise<void> {
  const admitted = await admit(run, open, 0);
  if (run.clock.aborted) return;
  if ('ask' in admitted) return await run.commit(await approvalRequests(run, open, admitted.ask));
  if ('result' in admitted) return await record(run, open, admitted.result, admitted.finding);
  const { tool, key } = admitted.ready;
  if (key !== undefined && !open.started) {
    await run.commit([{ type: 'call_started', call: open.call.id, effect: tool.definition.effect, key }]);
  }
  await record(run, open, await execute(run, open, admitted.ready));
}

/** Results are recorded in the calls' order, whichever ends first, so that the same run always gives the same prompt. */
async function runTogether(run: Run, reads: readonly OpenCall[]): Promise<void> {
  const batch: { open: OpenCall; admitted: Exclude<Admitted, { ask: unknown }> }[] = [];
  let running = 0;
  for (const open of reads) {
    const admitted = await admit(run, open, running);
    if ('ask' in admitted && batch.length === 0) return await runAlone(run, open);
    if ('ask' in admitted) break;
    batch.push({ open, admitted });
    if ('ready' in admitted) running += 1;
    else if (admitted.finding?.level === 'stop') break;
  }
  if (run.clock.aborted) return;

  const results = batch.map(async ({ open, admitted }) =>
    'ready' in admitted ? { open, result: await execute(run, open, admitted.ready) } : { open, ...admitted },
  );
  // One that rejects is heard when its turn comes.
  for (const result of results) result.catch(() => {});
  for (const next of results) {
    const { open, result, finding } = await next;
    await record(run, open, result, finding);
  }
}

function batchFrom({ state, setup }: Run, first: OpenCall): OpenCall[] {
  if (state.calls.open.length === 1) return [first];
  const isPlainRead = ({ call, request, started }: OpenCall): boolean => {
    const definition = setup.tools.get(call.tool)?.definition;
    return (
      call.tool !== 'ask_user' &&
      !request &&
      !started &&
      (!definition || (definition.effect === 'read' && !definition.key))
    );
  };
  if (!isPlainRead(first)) return [first];
  const end = state.calls.open.findIndex((open) => !isPlainRead(open));
  return state.calls.open.slice(0, end < 0 ? undefined : end).filter(({ call }) => !isControlTool(call.tool));
}

/** Shows a result to the guards, and commits it with its gain and whatever they found. */
function record(run: Run, open: OpenCall, result: Result, refusal?: Finding): Promise<void> {
  const at = run.clock.now();
  const event = finished(run.state, open, result);
  const call = traceCall(run.state, open);
  const seen = call && run.watch.after(call, traceResult(event, at));
  event.gain = seen?.gain;
  const events: EventBody[] = [event];
  if (refusal) events.unshift({ type: 'finding', ...refusal });
  if (seen?.finding) events.push({ type: 'finding', ...seen.finding });
  return run.commit(events, at);
}
