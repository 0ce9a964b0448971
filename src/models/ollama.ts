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
    async fileRefusal(signal) {
      const isBlind = await lacksVision(url, modelId, { headers, signal }).catch(() => false);
      return isBlind ? `Ollama's model ${modelId} has no vision, so it cannot read pictures.` : undefined;
    },
    truncation: {
      advice: 'Start Ollama with a larger OLLAMA_CONTEXT_LENGTH.',
      window: (signal) => loadedWindow(url, modelId, { headers, signal }).catch(() => undefined),
    },
  };
}

interface Asking {
  headers: Record<string, string> | undefined;
  signal: AbortSignal;
}

/** Asks Ollama's own API, which lies beside the one for chat completions. */
async function ask(url: URL, route: string, { headers, signal }: Asking, body?: object): Promise<unknown> {
  const response = await directFetch(`${withoutQuery(url).replace(/\/v1$/, '')}/api/${route}`, {
    headers: { ...headers, ...(body && { 'content-type': 'application/json' }) },
    signal: AbortSignal.any([signal, AbortSignal.timeout(LOOK_UP_MS)]),
    ...(body && { method: 'POST', body: JSON.stringify(body) }),
  });
  return await response.json();
}

/** An old Ollama lists no capabilities, and then nothing is known. */
async function lacksVision(url: URL, model: string, asking: Asking): Promise<boolean> {
  const { capabilities } = (await ask(url, 'show', asking, { model })) as { capabilities?: unknown };
  return Array.isArray(capabilities) && !capabilities.includes('vision');
}

/** Ollama chooses a model's window when it loads the model, and lists it among the running ones. */
async function loadedWindow(url: URL, modelId: string, asking: Asking): Promise<number | undefined> {
  const { models } = (await ask(url, 'ps', asking)) as { models: unknown[] };
  const untagged = (name: unknown): string =>
    String(name)
      .toLowerCase()
      .replace(/:latest$/, '');
  const loaded = models.filter(isObject).find(({ name, model }) => untagged(name ?? model) === untagged(modelId));
  return Number(loaded?.context_length) || undefined;
}
