import type { Json, JsonObject } from '../core/base/json.js';

/**
 * Reads `NAME=VALUE` as an edit of the arguments `shown`. Undefined if the text has another form.
 * The value is JSON where it can be, except that an argument which is text stays text, unless the value is `null`.
 */
export function readEdit(text: string, shown: JsonObject): JsonObject | undefined {
  const [, name, value] = /^([^=\s]+)\s*=\s*(.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) return undefined;
  try {
    const parsed = JSON.parse(value) as Json;
    const staysText = typeof shown[name] === 'string' && typeof parsed !== 'string' && parsed !== null;
    return { [name]: staysText ? value : parsed };
  } catch {
    return { [name]: value };
  }
}
