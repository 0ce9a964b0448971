import type { Cause } from '../contracts/events.js';
import type { Price, TokenUsage } from '../contracts/model.js';
import { spendLimits, usedOf } from './budget.js';
import type { State } from './state.js';
import { promptTokens } from './transcript.js';

export function costOf(usage: TokenUsage, price: Price): number {
  return price.calculate?.(usage) ?? costAtRates(usage, price);
}

/** A write to a cache that is kept for an hour costs twice the input. */
function costAtRates(usage: TokenUsage, price: Price): number {
  const { inputTokens, outputTokens, cachedInputTokens = 0, cacheWriteTokens = 0, hourCacheWriteTokens = 0 } = usage;
  const { input, output, cachedInput = input, cacheWrite = input } = price;
  const fresh = Math.max(0, inputTokens - cachedInputTokens - cacheWriteTokens);
  const writes =
    (cacheWriteTokens - hourCacheWriteTokens) * cacheWrite + hourCacheWriteTokens * Math.max(cacheWrite, 2 * input);
  return (fresh * input + cachedInputTokens * cachedInput + writes + outputTokens * output) / 1e6;
}

/**
 * What the next prompt will use. What the provider had in its cache after the last reply is expected to be there still,
 * and the rest to be billed in the same way as then.
 */
export function nextPromptUsage({ transcript, step }: State, model: string): TokenUsage {
  const inputTokens = promptTokens(transcript);
  // A compaction changes the start of the prompt, and clears the provider's count.
  const last = step?.reply.model === model && transcript.counted.tokens > 0 ? step.reply.usage : undefined;
  const cached = (last?.cachedInputTokens ?? 0) + (last?.cacheWriteTokens ?? 0);
  const rest = Math.max(0, inputTokens - cached);
  return {
    inputTokens,
    outputTokens: 0,
    cachedInputTokens: inputTokens - rest,
    cacheWriteTokens: last?.cacheWriteTokens && rest,
    hourCacheWriteTokens: last?.hourCacheWriteTokens && rest,
    serviceTier: last?.serviceTier,
  };
}

/** The token or cost limit that a model call would break, if it used this much. */
export function limitBrokenBy(state: State, usage: TokenUsage, price: Price | undefined): Cause | undefined {
  const { tokens, costUsd } = spendLimits(state);
  const used = usedOf(state, state.at);
  if (tokens !== undefined && used.tokens + usage.inputTokens + usage.outputTokens > tokens) return { code: 'tokens' };
  if (costUsd !== undefined && price && used.costUsd + costOf(usage, price) > costUsd) return { code: 'cost' };
  return undefined;
}
