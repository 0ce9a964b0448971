import type { Entry, Fields } from '../types.js';
import { listFormat } from './format.js';
import { geminiEntries } from './gemini.js';
import { fieldsOf, tokensOf } from './values.js';

/** The events of a session of Google's Agent Development Kit. */
export const adk = listFormat(
  'adk',
  (record) =>
    typeof record.author === 'string' &&
    ('invocationId' in record || 'invocation_id' in record || 'parts' in fieldsOf(record.content)),
  eventEntries,
);

function eventEntries(event: Fields): Entry[] {
  // A partial event is a piece of a streamed reply, which comes again whole.
  if (!event.content || event.partial || fieldsOf(event.options).partial) return [];
  const role = event.author === 'user' ? 'user' : 'assistant';
  const tokens = tokensOf(event.usageMetadata ?? event.usage_metadata);
  return geminiEntries({ ...fieldsOf(event.content), role }).map((entry) =>
    entry.type === 'reply' ? { ...entry, tokens } : entry,
  );
}
