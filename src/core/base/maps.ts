import { type Json, signature } from './json.js';

export const EMPTY_MAP: ReadonlyMap<string, never> = new Map<string, never>();

/** A call's entry in a map whose keys are signatures. Such a map is mostly empty, and then no signature is made. */
export function entryFor<Value>(
  map: ReadonlyMap<string, Value>,
  call: { tool: string; args: Json },
): Value | undefined {
  return map.size === 0 ? undefined : map.get(signature(call));
}

/** A copy of `map` with the entry set, or removed if `value` is undefined. */
export function withEntry<Value>(
  map: ReadonlyMap<string, Value>,
  key: string,
  value: Value | undefined,
): ReadonlyMap<string, Value> {
  const copy = new Map(map);
  if (value === undefined) copy.delete(key);
  else copy.set(key, value);
  return copy;
}
