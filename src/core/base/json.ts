export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Whether objects and lists are nested more than `levels` deep. True for a value that holds itself, too. */
export function isDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levels === 0) return true;
  if (Array.isArray(value)) return value.some((item) => isDeeperThan(item, levels - 1));
  for (const key in value) {
    if (Object.hasOwn(value, key) && isDeeperThan(value[key as keyof typeof value], levels - 1)) return true;
  }
  return false;
}

/** JSON text of any value; big integers become strings. Throws on a cycle. */
export function stringify(value: unknown): string {
  try {
    return JSON.stringify(value) ?? 'null';
  } catch {
    return JSON.stringify(value, (_key, item: unknown) => (typeof item === 'bigint' ? String(item) : item));
  }
}

/** A deep copy holding only what a store would keep. */
export function toJson(value: unknown): Json {
  return JSON.parse(stringify(value)) as Json;
}

/** An object or a list is read as JSON. Any other text stays as it is, so that a long number keeps its digits. */
export function jsonOrText(text: string): Json {
  try {
    // A parse that fails is slow, and much text only begins with a bracket.
    return /^[[{]/.test(text) && /[\]}]/.test(text.trimEnd().slice(-1)) ? (JSON.parse(text) as Json) : text;
  } catch {
    return text;
  }
}

/** JSON text with sorted keys: equal values give equal text. */
export function canonical(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(',')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const fields = Object.keys(value)
    .sort()
    .map((key) => `${JSON.stringify(key)}:${canonical(value[key] as Json)}`);
  return `{${fields.join(',')}}`;
}

/** Whether a value is the same as some JSON, whatever the order of the keys. */
export function isSameJson(json: Json | undefined, other: unknown): boolean {
  if (json === other) return true;
  if (typeof json !== 'object' || typeof other !== 'object' || json === null || other === null) return false;
  const keys = Object.keys(json);
  if (Array.isArray(json) !== Array.isArray(other) || keys.length !== Object.keys(other).length) return false;
  return keys.every(
    (key) => Object.hasOwn(other, key) && isSameJson((json as JsonObject)[key], (other as JsonObject)[key]),
  );
}

/** A call's arguments as they run: its `real` ones, if `redact` hid part of `args`. */
export function realArgs<Args extends Json>(call: { args: Args; real?: Args }): Args {
  return call.real ?? call.args;
}

/** Equal for two calls of one tool with the same arguments. */
export function signature(call: { tool: string; args: Json; real?: Json }): string {
  return `${call.tool} ${canonical(realArgs(call))}`;
}
