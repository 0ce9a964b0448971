import type { MetadataExtractor } from '@ai-sdk/openai-compatible';
import type { LanguageModelV4StreamPart } from '@ai-sdk/provider';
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

const OPEN = '<think>';
const CLOSE = '</think>';

/** A server without a reasoning parser leaves `<think>…</think>` at the start of the text. It is not the answer. */
export async function* splitThinkTags(
  parts: AsyncIterable<LanguageModelV4StreamPart>,
): AsyncGenerator<LanguageModelV4StreamPart> {
  let phase: 'start' | 'thinking' | 'gap' | 'answer' = 'start';
  let held = '';
  let id = '';
  for await (const part of parts) {
    if (phase === 'answer' || part.type !== 'text-delta') {
      if (part.type === 'text-end' && held) {
        yield { type: phase === 'thinking' ? 'reasoning-delta' : 'text-delta', id, delta: held };
        held = '';
      }
      yield part;
      continue;
    }
    id = part.id;
    held += part.delta;
    if (phase === 'start') {
      const start = held.trimStart();
      if (start.startsWith(OPEN)) [phase, held] = ['thinking', start.slice(OPEN.length)];
      else if (!OPEN.startsWith(start)) phase = 'answer';
    }
    if (phase === 'thinking') {
      const close = held.indexOf(CLOSE);
      // The closing tag may be split across deltas.
      const end = close < 0 ? Math.max(0, held.length - CLOSE.length) : close;
      yield { type: 'reasoning-delta', id, delta: held.slice(0, end) };
      [phase, held] = close < 0 ? ['thinking', held.slice(end)] : ['gap', held.slice(end + CLOSE.length)];
    }
    if (phase === 'gap') {
      held = held.trimStart();
      if (held) phase = 'answer';
    }
    if (phase === 'answer') {
      yield { ...part, delta: held };
      held = '';
    }
  }
}
