import type {
  LanguageModelV2Usage,
  LanguageModelV4StreamPart,
  LanguageModelV4Usage,
  SharedV4ProviderMetadata,
} from '@ai-sdk/provider';
import { isObject } from '../../core/base/json.js';
import type { TokenUsage } from '../../core/contracts/model.js';

export type Finish = Extract<LanguageModelV4StreamPart, { type: 'finish' }>;

const XAI_TICKS_PER_USD = 1e10;

export function readUsage({ usage, providerMetadata }: Finish): TokenUsage | undefined {
  const [input, output, cached, written] = isObject(usage?.inputTokens)
    ? readCounts(usage)
    : countsOfV2((usage ?? {}) as unknown as LanguageModelV2Usage, providerMetadata);
  // Servers that do not count report zeros.
  if (!input) return undefined;
  return {
    inputTokens: input,
    outputTokens: output || 0,
    ...(cached ? { cachedInputTokens: cached } : {}),
    ...(written ? { cacheWriteTokens: written } : {}),
    ...surchargesIn(usage.raw ?? providerMetadata?.anthropic?.usage, providerMetadata),
  };
}

/** What is billed at other rates than plain tokens. `raw` is the usage in the provider's own words. */
function surchargesIn(raw: unknown, metadata: SharedV4ProviderMetadata | undefined): Partial<TokenUsage> {
  const listed = (list: string, key: string, value: string): unknown =>
    [isObject(raw) ? raw[list] : []].flat().find((item) => isObject(item) && item[key] === value);
  const tier = (metadata?.openai ?? metadata?.azure)?.serviceTier;
  const found = {
    hourCacheWriteTokens:
      numberAt(raw, 'cache_creation', 'ephemeral_1h_input_tokens') ??
      numberAt(listed('cacheDetails', 'ttl', '1h'), 'inputTokens'),
    audioInputTokens:
      numberAt(raw, 'prompt_tokens_details', 'audio_tokens') ??
      numberAt(listed('promptTokensDetails', 'modality', 'AUDIO'), 'tokenCount'),
    webSearches: numberAt(raw, 'server_tool_use', 'web_search_requests'),
    serviceTier: tier === 'default' || tier === 'auto' ? undefined : tier,
  };
  return Object.fromEntries(Object.entries(found).filter(([, value]) => value));
}

function readCounts(usage: LanguageModelV4Usage): (number | undefined)[] {
  const { inputTokens, outputTokens, raw } = usage;
  // DeepSeek, Kimi and Mistral report cache hits in fields of their own.
  const cached =
    inputTokens.cacheRead ||
    numberAt(raw, 'prompt_cache_hit_tokens') ||
    numberAt(raw, 'cached_tokens') ||
    numberAt(raw, 'num_cached_tokens') ||
    numberAt(raw, 'prompt_token_details', 'cached_tokens');
  return [inputTokens.total, (outputTokens.total ?? 0) + reasoningLeftOut(usage), cached, inputTokens.cacheWrite];
}

/** xAI, and Gemini over chat completions, bill reasoning as output but leave it out of `completion_tokens`. */
function reasoningLeftOut({ inputTokens, outputTokens, raw }: LanguageModelV4Usage): number {
  const { total: output = 0, reasoning = 0 } = outputTokens;
  if (reasoning > output) return reasoning;
  const unexplained = Math.max(0, (numberAt(raw, 'total_tokens') ?? 0) - (inputTokens.total ?? 0) - output);
  if (reasoning > 0) return Math.min(reasoning, unexplained);
  // Some gateways leave the cache out of the prompt's count, and the rest of the total is then no output.
  return unexplained === (inputTokens.cacheRead ?? 0) + (inputTokens.cacheWrite ?? 0) ? 0 : unexplained;
}

/** In specification v2, Anthropic's input leaves out the cache, and Google's output leaves out the reasoning. */
function countsOfV2(usage: LanguageModelV2Usage, metadata: SharedV4ProviderMetadata | undefined): number[] {
  const { inputTokens = 0, outputTokens = 0, totalTokens = 0, cachedInputTokens = 0 } = usage;
  const written = Number(metadata?.anthropic?.cacheCreationInputTokens ?? 0);
  const input = metadata?.anthropic ? inputTokens + cachedInputTokens + written : inputTokens;
  return [input, Math.max(outputTokens, totalTokens - input), cachedInputTokens, written];
}

/** What the provider billed, in US dollars. Other gateways than OpenRouter may give `cost` in another currency. */
export function billedCost({ usage }: Finish, author: string): number | undefined {
  const raw = usage?.raw;
  const ticks = numberAt(raw, 'cost_in_usd_ticks');
  if (ticks !== undefined) return ticks / XAI_TICKS_PER_USD;
  const cost = /openrouter/.test(author) || raw?.is_byok !== undefined ? numberAt(raw, 'cost') : undefined;
  if (cost === undefined || raw?.is_byok !== true) return cost;
  // With the user's own key, `cost` is only OpenRouter's fee.
  const upstream = numberAt(raw, 'cost_details', 'upstream_inference_cost');
  return upstream === undefined ? undefined : cost + upstream;
}

function numberAt(holder: unknown, ...path: string[]): number | undefined {
  const value = path.reduce((node, key) => (isObject(node) ? node[key] : undefined), holder);
  return typeof value === 'number' ? value : undefined;
}
