// Chat clients send more than the server reads. That has no effect, and the response names it.
import { isObject } from '../../core/base/json.js';
import type { Conversation } from '../../core/conversation/conversation.js';

const SPEAKERS = new Set(['user', 'system', 'developer']);

/** The names of the fields that hold something. An object is named by its keys, such as `state.plan`. */
export function unusedFields(fields: Record<string, unknown>): string[] {
  return Object.entries(fields).flatMap(([name, value]) => {
    if (isObject(value)) return Object.keys(value).map((key) => `${name}.${key}`);
    const isEmpty = value === undefined || value === null || (Array.isArray(value) && value.length === 0);
    return isEmpty ? [] : name;
  });
}

/** The client's messages that the model has not been given, such as one whose own request failed. */
export function unusedMessages({ entries }: Conversation, messages: readonly { id: string; role: string }[]): string[] {
  const stored = new Set(entries.map(({ id }) => id));
  return messages.filter(({ id, role }) => SPEAKERS.has(role) && !stored.has(id)).map(({ id }) => `messages.${id}`);
}
