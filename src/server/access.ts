// What a caller may see.

import { createHash } from 'node:crypto';
import { localeOf } from '../core/base/locale.js';
import type { RunEvent } from '../core/contracts/events.js';
import type { Doubt, Outcome } from '../core/contracts/outcome.js';
import type { RunSummary, Store } from '../core/contracts/store.js';
import { withoutBytes } from '../core/log/files.js';
import { OWNER_MARK } from '../core/search/ids.js';
import { DOUBTS } from '../core/wording/doubts.js';
import type { Caller } from './auth.js';

/** Each owner has ids of their own, so choosing one can neither reveal nor block another owner's run. */
export function scopedId({ owner }: Caller<unknown>, id: string): string {
  if (owner === undefined || id.includes(OWNER_MARK)) return id;
  return `${id}${OWNER_MARK}${createHash('sha256').update(JSON.stringify(owner)).digest('hex').slice(0, 16)}`;
}

/** The option that confines a request to this caller's runs. It is empty for an operator. */
export function confinedTo({ owner, operator }: Caller<unknown>): { owner?: string } {
  return operator ? {} : { owner };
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
 * tool definitions, idempotency keys (which may be made from the context) and the provider's own data. Nor do they
 * get the account.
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
    case 'answer_read':
      return { ...event, reading: event.reading && { ...event.reading, about: undefined }, problem: undefined };
    case 'doubted':
      return { ...event, doubts: event.doubts.map(withoutQuote) };
    case 'halted': {
      // In formats 1 and 2 the answer holds the account too.
      const answer = event.account === undefined ? event.text : event.answer;
      return { ...event, answer, account: '', text: unlessWithheld(event.text, answer) };
    }
    default:
      return event;
  }
}

/** An owner gets the answer, and not what is for the developer. */
export function visibleOutcome<Shown extends Outcome>(caller: Caller<unknown>, outcome: Shown): Shown {
  if (caller.operator) return outcome;
  const { text, answer, reading, doubts } = outcome;
  return {
    ...outcome,
    account: '',
    ...('sections' in outcome && { sections: [] }),
    text: unlessWithheld(text, answer),
    reading: reading && { ...reading, about: undefined },
    doubts: doubts.map(withoutQuote),
  };
}

/** What a chat route sends, as JSON. Each protocol has its own place for the doubts about an answer. */
export function visibleChat(caller: Caller<unknown>, value: object): string {
  return JSON.stringify(value, (name, item: unknown) =>
    !caller.operator && name === 'doubts' && Array.isArray(item) ? item.map((one) => one && withoutQuote(one)) : item,
  );
}

function unlessWithheld(text: string, answer: string): string {
  return answer.includes(text) ? text : '';
}

/** These two doubts quote a withheld claim and a reader's problem. A message begins in the run's language. */
function withoutQuote(doubt: Doubt): Doubt {
  const code = (['claims_action', 'unread'] as const).find((one) => one === doubt.code);
  return code ? { ...doubt, message: DOUBTS[code][localeOf(String(doubt.message).slice(0, 4), 'en')]('') } : doubt;
}
