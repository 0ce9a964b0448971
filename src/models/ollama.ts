import { isObject } from '../core/base/json.js';
import { directFetch, withoutQuery } from './connection.js';
import type { Profile } from './sdk/model.js';

export const OLLAMA_PORT = '11434';
/** Ollama sends nothing while it loads a model and reads the prompt. */
const STALL_MS = 300_000;
const LOOK_UP_MS = 2000;

/** What is known of any model that Ollama serves at this base URL. */
export function ollamaProfile(url: URL, modelId: string, headers?: Record<string, string>): Partial<Profile> {
  return {
    stallMs: STALL_MS,
    modelAdvice: `Get it with: ollama pull ${modelId}`,
    truncation: {
      advice: 'Start Ollama with a larger OLLAMA_CONTEXT_LENGTH.',
      window: (signal) => loadedWindow(url, modelId, { headers, signal }).catch(() => undefined),
    },
  };
}

/** Ollama chooses a model's window when it loads the model, and lists it among the running ones. */
async function loadedWindow(
  url: URL,
  modelId: string,
  { headers, signal }: { headers: Record<string, string> | undefined; signal: AbortSignal },
): Promise<number | undefined> {
  const response = await directFetch(`${withoutQuery(url).replace(/\/v1$/, '')}/api/ps`, {
    headers,
    signal: AbortSignal.any([signal, AbortSignal.timeout(LOOK_UP_MS)]),
  });
  const { models } = (await response.json()) as { models: unknown[] };
  const untagged = (name: unknown): string =>
    String(name)
      .toLowerCase()
      .replace(/:latest$/, '');
  const loaded = models.filter(isObject).find(({ name, model }) => untagged(name ?? model) === untagged(modelId));
  return Number(loaded?.context_length) || undefined;
}
