import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import type { Model } from '../../core/contracts/model.js';
import { withoutQuery } from '../connection.js';
import { CHAT_FILE_TYPES, listFileTypes } from '../file-types.js';
import { chatFetch } from '../lenient.js';
import { OLLAMA_PORT } from '../ollama.js';
import { type Profile, sdkModel } from '../sdk/model.js';
import { cachePoints } from '../sdk/prompt.js';
import { reasoningExtractor, reasoningFields, splitThinkTags } from './reasoning.js';

export interface ChatConnection {
  /** The key of its `providerOptions`. */
  provider: string;
  modelId: string;
  url: URL;
  apiKey: string | undefined;
  headers?: Record<string, string>;
}

interface ChatMessage {
  role: string;
  content: unknown;
}

/** A model behind OpenAI's chat completions protocol, with the dialects of the servers that speak it. */
export function chatModel({ provider, modelId, url, apiKey, headers }: ChatConnection, profile: Profile): Model {
  const isAt = (pattern: RegExp): boolean => pattern.test(provider) || pattern.test(url.hostname);
  const marksCache = isAt(/openrouter/) && /^~?(?:anthropic|qwen)\//.test(modelId);
  const demandsReasoning = isAt(/deepseek|kimi|moonshot/);
  const isOllama = url.port === OLLAMA_PORT;
  const connect = createOpenAICompatible({
    name: provider,
    baseURL: withoutQuery(url),
    queryParams: url.search ? Object.fromEntries(url.searchParams) : undefined,
    apiKey,
    headers,
    fetch: chatFetch(),
    includeUsage: true,
    supportsStructuredOutputs: true,
    metadataExtractor: reasoningExtractor,
    transformRequestBody: (body) => {
      if (marksCache && !body.cache_control)
        for (const message of cachePoints<ChatMessage>(body.messages)) mark(message);
      return provider === 'openai' ? inSnakeCase(body) : body;
    },
  });
  return sdkModel(connect.chatModel(modelId), {
    ...profile,
    fileTypes: profile.fileTypes ?? listFileTypes(isOllama ? 'ollama' : provider, modelId) ?? CHAT_FILE_TYPES,
    // If the user has said which files the model takes, the server is not asked.
    fileRefusal: profile.fileTypes ? undefined : profile.fileRefusal,
    secrets: [...(profile.secrets ?? []), ...url.searchParams.values()],
    host: provider === 'endpoint' || provider === 'openai' ? url.hostname : provider,
    messageOptions: (extra, { reasoning = '' }) => ({
      openaiCompatible: reasoningFields(extra, reasoning, demandsReasoning),
    }),
    mapParts: splitThinkTags,
  });
}

/** `providerOptions.openai` has the names of the AI SDK, such as `parallelToolCalls`. */
function inSnakeCase(body: Record<string, unknown>): Record<string, unknown> {
  const wireName = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  const fields = Object.entries(body).filter(([, value]) => value !== undefined);
  return Object.fromEntries(fields.map(([name, value]) => [wireName(name), value]));
}

function mark(message: ChatMessage): void {
  const parts = Array.isArray(message.content) ? message.content : [{ type: 'text', text: message.content }];
  // OpenRouter takes the mark only on text.
  const last = parts.findLast(({ type }) => type === 'text');
  message.content = parts.map((part) => (part === last ? { ...part, cache_control: { type: 'ephemeral' } } : part));
}
