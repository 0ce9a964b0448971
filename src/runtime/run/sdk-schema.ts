import { messageOf } from '../../core/base/errors.js';
import { oneLine } from '../../core/base/text.js';
import type { ReadySchema } from './schema.js';

/** What the AI SDK's `jsonSchema()` and `zodSchema()` return. Read as plain JSON Schema, it would accept anything. */
interface SdkSchema {
  jsonSchema: unknown;
  validate?(value: unknown): SdkValidation | PromiseLike<SdkValidation>;
}
type SdkValidation = { success: true; value: unknown } | { success: false; error: unknown };

const SDK_SCHEMA = Symbol.for('vercel.ai.schema');

export function isSdkSchema(schema: object): schema is SdkSchema {
  return SDK_SCHEMA in schema;
}

/** A value must fit the JSON Schema first, and then pass the schema's own `validate`, if it has one. */
export function sdkValidator(schema: SdkSchema, fitsJson: ReadySchema['validate']): ReadySchema['validate'] {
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
