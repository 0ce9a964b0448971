import type { StandardSchemaV1 } from '@standard-schema/spec';
import { isObject } from '../../core/base/json.js';

// Zod drops two kinds of promise, and Node ends the process if a dropped promise rejects:
// - Its Standard Schema `validate` starts synchronously, and starts again when it meets a promise.
// - Zod 4 starts all the refinements of a value at once, and stops waiting for the others when one rejects.

interface ZodSchema {
  safeParseAsync(value: unknown): Promise<{ data?: unknown; error?: StandardSchemaV1.FailureResult }>;
}

interface ZodInternals {
  def?: object;
  check?: (payload: unknown) => unknown;
}

const visited = new WeakSet<object>();

/** A `validate` for a Zod schema that runs each refinement once and drops no promise. Undefined for other schemas. */
export function zodValidate(schema: StandardSchemaV1): StandardSchemaV1.Props['validate'] | undefined {
  if (schema['~standard'].vendor !== 'zod' || !('safeParseAsync' in schema)) return undefined;
  handleRejections(schema);
  return async (value) => {
    const { data, error } = await (schema as ZodSchema).safeParseAsync(value);
    return error ? { issues: error.issues } : { value: data };
  };
}

/** Marks the promise of every refinement in a Zod 4 schema as handled. Zod still gets the same promise. */
function handleRejections(node: unknown): void {
  if (typeof node !== 'object' || node === null || visited.has(node)) return;
  visited.add(node);
  const internals = (node as { _zod?: ZodInternals })._zod;
  const check = internals?.check;
  if (internals && check && isObject(internals.def) && internals.def.check === 'custom') {
    internals.check = (payload) => {
      const result = check(payload);
      if (result instanceof Promise) result.catch(() => {});
      return result;
    };
  }
  for (const [name, child] of Object.entries(Object.getOwnPropertyDescriptors(internals?.def ?? node))) {
    // Other getters are left alone: the one for a default value runs the caller's code.
    handleRejections(name === 'shape' && child.get ? Reflect.get(internals?.def ?? node, name) : child.value);
  }
}
