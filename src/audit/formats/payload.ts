import { isObject } from '../../core/base/json.js';
import { holdsCall } from '../coverage.js';
import type { Entry, Fields } from '../types.js';
import { isMessage, messageEntries } from './messages.js';
import { fieldsOf, nameOf, plainEntry, textOf, unpack } from './values.js';

// A tracing platform stores a model's request and response as the SDK gave them, often as JSON text.

/** Where requests and responses keep their messages, best first. */
const KEYS = 'messages contents choices generations candidates message output input prompt content text'.split(' ');
const MAX_DEPTH = 8;

/** The value in a JSON text, which Langfuse may have quoted once more. */
export function payloadOf(value: unknown): unknown {
  return unpack(typeof value === 'string' && /^"[{[]/.test(value) ? (unpack(`[${value}]`) as unknown[])[0] : value);
}

/** The conversation in a request or a response. What names no role is said by `role`. */
export function payloadEntries(payload: unknown, role: 'user' | 'assistant', depth = 0): Entry[] {
  const value = payloadOf(payload);
  if (typeof value === 'string') return value === '' ? [] : [plainEntry(role, value)];
  if (depth > MAX_DEPTH) return [];
  if (Array.isArray(value)) {
    if (value.some(isPart)) return messageEntries({ role, content: value });
    return value.flatMap((item) => payloadEntries(item, role, depth + 1));
  }
  if (!isObject(value) || isToolDefinition(value)) return [];
  if (isMessage(value)) return messageEntries(value);
  const calls = value.tool_calls ?? value.toolCalls;
  if (calls || value.function_call || Array.isArray(value.parts))
    return messageEntries({ content: value.text, ...value, role, tool_calls: calls });
  const key = KEYS.find((key) => value[key]);
  if (key) return payloadEntries(value[key], role, depth + 1);
  if (role === 'user') return [];
  return holdsCall(value) ? [{ type: 'unread' }] : [plainEntry(role, JSON.stringify(value))];
}

/** A block of a message's content, and not a whole message. */
function isPart(value: unknown): boolean {
  if (!isObject(value) || isMessage(value)) return false;
  return /^(text|thinking|tool[-_](use|call))$/.test(nameOf(value.type) ?? '') || 'toolCallId' in value;
}

/** Langfuse lists the tools on offer among the messages. */
function isToolDefinition({ role, content, tool_call_id }: Fields): boolean {
  return role === 'tool' && !tool_call_id && isObject(content) && ('function' in content || 'name' in content);
}

/** What a tool returned, which LangChain wraps in a message. */
export function toolOutput(payload: unknown): { id?: string; text?: string; ok?: boolean } {
  const value = payloadOf(payload);
  if (value === undefined || value === null) return {};
  const [entry] = isMessage(fieldsOf(value)) ? messageEntries(fieldsOf(value)) : [];
  return entry?.type === 'result' ? entry : { text: textOf(isObject(value) ? value : payload) };
}
