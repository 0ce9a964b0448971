import type { Json } from './json.js';

/**
 * JSON text of a value from the caller's code. Where `JSON.stringify` would lose something in silence, such as a
 * `Map`, a `Set` or an `Error`, this writes it out or names it. Throws on a cycle.
 *
 * Bytes are written as text if they are UTF-8. Other bytes are written as numbers or, with `hideBinary`, only counted.
 */
export function plainText(value: unknown, hideBinary = false): string {
  // The same object must give the same copy each time, or a cycle through it would not be noticed.
  const copies = new Map<object, unknown>();
  function replace(this: Record<string, unknown>, name: string, item: unknown): unknown {
    if (typeof item === 'bigint' || (typeof item === 'number' && !Number.isFinite(item))) return String(item);
    if (typeof item !== 'object' || item === null) return item;
    // `item` has been through `toJSON`, which turns a Buffer into numbers.
    const original = this[name];
    if (original instanceof Uint8Array || original instanceof ArrayBuffer) return bytes(original, hideBinary);
    if (Array.isArray(item) || Object.getPrototypeOf(item) === Object.prototype) return item;
    if (!copies.has(item)) copies.set(item, plainCopy(item));
    return copies.get(item);
  }
  return JSON.stringify(value, replace) ?? 'null';
}

export function plainJson(value: unknown, hideBinary = false): Json {
  return JSON.parse(plainText(value, hideBinary)) as Json;
}

function plainCopy(item: object): unknown {
  const kind = Object.prototype.toString.call(item).slice('[object '.length, -1);
  if (item instanceof Error || kind === 'Error') {
    const { name, message, cause, errors } = item as AggregateError;
    return { ...item, name, message, cause, errors };
  }
  if (['Map', 'Headers', 'URLSearchParams', 'FormData'].includes(kind)) {
    const entries = [...(item as Iterable<[unknown, unknown]>)];
    const fields = entries.every(([key]) => typeof key === 'string') ? Object.fromEntries(entries) : {};
    return Object.keys(fields).length === entries.length ? fields : entries;
  }
  if (kind === 'Set' || /^(Map|Set|Array) Iterator$/.test(kind)) return [...(item as Iterable<unknown>)];
  if (kind === 'RegExp') return String(item);
  const isOpaque = !['Object', 'String', 'Number', 'Boolean'].includes(kind) && Object.keys(item).length === 0;
  return isOpaque ? `[${kind}, which cannot be shown as JSON]` : item;
}

function bytes(source: Uint8Array | ArrayBuffer, hideBinary: boolean): unknown {
  const data = source instanceof ArrayBuffer ? new Uint8Array(source) : source;
  const text = new TextDecoder().decode(data);
  // UTF-16 and most binary formats hold NULs or bytes that UTF-8 does not allow.
  if (!/[^\P{Cc}\s]|\uFFFD/u.test(text)) return text;
  return hideBinary ? `[${data.length} bytes that are not text]` : { type: 'Buffer', data: Array.from(data) };
}
