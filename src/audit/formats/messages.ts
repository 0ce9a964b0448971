import { holdsCall } from '../coverage.js';
import { startRecorder } from '../recorder.js';
import type { Entry, Fields, FormatName } from '../types.js';
import type { Format } from './format.js';
import {
  agentScopeEntries,
  aiSdkEntries,
  isAgentScopeMessage,
  isAiSdkMessage,
  isLangChainMessage,
  isOtelMessage,
  isPiMessage,
  isPydanticMessage,
  langChainEntries,
  otelEntries,
  piEntries,
  pydanticEntries,
} from './frameworks.js';
import {
  anthropicEntries,
  bedrockEntries,
  geminiEntries,
  isAnthropicMessage,
  isBedrockMessage,
  isGeminiContent,
  isResponsesItem,
  openaiEntries,
  responsesEntries,
} from './providers.js';
import { listOf, readRole } from './values.js';

interface Dialect {
  name: FormatName;
  is(message: Fields): boolean;
  entries(message: Fields): Entry[];
}

/** Plain text reads alike in all of them, so each message is asked which it is in. The rest are OpenAI's. */
const DIALECTS: Dialect[] = [
  { name: 'langchain', is: isLangChainMessage, entries: langChainEntries },
  {
    name: 'openai',
    is: (message) => listOf(message.tool_calls).length > 0 || Boolean(message.function_call),
    entries: openaiEntries,
  },
  { name: 'openai-responses', is: isResponsesItem, entries: responsesEntries },
  { name: 'agentscope', is: isAgentScopeMessage, entries: agentScopeEntries },
  { name: 'pydantic-ai', is: isPydanticMessage, entries: pydanticEntries },
  { name: 'pi', is: isPiMessage, entries: piEntries },
  { name: 'bedrock', is: isBedrockMessage, entries: bedrockEntries },
  { name: 'anthropic', is: isAnthropicMessage, entries: anthropicEntries },
  { name: 'otel', is: isOtelMessage, entries: otelEntries },
  { name: 'ai-sdk', is: isAiSdkMessage, entries: aiSdkEntries },
  { name: 'gemini', is: isGeminiContent, entries: geminiEntries },
];

function detectDialect(message: Fields): Dialect | undefined {
  // Most messages are a role and a text, which saves asking every dialect.
  const isPlain = typeof message.content === 'string' && PLAIN_ROLES.has(message.role) && !hasDialectField(message);
  return isPlain ? undefined : DIALECTS.find((dialect) => dialect.is(message));
}

const PLAIN_ROLES = new Set<unknown>(['system', 'user', 'assistant', 'tool']);

function hasDialectField(message: Fields): boolean {
  for (const key in message)
    if (key !== 'role' && key !== 'content' && key !== 'tool_call_id' && key !== 'name') return true;
  return false;
}

export function messageEntries(record: Fields, dialect = detectDialect(record)): Entry[] {
  const role = readRole(record.role);
  const message: Fields = 'role' in record && role !== record.role ? { ...record, role } : record;
  const entries = dialect?.entries(message) ?? openaiEntries(message);
  // Pydantic AI's structured answer is written as a call.
  return dialect?.name === 'pydantic-ai' ? entries : withUnread(entries, message);
}

/** Marks a reply that was read as plain text, although it seems to hold a call. */
export function withUnread(entries: Entry[], message: unknown): Entry[] {
  const isPlain = entries.every((entry) => entry.type === 'reply' && !entry.calls?.length);
  return entries.length > 0 && isPlain && holdsCall(message) ? [{ type: 'unread' }, ...entries] : entries;
}

const BODY = ['content', 'parts', 'tool_calls', 'function_call', 'tool_call_id'];

export const isMessage = (record: Fields): boolean =>
  (typeof record.role === 'string' && BODY.some((key) => key in record)) ||
  isResponsesItem(record) ||
  isPydanticMessage(record) ||
  isLangChainMessage(record);

export const messages: Format = {
  scope: 'list',
  claims: isMessage,
  start(host) {
    const recorder = startRecorder(host);
    let format: FormatName | undefined;
    return {
      add(message) {
        const dialect = detectDialect(message);
        format ??= dialect?.name;
        for (const entry of messageEntries(message, dialect)) recorder.add(entry);
      },
      end: (id) => recorder.end(id, format ?? 'openai'),
    };
  },
};
