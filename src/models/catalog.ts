// A model's window and list price, from the table bundled with genai-prices. It uses no network.
import { calcPrice, type ModelPrice, type PriceOptions } from '@pydantic/genai-prices';
import type { Model, Price, TokenUsage } from '../core/contracts/model.js';

export type Listing = Pick<Model, 'contextWindow' | 'assumedWindow' | 'price'>;
type Provider = Pick<PriceOptions, 'providerId' | 'providerApiUrl'>;

const ASSUMED_WINDOW = 128_000;
const HOUR_MS = 3_600_000;

/** The first of `providers` that lists the model counts. */
export function lookUp(modelId: string, ...providers: Provider[]): Listing {
  const provider = providers.find((each) => calcPrice({}, modelId, each));
  const model = provider && calcPrice({}, modelId, provider)?.model;
  if (!model) return { assumedWindow: ASSUMED_WINDOW };
  // Off-peak discounts are left out, so that a cost limit holds at any hour.
  const day = Array.from({ length: Array.isArray(model.prices) ? 24 : 1 }, (_, hour) =>
    priceAt(modelId, { ...provider, timestamp: new Date(Date.now() + hour * HOUR_MS) }),
  );
  const [price] = day.filter((each) => each !== undefined).sort((a, b) => b.input - a.input);
  const window = model.context_window ? { contextWindow: model.context_window } : { assumedWindow: ASSUMED_WINDOW };
  return { ...window, ...(price && { price }) };
}

function priceAt(modelId: string, options: PriceOptions): Price | undefined {
  const listed: ModelPrice = calcPrice({}, modelId, options)?.model_price ?? {};
  const [input, output, cachedInput, cacheWrite] = ['input', 'output', 'cache_read', 'cache_write'].map((kind) => {
    const rate = listed[`${kind}_mtok`];
    return typeof rate === 'object' ? rate.base : rate;
  });
  if (input === undefined || output === undefined) return undefined;
  return {
    input,
    output,
    ...(cachedInput !== undefined && { cachedInput }),
    ...(cacheWrite !== undefined && { cacheWrite }),
    calculate: (usage) => calculate(usage, modelId, options),
  };
}

function calculate(usage: TokenUsage, modelId: string, options: PriceOptions): number | undefined {
  const { inputTokens, cachedInputTokens = 0, audioInputTokens = 0, serviceTier } = usage;
  const counts = {
    input_tokens: inputTokens,
    output_tokens: usage.outputTokens,
    cache_read_tokens: cachedInputTokens,
    cache_write_tokens: usage.cacheWriteTokens ?? 0,
    cache_write_1h_tokens: usage.hourCacheWriteTokens ?? 0,
    input_audio_tokens: audioInputTokens,
    // As little of the sound as the counts allow is taken to have been cached.
    cache_audio_read_tokens: Math.max(0, audioInputTokens + cachedInputTokens - inputTokens),
    web_searches: usage.webSearches ?? 0,
  };
  const priceContext = serviceTier ? { service_tier: serviceTier } : undefined;
  try {
    return calcPrice(counts, modelId, { ...options, priceContext })?.total_price;
  } catch {
    // The library refuses counts that do not add up, which some gateways report.
    return undefined;
  }
}
