import type { MetadataExtractor } from '@ai-sdk/openai-compatible';
import { isObject, type JsonObject } from '../../core/base/json.js';
import { EXTRA } from '../sdk/reply.js';

/** Servers differ in the field that carries reasoning, and each takes back only its own. */
const FIELDS = ['reasoning_content', 'reasoning'];
/** The fields of OpenRouter's `reasoning_details` that arrive in fragments and repeat the reasoning's words. */
const WORDS = ['text', 'summary'];

/** Notes how a reply's reasoning arrived. Words that the reasoning holds already are kept as a range in it. */
export const reasoningExtractor: MetadataExtractor = {
  extractMetadata: async () => undefined,
  createStreamExtractor() {
    let field: string | undefined;
    let reasoning = '';
    const details: JsonObject[] = [];
    return {
      processChunk(chunk) {
        const delta: unknown = isObject(chunk) && Array.isArray(chunk.choices) && chunk.choices[0]?.delta;
        if (!isObject(delta)) return;
        field ??= FIELDS.find((name) => delta[name]);
        if (field && typeof delta[field] === 'string') reasoning += delta[field];
        if (!Array.isArray(delta.reasoning_details)) return;
        for (const detail of delta.reasoning_details) if (isObject(detail)) addDetail(details, detail as JsonObject);
      },
      buildMetadata() {
        for (const detail of details) {
          for (const key of WORDS) {
            const words = detail[key];
            const start = typeof words === 'string' && words ? reasoning.indexOf(words) : -1;
            if (start >= 0) detail[key] = [start, start + (words as string).length];
          }
        }
        return details.length > 0 ? { [EXTRA]: { details } } : field ? { [EXTRA]: { field } } : undefined;
      },
    };
  },
};

function addDetail(details: JsonObject[], fragment: JsonObject): void {
  const last = details.at(-1);
  if (!last || last.type !== fragment.type || last.index !== fragment.index || last.signature || 'data' in fragment) {
    details.push({ ...fragment });
    return;
  }
  for (const [key, value] of Object.entries(fragment)) {
    if (value) last[key] = WORDS.includes(key) ? `${last[key] ?? ''}${value}` : value;
  }
}

/**
 * The fields that give an assistant message its reasoning back. DeepSeek and Kimi, when thinking, refuse a message
 * without any, even one that another model wrote; a space satisfies both.
 */
export function reasoningFields(
  extra: unknown,
  reasoning: string,
  demanded: boolean,
): Record<string, JsonObject[string] | undefined> {
  const { field, details } = (extra ?? {}) as { field?: string; details?: JsonObject[] };
  const restore = (detail: JsonObject): JsonObject => {
    const whole = { ...detail };
    for (const key of WORDS) {
      const range = detail[key];
      if (Array.isArray(range)) whole[key] = reasoning.slice(...(range as number[]));
    }
    return whole;
  };
  return {
    reasoning_content: demanded ? ' ' : undefined,
    ...(field && reasoning && { [field]: reasoning }),
    ...(details && { reasoning_details: details.map(restore) }),
  };
}
