import { createHash } from 'node:crypto';
import { isObject, type Json } from '../../core/base/json.js';
import { isTooDeep, parseJson } from '../input/json.js';
import type { Entry, Fields, RecordedCall, Reply } from '../types.js';

// Traces are not trusted to follow their schemas: whatever a field holds, these give something usable.

export const fieldsOf = (value: unknown): Fields => (isObject(value) ? value : {});
export const listOf = (value: unknown): Fields[] => (Array.isArray(value) ? value.filter(isObject) : []);

export function readName(value: unknown): string | undefined {
  return (typeof value === 'string' && value !== '') || typeof value === 'number' ? String(value) : undefined;
}

/** The value that a JSON text holds; anything else, and JSON past the nesting limit, as it is. */
export function unpack(value: unknown): unknown {
  if (typeof value !== 'string' || !/^\s*[{[]/.test(value)) return value;
  const parsed = parseJson(value);
  return parsed === undefined || isTooDeep(parsed) ? value : parsed;
}

export function readCall(id: unknown, tool: unknown, args: unknown): RecordedCall {
  return {
    id: readName(id),
    tool: readName(tool) ?? '(unnamed)',
    args: (args === '' ? {} : (unpack(args) ?? {})) as Json,
  };
}

/** Pydantic AI's models give a structured answer as a call of this name, for which no tool runs. */
export const OUTPUT_TOOL = /^final_result(_|$)/;

const MEDIA = /^((input|output)_)?(image|audio|file|media|blob|document|computer_screenshot)([-_](url|data))?$/;

/** The text of a result or a message: a string, a list of parts, or any other JSON. */
export function readText(content: unknown): string {
  if (typeof content === 'string') return content;
  if (content === undefined || content === null) return '';
  const parts: unknown[] = Array.isArray(content) ? content : [content];
  const texts = parts.map(partText);
  return parts.length > 0 && texts.every((text) => text !== undefined) ? texts.join('\n') : JSON.stringify(content);
}

function partText(part: unknown): string | undefined {
  if (!isObject(part) || typeof part.type !== 'string') return undefined;
  const text = part.text ?? part.content;
  if (part.type.endsWith('text') && typeof text === 'string') return text;
  return MEDIA.test(part.type) ? mediaText(part) : undefined;
}

/** Stands for an image. Its digest is spelled as words, since gain is blind to what looks like an id. */
function mediaText(part: Fields): string {
  const digest = createHash('sha256').update(JSON.stringify(part)).digest();
  const letters = Array.from(digest, (byte) => String.fromCharCode(97 + (byte % 26))).join('');
  return `[media ${letters.replace(/.{4}(?!$)/g, '$& ')}]`;
}

const isReasoning = (part: Fields): boolean =>
  part.thought === true || part.type === 'reasoning' || part.type === 'thinking';

/** The text of those parts that are text or reasoning. */
export function readProse(content: unknown): string {
  if (typeof content === 'string') return content;
  return listOf(content)
    .filter((part) => isReasoning(part) || (readName(part.type) ?? 'text').endsWith('text'))
    .map((part) => part.text ?? part.thinking ?? part.content ?? part.reasoning)
    .filter((text) => typeof text === 'string' && text !== '')
    .join('\n');
}

/** What a model wrote, with and without its reasoning. Some formats keep the reasoning beside the content. */
export function readWords(content: unknown, reasoning?: unknown): Pick<Reply, 'text' | 'answer'> {
  if (typeof content === 'string' && !reasoning) return { text: content, answer: content };
  const shown = typeof content === 'string' ? content : listOf(content).filter((part) => !isReasoning(part));
  return { text: joined(reasoning, content), answer: readProse(shown) };
}

export function joined(...texts: unknown[]): string {
  return texts.map(readProse).filter(Boolean).join('\n');
}

/** Input and output tokens together, under any provider's names. Anthropic counts cached input apart. */
export function readTokens(usage: unknown): number | undefined {
  if (!isObject(usage)) return undefined;
  const total = usage.totalTokenCount ?? usage.total_token_count ?? usage.totalTokens ?? usage.total;
  if (typeof total === 'number' && total > 0) return total;
  const counts = [
    usage.input_tokens ??
      usage.prompt_tokens ??
      usage.inputTokens ??
      usage.promptTokens ??
      usage.promptTokenCount ??
      usage.input,
    usage.output_tokens ??
      usage.completion_tokens ??
      usage.outputTokens ??
      usage.completionTokens ??
      usage.candidatesTokenCount ??
      usage.output,
    ...('prompt_tokens' in usage ? [] : [usage.cache_read_input_tokens, usage.cache_creation_input_tokens]),
  ].map((count) => Number(readName(count)));
  return counts.filter((count) => count > 0 && Number.isFinite(count)).reduce((a, b) => a + b, 0) || undefined;
}

/** A time in milliseconds, from a number or an ISO date. Finer digits are kept, since they order quick spans. */
export function readTime(value: unknown): number {
  if (typeof value !== 'string') return typeof value === 'number' ? value : 0;
  const zoned = /(Z|[+-]\d\d:?\d\d)$/.test(value) ? value : `${value}Z`;
  return (Date.parse(zoned) || 0) + Number(`0.${/\.\d{3}(\d+)/.exec(value)?.[1] ?? 0}`);
}

/** The tags in which harnesses wrap what they themselves say in the user role. */
const HARNESS =
  /^\s*<(system[-_][\w-]+|environment_context|user_instructions|turn_aborted|local-command-\w+|task-notification|tool_response)>/;

/** A message in the user role. It is the user's unless all of it is wrapped in a harness's tag. */
function userEntry(text: string): Entry {
  const tag = HARNESS.exec(text)?.[1];
  return { type: tag && text.trimEnd().endsWith(`</${tag}>`) ? 'context' : 'user', text };
}

const ROLES = new Map([
  ['human', 'user'],
  ['ai', 'assistant'],
  ['model', 'assistant'],
  ['agent', 'assistant'],
]);

/** A role under its most common name. */
export function readRole(value: unknown): string {
  if (value === 'assistant' || value === 'tool' || value === 'user') return value;
  const role = (readName(value) ?? '').normalize('NFKC').replace(/\W/g, '').toLowerCase();
  return ROLES.get(role) ?? role;
}

/** A message that holds neither calls nor results. */
export function plainEntry(role: unknown, content: unknown): Entry {
  if (role === 'assistant') return { type: 'reply', ...readWords(content) };
  return role === 'user' ? userEntry(readProse(content)) : { type: 'context', text: readProse(content) };
}
