import { isObject, type Json } from '../core/base/json.js';
import type { TraceCall, TraceResult } from '../core/contracts/guard.js';
import { hashText, join } from './hash.js';
import { type Scan, scan } from './scan.js';

export const MAX_DEPTH = 64;
/** How many distinct calls, or results, a guard remembers. */
const REMEMBERED = 512;
/** A result of up to this many words is a bare status or value. */
export const BARE_WORDS = 4;

/** Equal values give equal hashes, whatever the order of their keys. */
function hashJson(value: Json, depth = 0): number {
  if (typeof value === 'string') return hashText(value);
  if (typeof value !== 'object' || value === null) return hashText(String(value), 1);
  if (depth > MAX_DEPTH) return 0;
  if (Array.isArray(value)) return value.reduce<number>((hash, item) => join(hash, hashJson(item, depth + 1)), 2);
  let hash = 3;
  for (const key in value) hash = (hash + join(hashText(key), hashJson(value[key] as Json, depth + 1))) | 0;
  return hash;
}

// Every guard asks about the same call and result in turn, so the last answer is all that is worth keeping.
let lastCall: { tool: string; call: TraceCall; args: Json; essence: Json; key: number } | undefined;
let lastResult: { text: string; failed: boolean; digest: number; words: number } | undefined;

/** Equal for calls of the same tool with the same arguments, apart from remarks. */
export const callDigest = (call: TraceCall): number => readCall(call).key;

/** `essence` is the arguments without remarks. */
export function readCall(call: TraceCall): { essence: Json; key: number } {
  const { tool, args } = call;
  if (lastCall?.call !== call || lastCall.args !== args || lastCall.tool !== tool) {
    const essence = withoutRemarks(call);
    lastCall = { tool, call, args, essence, key: join(hashText(tool), hashJson(essence)) };
  }
  return lastCall;
}

export function scanResult({ text, ok }: TraceResult): Scan {
  const scanned = scan(text, ok === false);
  lastResult = { text, failed: ok === false, digest: scanned.digest, words: scanned.words };
  return scanned;
}

/** A result's length in words, and a digest that is equal for results that differ only in volatile values. */
export function digestResult(result: TraceResult): { digest: number; words: number } {
  return lastResult?.text === result.text && lastResult.failed === (result.ok === false)
    ? lastResult
    : scanResult(result);
}

/** A trace without steps is taken to have one call in each. */
export function hashStep(call: TraceCall): number {
  return call.step ?? call.index;
}

/** Whether a result that came at `since` is too old for this call. Without the times, it may be. */
export function isStale({ at, staleAfterMs, repeatable }: TraceCall, since: number | undefined): boolean {
  // The result of a repeatable call never stands for the next one.
  if (repeatable) return true;
  return staleAfterMs !== undefined && (at === undefined || since === undefined || at - since >= staleAfterMs);
}

/** Sets an entry as the newest, and keeps at least the newest `REMEMBERED`. */
export function remember<Value>(memory: Map<number, Value>, key: number, value: Value): void {
  memory.delete(key);
  if (memory.set(key, value).size <= REMEMBERED * 1.25) return;
  // Many go at once, since a Map steps over its deleted entries each time that it is asked for its oldest.
  for (const oldest of memory.keys()) if (memory.delete(oldest) && memory.size === REMEMBERED) return;
}

// Models often explain a call in one of its arguments, in other words each time. That does not make it another call.

/** These say why a call is made. */
const MOTIVE = /^(?:thoughts?|thinking|reason(?:ing)?|rationale|explanation|justification|purpose|why|理由|原因)$/i;
/** These can be the very content of a change, such as a comment on a ticket. Beside a command they only label it. */
const LABEL = /^(?:description|desc|comment|notes?|summary|title|label|intent|goal|说明|描述|备注)$/i;
const COMMAND = /^(?:command|cmd|script|sql|命令)$/i;

/** A call's arguments without those that only remark on it. */
function withoutRemarks({ args }: TraceCall): Json {
  if (!isObject(args)) return args;
  const keys = Object.keys(args);
  if (keys.length < 2 || !keys.some((key) => MOTIVE.test(key) || LABEL.test(key))) return args;
  const hasCommand = keys.some((key) => COMMAND.test(key));
  const isRemark = (key: string): boolean =>
    typeof args[key] === 'string' && (MOTIVE.test(key) || (hasCommand && LABEL.test(key)));
  const kept = keys.filter((key) => !isRemark(key));
  if (kept.length === 0 || kept.length === keys.length) return args;
  return Object.fromEntries(kept.map((key) => [key, args[key] as Json]));
}
