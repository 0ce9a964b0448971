// What a caller may see.

import { createHash } from 'node:crypto';
import type { RunEvent } from '../core/contracts/events.js';
import type { RunSummary, Store } from '../core/contracts/store.js';
import { withoutBytes } from '../core/log/files.js';
import { OWNER_MARK } from '../core/search/ids.js';
import type { Caller } from './auth.js';

/** Each owner has ids of their own, so choosing one can neither reveal nor block another owner's run. */
export function scopedId({ owner }: Caller<unknown>, id: string): string {
  if (owner === undefined || id.includes(OWNER_MARK)) return id;
  return `${id}${OWNER_MARK}${createHash('sha256').update(JSON.stringify(owner)).digest('hex').slice(0, 16)}`;
}

/** The owner whose runs are the only ones that this caller may act on. An operator has none. */
export function confinedTo({ owner, operator }: Caller<unknown>): string | undefined {
  return operator ? undefined : owner;
}

/** By its `runId`, or by the `id` that this caller started it with. Another owner's run is not found. */
export async function findRun(store: Store, caller: Caller<unknown>, id: string): Promise<RunSummary | undefined> {
  for (const runId of new Set([scopedId(caller, id), id])) {
    const run = await store.summary(runId);
    if (run && (caller.operator || run.owner === caller.owner)) return run;
  }
  return undefined;
}

/**
 * An owner sees what happened in their run, but not what the developer put behind it: the context, instructions and
 * tool definitions, idempotency keys (which may be made from the context) and the provider's own data.
 */
export function visibleEvent(caller: Caller<unknown>, event: RunEvent): RunEvent {
  // A file's bytes have a route of their own.
  if (caller.operator || event.type === 'file_stored') return withoutBytes(event);
  switch (event.type) {
    case 'run_started':
      return { ...event, context: undefined };
    case 'configured': {
      const tools = event.config.tools?.map(({ name, effect }) => ({ name, effect, description: '', schema: {} }));
      return { ...event, config: { ...event.config, instructions: undefined, tools } };
    }
    case 'model_replied':
      return { ...event, providerData: undefined };
    case 'input_received':
      // A job's result has not passed `afterCall` yet. The owner gets it with the call's result.
      return event.answer === undefined ? { ...event, result: undefined, error: undefined, content: undefined } : event;
    case 'call_started':
      return { ...event, key: '' };
    case 'call_finished':
      return { ...event, key: undefined };
    default:
      return event;
  }
}
