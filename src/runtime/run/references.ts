import { type JsonObject, toJson } from '../../core/base/json.js';

/** Throws if a `$ref` points at nothing, which would otherwise fail every request or every call. */
export async function checkReferences(schema: JsonObject): Promise<void> {
  if (!JSON.stringify(schema).includes('"$ref"')) return;
  const { dereference } = await import('@cfworker/json-schema');
  const parts = dereference(toJson(schema) as JsonObject);
  for (const part of Object.values(parts)) {
    if (typeof part !== 'object' || typeof part.$ref !== 'string') continue;
    if (parts[part.__absolute_ref__ ?? part.$ref] === undefined) {
      throw new Error(
        `$ref "${part.$ref}" points at nothing inside it. Add that definition, or correct the reference.`,
      );
    }
  }
}
