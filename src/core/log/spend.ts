import type { Cause } from '../contracts/events.js';
import type { Price, TokenUsage } from '../contracts/model.js';
import { spendLimits, usedOf } from './budget.js';
import type { State } from './state.js';
import { promptTokens } from './transcript.js';

export function costOf(
  { inputTokens, outputTokens, cachedInputTokens = 0, cacheWriteTokens = 0 }: TokenUsage,
  price: Price,
): number {
  const fresh = Math.max(0, inputTokens - cachedInputTokens - cacheWriteTokens);
  const cached =
    cachedInputTokens * (price.cachedInput ?? price.input) + cacheWriteTokens * (price.cacheWrite ?? price.input);
  return (fresh * price.input + cached + outputTokens * price.output) / 1e6;
}

/** What the next prompt will use. What the provider had in its cache after the last reply is expected to be there still. */
export function nextPromptUsage({ transcript, step }: State, model: string): TokenUsage {
  const inputTokens = promptTokens(transcript);
  // A compaction changes the start of the prompt, and clears the provider's count.
  const last = step?.reply.model === model && transcript.counted.tokens > 0 ? step.reply.usage : undefined;
  const cached = (last?.cachedInputTokens ?? 0) + (last?.cacheWriteTokens ?? 0);
  return { inputTokens, outputTokens: 0, cachedInputTokens: Math.min(cached, inputTokens) };
}

/** The token or cost limit that a model call would break, if it used this much. */
export function limitBrokenBy(state: State, usage: TokenUsage, price: Price | undefined): Cause | undefined {
  const { tokens, costUsd } = spendLimits(state);
  const used = usedOf(state, state.at);
  if (tokens !== undefined && used.tokens + usage.inputTokens + usage.outputTokens > tokens) return { code: 'tokens' };
  if (costUsd !== undefined && price && used.costUsd + costOf(usage, price) > costUsd) return { code: 'cost' };
  return undefined;
}
