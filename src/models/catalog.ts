import { calcPrice, type ModelPrice } from '@pydantic/genai-prices';
import type { Price } from '../core/contracts/model.js';

const DEFAULT_WINDOW = 128_000;
const HOUR_MS = 3_600_000;

/** A model's window and list price, from the table bundled with genai-prices. It uses no network. */
export function lookUp(
  modelId: string,
  provider: { providerId: string } | { providerApiUrl: string },
): { contextWindow: number; price?: Price } {
  const at = (hours: number): ReturnType<typeof calcPrice> =>
    calcPrice({}, modelId, { ...provider, timestamp: new Date(Date.now() + hours * HOUR_MS) });
  const entry = at(0);
  if (!entry) return { contextWindow: DEFAULT_WINDOW };
  // Off-peak discounts are left out, so that a cost limit holds at any hour.
  const day = Array.isArray(entry.model.prices) ? Array.from({ length: 24 }, (_, hour) => at(hour)) : [entry];
  const prices = day.flatMap((each) => (each && toPrice(each.model_price)) ?? []);
  const [price] = prices.sort((a, b) => b.input - a.input);
  return { contextWindow: entry.model.context_window ?? DEFAULT_WINDOW, ...(price && { price }) };
}

function toPrice(listed: ModelPrice): Price | undefined {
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
  };
}
