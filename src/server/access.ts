// What a caller may see and ask for.

import { createHash } from 'node:crypto';
import type { RunEvent } from '../core/contracts/events.js';
import { type Budget, type LimitOptions, type Limits, resolveLimits } from '../core/contracts/limits.js';
import type { RunSummary, Store } from '../core/contracts/store.js';
import { withoutBytes } from '../core/log/files.js';
import type { Caller } from './auth.js';
import { Refusal } from './errors.js';

/** Each owner has ids of their own, so choosing one can neither reveal nor block another owner's run. */
export function scopedId({ owner }: Caller<unknown>, id: string): string {
  if (owner === undefined || id.includes('~')) return id;
  return `${id}~${createHash('sha256').update(JSON.stringify(owner)).digest('hex').slice(0, 16)}`;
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

/** The changes to a run's limits that a request comes to. None ends above the agent's, except a total that the run already has. */
export function limitsWithin(agent: Limits, run: Limits, asked: LimitOptions = {}, isOperator = false): LimitOptions {
  const wanted = resolveLimits(run, asked);
  const changes: Partial<Limits> = {};
  for (const name of Object.keys({ ...agent, ...wanted }) as (keyof Limits)[]) {
    if (name === 'total') continue;
    const most = agent[name] ?? Infinity;
    const value = asked[name] === undefined ? Math.min(most, run[name] ?? Infinity) : (wanted[name] as number);
    if (value > most) {
      const unit = name === 'time' ? ' ms' : '';
      throw new Refusal('BAD_REQUEST', `limits.${name} cannot be above the agent's, which is ${most}${unit}.`);
    }
    if (value !== run[name]) changes[name] = value;
  }
  const total = totalWithin(agent.total ?? {}, run.total ?? {}, asked.total ?? {}, isOperator);
  return Object.keys(total).length > 0 ? { ...changes, total } : changes;
}

/** A run keeps a total that the program has raised. Only an operator may ask for more than the run has. */
function totalWithin(agent: Budget, run: Budget, asked: Budget, isOperator: boolean): Budget {
  const changes: Budget = {};
  for (const name of ['tokens', 'costUsd'] as const) {
    const has = run[name] ?? agent[name];
    const value = asked[name] ?? has;
    if (value === undefined || value === run[name]) continue;
    const most = Math.max(has ?? Infinity, isOperator ? (agent[name] ?? Infinity) : 0);
    if (value > most) throw new Refusal('BAD_REQUEST', `limits.total.${name} cannot be raised above ${most}.`);
    changes[name] = value;
  }
  return changes;
}
