// An approver's edit names only what changes. Objects are merged field by field, and any other value is replaced whole.

import { canonical, isObject, type Json, type JsonObject } from '../../core/base/json.js';

/** The part of `given` that differs from what was shown. Undefined if nothing does, as in a reply that spreads its request. */
export function diffArguments(shown: JsonObject, given: JsonObject): JsonObject | undefined {
  const fields = Object.entries(given).flatMap(([name, value]): [string, Json][] => {
    const before = readField(shown, name);
    if (isJsonObject(before) && isJsonObject(value)) {
      const inner = diffArguments(before, value);
      return inner ? [[name, inner]] : [];
    }
    return canonical(before ?? null) === canonical(value) ? [] : [[name, value]];
  });
  return fields.length > 0 ? Object.fromEntries(fields) : undefined;
}

/** The arguments with an edit laid over them. `nulls` says whether a `null` in it is a value or removes its field. */
export function edited(args: JsonObject, edit: JsonObject, nulls: 'keep' | 'remove'): JsonObject {
  const fields = new Map(Object.entries(args));
  for (const [name, value] of Object.entries(edit)) {
    const before = fields.get(name);
    if (value === null && nulls === 'remove') fields.delete(name);
    else fields.set(name, isJsonObject(before) && isJsonObject(value) ? edited(before, value, nulls) : value);
  }
  return Object.fromEntries(fields);
}

/** The edit's fields that the tool does not have. Many schemas would pass over a mistyped name in silence. */
export function strayFields(edit: JsonObject, shown: Json | undefined, schema: Json | undefined): string[] {
  if (!isJsonObject(schema) || !isJsonObject(schema.properties)) return [];
  const { properties, additionalProperties } = schema;
  const takesAny = Boolean(additionalProperties) || Object.keys(properties).length === 0;
  return Object.entries(edit).flatMap(([name, value]) => {
    const before = isJsonObject(shown) ? readField(shown, name) : undefined;
    const field = readField(properties, name);
    if (field === undefined) return takesAny || before !== undefined ? [] : [name];
    return isJsonObject(value) ? strayFields(value, before, field).map((inner) => `${name}.${inner}`) : [];
  });
}

function readField(object: JsonObject, name: string): Json | undefined {
  return Object.hasOwn(object, name) ? object[name] : undefined;
}

function isJsonObject(value: Json | undefined): value is JsonObject {
  return isObject(value);
}
