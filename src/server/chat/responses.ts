// What the history routes answer with, for /openapi.json.
import { z } from 'zod';

const { string, array, object, looseObject } = z;
const role = z.enum(['user', 'assistant']);
const parts = array(looseObject({ type: string() }));
const outcome = looseObject({ status: string() }).describe('Its status, reason, changes, doubts, pending and output.');

export const CHAT_RESPONSES = {
  Messages: object({
    messages: array(
      object({
        id: string(),
        role,
        text: string(),
        content: z.union([string(), parts]).describe('The text, or a list of parts if the message has files.'),
        at: z.int().describe('Epoch milliseconds.'),
        outcome: outcome.optional(),
      }),
    ),
  }),
  UIMessages: object({ messages: array(object({ id: string(), role, parts, metadata: outcome.optional() })) }),
};
