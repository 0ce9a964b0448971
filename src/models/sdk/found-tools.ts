// The providers' own ways to load a tool in the middle of a conversation, which leave the cached prefix as it is.
import type {
  LanguageModelV4,
  LanguageModelV4FunctionTool,
  LanguageModelV4ToolResultPart,
  SharedV4ProviderOptions,
} from '@ai-sdk/provider';
import type { FoundTools, Prompt, ToolSpec } from '../../core/contracts/model.js';
import { TOOL_SEARCH } from '../../features/tool-search/wording.js';

export interface Loader {
  /** Keeps a tool of the request out of the start of the prompt. */
  deferral: SharedV4ProviderOptions;
  /** Deferred tools that every request has, from the first on. */
  always: ToolSpec[];
  /** A search's result that loads its tools, and the text that must follow the results. */
  load(found: FoundTools): {
    result: Pick<LanguageModelV4ToolResultPart, 'output' | 'providerOptions'>;
    after?: string;
  };
}

const ANTHROPIC: Loader = {
  deferral: { anthropic: { deferLoading: true } },
  // A request with any deferred tool begins differently from one with none, so the first search would lose the cache.
  always: [{ name: 'unused-deferred-tool', description: 'Unused.', schema: { type: 'object', properties: {} } }],
  load: (found) => ({
    result: {
      output: {
        type: 'content',
        value: found.tools.map(({ name }) => ({
          type: 'custom',
          providerOptions: { anthropic: { type: 'tool-reference', toolName: name } },
        })),
      },
    },
    // Anthropic refuses a result that holds both references and text.
    after: TOOL_SEARCH.loaded(found),
  }),
};

const OPENAI: Loader = {
  deferral: { openai: { omitFromRequestTools: true } },
  always: [],
  load: (found) => ({
    result: {
      output: { type: 'text', value: TOOL_SEARCH.loaded(found) },
      // The package takes each definition from the request's tools.
      providerOptions: {
        openai: { additionalTools: found.tools.map(({ name }) => ({ type: 'function', name, parameters: {} })) },
      },
    },
  }),
};

const CLAUDE_BEFORE_4_5 = /claude-(?:\d|instant|\w+-4(?:-[01]\b|-\d{8}|@|$))/;
const GPT_FROM_5_4 = /^gpt-(?:5\.(?:[4-9]|\d\d)|[6-9])(?!.*nano)/;

/** Undefined for a model that has no such way. It reads the definitions in the search's result. */
export function findLoader({ specificationVersion, provider, modelId }: LanguageModelV4): Loader | undefined {
  if (specificationVersion !== 'v4') return undefined;
  if (provider.endsWith('anthropic.messages'))
    return modelId.startsWith('claude-') && !CLAUDE_BEFORE_4_5.test(modelId) ? ANTHROPIC : undefined;
  return provider === 'openai.responses' && GPT_FROM_5_4.test(modelId) ? OPENAI : undefined;
}

export interface Loads {
  /** The tools to send beside those that are offered. */
  deferred: ToolSpec[];
  /** By the call's id. */
  results: Map<string, ReturnType<Loader['load']>>;
  defer(tool: LanguageModelV4FunctionTool): LanguageModelV4FunctionTool;
}

/** A name can have one definition in a request. A result that shows another one for it stays text. */
export function planLoads({ tools, messages }: Prompt, loader: Loader): Loads {
  const taken = new Set(tools.map(({ name }) => name));
  const deferred = loader.always.filter(({ name }) => !taken.has(name));
  const results: Loads['results'] = new Map();
  for (const message of messages) {
    if (message.role !== 'tool' || !message.found?.tools.length) continue;
    if (message.found.tools.some(({ name }) => taken.has(name))) continue;
    for (const { name } of message.found.tools) taken.add(name);
    deferred.push(...message.found.tools);
    results.set(message.call, loader.load(message.found));
  }
  const names = new Set(deferred.map(({ name }) => name));
  return {
    deferred,
    results,
    defer: (tool) => (names.has(tool.name) ? { ...tool, providerOptions: loader.deferral } : tool),
  };
}
