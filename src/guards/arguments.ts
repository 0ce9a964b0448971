import { isObject, type Json } from '../core/base/json.js';
import type { TraceCall } from '../core/contracts/guard.js';
import { MAX_DEPTH } from './digest.js';
import { hashText, join } from './hash.js';

const MAX_VALUES = 64;
const MAX_NAME_CHARS = 256;
const ID_KEY = /(?:^|_)(?:id|ID)$|[a-z]I[dD]$/;

export type Value = string | number;

/** The first strings and numbers in a call's arguments. */
export function listValues(args: Json, values: Value[] = [], depth = 0): Value[] {
  if (typeof args === 'string' || typeof args === 'number') values.push(args);
  else if (typeof args === 'object' && args !== null && depth < MAX_DEPTH) {
    for (const item of Array.isArray(args) ? args : Object.values(args)) {
      if (values.length >= MAX_VALUES) break;
      listValues(item, values, depth + 1);
    }
  }
  return values;
}

/** Search terms, as against an id or a path. */
export const isPhrase = (value: Value): boolean =>
  typeof value === 'string' && /\S \S|\p{sc=Han}{4}/u.test(value.slice(0, 80));

/** The values of the arguments that are named as ids. */
export function listIds({ args }: TraceCall): Value[] {
  const ids: Value[] = [];
  if (isObject(args)) for (const key in args) if (ID_KEY.test(key)) ids.push(...listValues(args[key] as Json));
  return ids;
}

/** Equal for calls that differ only in numbers other than ids, such as two ranges of one file. */
export function hashSubject(call: TraceCall, values: readonly Value[]): number | undefined {
  let hash: number | undefined;
  const add = (name: string): void => {
    hash = join(hash ?? hashText(call.tool), hashText(name.slice(0, MAX_NAME_CHARS)));
  };
  for (const value of values) if (typeof value === 'string') add(value);
  for (const id of listIds(call)) add(String(id));
  return hash;
}

/** A number that stands alone, not one in a name such as U17. */
const NUMBER = /\b\d+/g;

/** A call's numbers, also those inside its strings, and a hash of all the rest. */
export function hashShape(call: TraceCall, values: readonly Value[]): { shape: number; numbers: number[] } | undefined {
  let text = '';
  for (const value of values) {
    if (typeof value === 'string' && value.length > MAX_NAME_CHARS) return undefined;
    text += ` ${value}`;
  }
  const { offset, limit } = isObject(call.args) ? call.args : ({} as Record<string, Json>);
  const numbers =
    typeof offset === 'number' && typeof limit === 'number' ? [offset, offset + limit] : text.match(NUMBER);
  if (!numbers || numbers.length < 2) return undefined;
  let shape = hashText(text.replace(NUMBER, '0'), hashText(call.tool));
  for (const id of listIds(call)) shape = join(shape, hashText(String(id)));
  return { shape, numbers: numbers.map(Number) };
}

/** Whether two calls of one shape differ in just the two ends of a range, and the ranges overlap. */
export function overlap(first: readonly number[], second: readonly number[]): boolean {
  const [from, to, more] = first.flatMap((a, at) => (a === second[at] ? [] : [[a, second[at] as number]]));
  if (!from || !to || more) return false;
  // A number that moves by one counts pages or records.
  return Math.max(...from) - Math.min(...from) > 1 && Math.max(...from) < Math.min(...to);
}

/** One line of prose, as against a command or a file's content. */
const PROSE = /^[\p{L}\p{N} .,:;!?'’()，。：；！？、-]{1,200}$/u;

/**
 * For each argument that is prose, a hash of the call without it. Calls that share one differ only in that argument.
 * Another argument has to be a phrase too, since prose beside a mere id is the content of the call, as in a message.
 */
export function hashRewordings(call: TraceCall, values: readonly Value[]): number[] {
  if (values.filter(isPhrase).length < 2) return [];
  return values.flatMap((value, place) => {
    if (!isPhrase(value) || !PROSE.test(value as string)) return [];
    const others = values.map((other, at) => (at === place ? 0 : hashText(String(other))));
    return [others.reduce(join, hashText(call.tool))];
  });
}
