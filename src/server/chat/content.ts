// What the two chat protocols share in their requests.

import { z } from 'zod';
import { isObject } from '../../core/base/json.js';
import type { Content, InputPart, Part } from '../../core/contracts/model.js';
import type { Conversation } from '../../core/conversation/conversation.js';
import { Refusal } from '../errors.js';

export const messageId = z.string().regex(/\S/, 'must not be blank').max(128);

export const waitHeaders = z.object({
  'Haltwise-Wait': z
    .enum(['others', 'all'])
    .optional()
    .describe('Keeps the stream open while the run waits for what others must settle, or for all but a question.'),
});

/** A part of a user's message, with the AI SDK's names. */
export interface GivenPart {
  type: string;
  text?: string;
  url?: string;
  mediaType?: string;
  filename?: string;
}

/** A message without files is its text. The agent checks the files, and never fetches one that is given by its address. */
export function readContent(given: readonly GivenPart[]): Content {
  const parts = given.map(({ type, text = '', url: data = '', mediaType, filename: name }): InputPart => {
    if (type === 'text') return { type, text };
    // A browser gives no type for a file whose extension it does not know.
    if (type === 'file') return { type, data, name, mediaType: mediaType || (/^data:([^;,]*)/.exec(data)?.[1] ?? '') };
    throw new Refusal(
      'BAD_REQUEST',
      `A message holds text and files, and no ${JSON.stringify(type.slice(0, 80))} part.`,
    );
  });
  if (parts.some(({ type }) => type === 'file')) return parts;
  if (!wordsIn(parts)) throw new Refusal('BAD_REQUEST', "The user's message is empty.");
  return wordsIn(parts);
}

function wordsIn(content: string | readonly (InputPart | Part)[]): string {
  if (typeof content === 'string') return content;
  return content.flatMap((part) => (part.type === 'text' && part.text.trim() ? part.text : [])).join('\n');
}

// Chat clients send more than the server reads. That has no effect, and the response names it.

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
