import { toJson } from '../base/json.js';
import type { ConversationMessage } from '../contracts/conversation.js';
import { textOf } from '../contracts/parts.js';
import type { Conversation, Entry } from './conversation.js';

/** The user's messages and the answers. Work that has led to no answer is left out. */
export function messagesOf({ entries }: Conversation): ConversationMessage[] {
  return toJson(entries.flatMap(messageOf)) as unknown as ConversationMessage[];
}

function messageOf(entry: Entry): ConversationMessage[] {
  const { id, role, at } = entry;
  if (entry.role === 'assistant') {
    const { text, outcome } = entry;
    return text || outcome ? [{ id, role, text, content: text, at, outcome }] : [];
  }
  const words = entry.content.filter((part) => part.type === 'text');
  const text = textOf(words);
  return [{ id, role, text, content: words.length === entry.content.length ? text : entry.content, at }];
}
