import { toJson } from '../base/json.js';
import type { ConversationMessage } from '../contracts/conversation.js';
import { textOf } from '../contracts/parts.js';
import type { Conversation, Entry } from './conversation.js';

/** The user's messages, the answers and what staff wrote. Work that has led to no answer is left out. */
export function messagesOf({ entries }: Conversation): ConversationMessage[] {
  return toJson(entries.flatMap(toMessages)) as unknown as ConversationMessage[];
}

function toMessages(entry: Entry): ConversationMessage[] {
  const { id, role, at } = entry;
  if (entry.role === 'assistant') {
    const { text, outcome } = entry;
    const said = entry.steps.flatMap(({ text, message }) => (message ? { ...message, role, text, content: text } : []));
    const hasAnswer = text || (outcome && outcome.status !== 'waiting');
    return hasAnswer ? [...said, { id, role, text, content: text, at, outcome }] : said;
  }
  const words = entry.content.filter((part) => part.type === 'text');
  const text = textOf(words);
  // `content` is what a caller gives to another run as its `history`.
  if (entry.refused) return [{ id, role, text, content: '', at, refused: true }];
  return [{ id, role, text, content: words.length === entry.content.length ? text : entry.content, at }];
}
