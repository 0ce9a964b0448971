import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { HaltwiseError, messageOf } from '../../core/base/errors.js';
import { type Json, type JsonObject, toJson } from '../../core/base/json.js';
import { oneLine } from '../../core/base/text.js';
import type { JsonSchema, Schema } from '../../core/contracts/tool.js';

export type Validation = { value: unknown } | { issues: string };

/** A schema as JSON Schema for the model, and as a validator for us. */
export interface ReadySchema {
  json: JsonObject;
  /** The validated value is a copy, so changing it does not change the input. */
  validate(value: Json): Validation | Promise<Validation>;
}

/** `described` stands in for a Standard Schema that cannot describe itself. `what` names the schema in errors. */
export async function prepareSchema(schema: Schema, what: string, described?: JsonSchema): Promise<ReadySchema> {
  try {
    const standard = schema['~standard'];
    const plain = isSdkSchema(schema) ? await schema.jsonSchema : schema;
    const { $schema: _dialect, ...json } = toJson(
      described ?? (standard ? await describe(schema as StandardSchemaV1, what) : plain),
    ) as JsonObject;
    await checkReferences(json);
    if (standard) return { json, validate: standardValidator(schema as StandardSchemaV1) };
    const validate = await jsonValidator(json);
    return { json, validate: isSdkSchema(schema) ? sdkValidator(schema, validate) : validate };
  } catch (error) {
    throw new HaltwiseError('CONFIG', `${what} is not a usable schema: ${oneLine(messageOf(error), 300)}`, {
      cause: error,
    });
  }
}

async function describe(schema: StandardSchemaV1, what: string): Promise<unknown> {
  const standard: Partial<StandardJSONSchemaV1.Props> = schema['~standard'];
  const libraryOptions = { unrepresentable: 'any' } as const;
  if (standard.jsonSchema) return standard.jsonSchema.input({ target: 'draft-07', libraryOptions });
  if ('_zod' in schema) {
    const { toJSONSchema, globalRegistry } = await import('zod/v4/core');
    // Before 4.1.13, each copy of Zod has its own registry of descriptions, which only `meta` reaches.
    const get = (part: { meta?(): unknown }): unknown => part.meta?.() ?? globalRegistry.get(part as never);
    return toJSONSchema(schema as never, {
      metadata: { get } as never,
      target: 'draft-07',
      io: 'input',
      ...libraryOptions,
    });
  }
  if (standard.vendor === 'zod') {
    return (await import('zod-to-json-schema')).zodToJsonSchema(schema as never, { $refStrategy: 'none' });
  }
  process.emitWarning(
    `${what} cannot describe itself as JSON Schema, so the model is not shown its fields. Use a schema that can, or give the tool a jsonSchema.`,
    'HaltwiseWarning',
  );
  return { type: 'object', properties: {}, additionalProperties: true };
}

interface ZodSchema {
  safeParseAsync(value: unknown): Promise<{ data?: unknown; error?: StandardSchemaV1.FailureResult }>;
}

/** Zod's Standard Schema `validate` starts again when it meets a promise, so it would run a refinement twice. */
function validatorIn(schema: StandardSchemaV1): StandardSchemaV1.Props['validate'] {
  const standard = schema['~standard'];
  if (standard.vendor !== 'zod' || !('safeParseAsync' in schema)) return (value) => standard.validate(value);
  return async (value) => {
    const { data, error } = await (schema as ZodSchema).safeParseAsync(value);
    return error ? { issues: error.issues } : { value: data };
  };
}

function standardValidator(schema: StandardSchemaV1): ReadySchema['validate'] {
  const validate = validatorIn(schema);
  const read = (result: StandardSchemaV1.Result<unknown>): Validation => {
    if (!result.issues) return { value: result.value };
    return listed(
      result.issues.map(({ path = [], message }) => [
        path.map((step) => String(typeof step === 'object' ? step.key : step)).join('.'),
        message,
      ]),
    );
  };
  return (value) => {
    const result = validate(toJson(value));
    if (!(result instanceof Promise)) return read(result);
    const validation = result.then(read);
    // After an abort nobody waits for it, and a rejection must not end the process.
    validation.catch(() => {});
    return validation;
  };
}

/** Errors with these keywords only say that a nested value failed. The next error gives the detail. */
const ENCLOSING = new Set(['properties', 'items', 'prefixItems', '$ref', 'allOf', 'false']);

async function jsonValidator(schema: JsonObject): Promise<ReadySchema['validate']> {
  const { Validator } = await import('@cfworker/json-schema');
  const validator = new Validator(toJson(schema) as JsonObject, '2019-09', false);
  return (value) => {
    const { valid, errors } = validator.validate(value);
    if (valid) return { value: toJson(value) };
    const causes = errors.filter(({ keyword }) => !ENCLOSING.has(keyword));
    return listed(
      (causes.length > 0 ? causes : errors).map(({ instanceLocation, error }) => [
        decodeURIComponent(instanceLocation.slice(2)).replaceAll('/', '.'),
        error.replace(/\.$/, ''),
      ]),
    );
  };
}

function listed(issues: [field: string, problem: string][]): Validation {
  return {
    issues: issues
      .slice(0, 6)
      .map(([field, problem]) => oneLine(field ? `${field}: ${problem}` : problem, 300))
      .join('; '),
  };
}

/** What the AI SDK's `jsonSchema()` and `zodSchema()` return. Read as plain JSON Schema, it would accept anything. */
interface SdkSchema {
  jsonSchema: unknown;
  validate?(value: unknown): SdkValidation | PromiseLike<SdkValidation>;
}
type SdkValidation = { success: true; value: unknown } | { success: false; error: unknown };

const SDK_SCHEMA = Symbol.for('vercel.ai.schema');

function isSdkSchema(schema: object): schema is SdkSchema {
  return SDK_SCHEMA in schema;
}

/** A value must fit the JSON Schema first, and then pass the schema's own `validate`, if it has one. */
function sdkValidator(schema: SdkSchema, fitsJson: ReadySchema['validate']): ReadySchema['validate'] {
  if (!schema.validate) return fitsJson;
  return async (value) => {
    const fitted = await fitsJson(value);
    if ('issues' in fitted) return fitted;
    try {
      const own = (await schema.validate?.(fitted.value)) as SdkValidation;
      return own.success ? { value: own.value } : { issues: oneLine(messageOf(own.error), 1000) };
    } catch (error) {
      return { issues: oneLine(messageOf(error), 1000) };
    }
  };
}

/** Throws if a `$ref` points at nothing, which would otherwise fail every request or every call. */
async function checkReferences(schema: JsonObject): Promise<void> {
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
