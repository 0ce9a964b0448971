export const EMPTY_MAP: ReadonlyMap<string, never> = new Map<string, never>();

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
