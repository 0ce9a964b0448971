// The parts of the chat completions protocol that the proxy reads and writes.
import { createHash } from 'node:crypto';
import { isObject } from '../../src/core/base/json.js';
import { READER_INSTRUCTIONS } from '../../src/features/endings/reader-prompt.js';

export interface ChatMessage {
  role: string;
  content?: string | { text: string }[] | null;
  tool_calls?: { id: string; type: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
}

export interface ChatRequest {
  model: string;
  messages: ChatMessage[];
  tools?: { type: string; function: { name: string; parameters?: object } }[];
  [setting: string]: unknown;
}

export interface Completion {
  choices: [{ message: ChatMessage; finish_reason: string }];
  usage?: { prompt_tokens: number; completion_tokens: number };
}

export function textOf({ content }: ChatMessage): string {
  return Array.isArray(content) ? content.map(({ text }) => text).join('\n') : (content ?? '');
}

/** A request for a reading has a `response_format`, unless the server has refused that. */
export function isReading({ response_format, messages }: ChatRequest): boolean {
  return response_format !== undefined || messages[0]?.content === READER_INSTRUCTIONS;
}

/** The request as the server gets it, without the differences between clients that mean nothing to a model. */
export function normalise({ stream, stream_options, tool_choice, messages, tools, ...rest }: ChatRequest): ChatRequest {
  const ids = messages.flatMap((message) => message.tool_calls ?? []).map(({ id }) => id);
  const numbered = (id: string): string => `call${String(ids.indexOf(id)).padStart(5, '0')}`;
  return {
    ...rest,
    messages: messages.map((message) => ({
      ...message,
      content: message.role === 'assistant' ? textOf(message).trim() : textOf(message),
      tool_calls: message.tool_calls?.map((call) => ({ ...call, id: numbered(call.id) })),
      tool_call_id: message.tool_call_id === undefined ? undefined : numbered(message.tool_call_id),
    })),
    tools: tools?.map((tool) => ({
      ...tool,
      function: { ...tool.function, parameters: { ...tool.function.parameters, $schema: undefined } },
    })),
    tool_choice: tool_choice === 'auto' ? undefined : tool_choice,
  };
}

/** The same for two normalised requests that differ only in the order of their keys. */
export function fingerprint(request: ChatRequest): string {
  const sorted = (_key: string, value: unknown): unknown =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return createHash('sha256').update(JSON.stringify(request, sorted)).digest('hex').slice(0, 32);
}

/** A whole reply as server-sent events. */
export function asStream({ choices: [{ message, finish_reason }], usage }: Completion): string {
  const delta = { ...message, tool_calls: message.tool_calls?.map((call, index) => ({ index, ...call })) };
  const chunks = [{ choices: [{ index: 0, delta }] }, { choices: [{ index: 0, delta: {}, finish_reason }], usage }];
  return `${chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join('')}data: [DONE]\n\n`;
}
