import type { RunEvent } from '../core/contracts/events.js';
import type { Store } from '../core/contracts/store.js';
import { NO_ROOM } from '../features/endings/effects.js';

/** Failures of a reply that the model or the prompt is to blame for. All others are the provider's. */
const MODEL_FAULTS = ['empty', 'calls_lost', 'repetition', 'overflow', 'interrupted'];

/**
 * Why a turn says nothing about the agent, if that is so: it ended while the provider, the reader, the verifier or the
 * store was failing. A failure that a later reply made up for is no outage.
 */
export async function outageIn(events: readonly RunEvent[], store: Store): Promise<string | undefined> {
  // A parent goes on after its sub-agent has failed, so the cause is only in the sub-agent's log.
  const children = new Set(events.flatMap((event) => (event.type === 'child_reported' ? event.child.runId : [])));
  for (const runId of children) {
    const outage = await outageIn(await store.read(runId), store);
    if (outage) return outage;
  }
  const end = events.findLast((event) => event.type === 'halted');
  if (end?.reason.code === 'store_error') return end.reason.message;
  const last = events.findLast(({ type }) => ['model_replied', 'model_failed', 'verifier_replied'].includes(type));
  if (last?.type === 'model_failed' && !MODEL_FAULTS.includes(last.kind)) return `${last.model}: ${last.message}`;
  if (last?.type === 'verifier_replied' && last.accepted === undefined && !last.usage && last.reason !== NO_ROOM) {
    return `The verifier ${last.model} gave no reply: ${last.reason}`;
  }
  const read = events.findLast(({ type }) => type === 'model_replied' || type === 'answer_read');
  if (read?.type === 'answer_read' && !read.reading && !read.usage && read.problem !== NO_ROOM) {
    return `The reader ${read.model} gave no reply: ${read.problem}`;
  }
  return last === undefined && end?.reason.code === 'time' ? 'The model gave no reply in time.' : undefined;
}
