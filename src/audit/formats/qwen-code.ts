import type { Entry, Fields } from '../types.js';
import { geminiEntries } from './gemini.js';
import { fieldsOf, nameOf, roleOf, tokensOf } from './values.js';

/** A line of a Qwen Code session, whose messages are Gemini's contents. */
export const isQwenLine = (record: Fields): boolean =>
  Array.isArray(fieldsOf(record.message).parts) || record.subtype === 'chat_compression';

export function qwenEntries(record: Fields): Entry[] {
  if (record.subtype === 'chat_compression') return [{ type: 'compacted' }];
  const message = fieldsOf(record.message);
  const { status, error } = fieldsOf(record.toolCallResult);
  const failed = status === 'error' || status === 'cancelled' || Boolean(error);
  return geminiEntries({ ...message, role: roleOf(message.role ?? record.type) }).map((entry) => {
    if (entry.type === 'reply') return { ...entry, id: nameOf(record.uuid), tokens: tokensOf(record.usageMetadata) };
    if (entry.type === 'user' && (record.type !== 'user' || record.subtype === 'notification'))
      return { ...entry, type: 'context' };
    return entry.type === 'result' && failed ? { ...entry, ok: false } : entry;
  });
}
