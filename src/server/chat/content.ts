// What the two chat protocols share in their requests.
import { z } from 'zod';
import type { Content, InputPart, Part } from '../../core/contracts/model.js';
import { Refusal } from '../errors.js';

export const messageId = z.string().regex(/\S/, 'must not be blank').max(128);

export const NO_CLIENT_TOOLS = 'tools run on the server, so give them to the agent';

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
export function contentOf(given: readonly GivenPart[]): Content {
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

export function wordsIn(content: string | readonly (InputPart | Part)[]): string {
  if (typeof content === 'string') return content;
  return content.flatMap((part) => (part.type === 'text' && part.text.trim() ? part.text : [])).join('\n');
}
