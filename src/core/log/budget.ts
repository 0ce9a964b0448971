import type { Cause } from '../contracts/events.js';
import type { Budget } from '../contracts/limits.js';
import type { Price, TokenUsage } from '../contracts/model.js';
import type { Usage } from '../contracts/outcome.js';
import { hasTools, type State } from './state.js';
import { promptTokens } from './transcript.js';

/** The share of `time` for work; the rest is kept for the wrap-up. */
const WORK_SHARE = 0.9;
/** The share of any limit at which the model is told that the budget runs low. */
const LOW_SHARE = 0.75;

/** What an allowance has used, under the names of its limits. */
export interface Used {
  steps: number;
  toolCalls: number;
  time: number;
  tokens: number;
  costUsd: number;
}

export function countUsed(state: State, now: number): Used {
  const { usage } = state;
  const { from } = state.allowance;
  return {
    steps: usage.steps - from.steps,
    toolCalls: usage.toolCalls - from.toolCalls + state.allowance.childCalls,
    time: usage.ms - from.ms + (state.status === 'running' ? Math.max(0, now - state.at) : 0),
    tokens: usage.inputTokens + usage.outputTokens - from.inputTokens - from.outputTokens,
    costUsd: (usage.costUsd ?? 0) - (from.costUsd ?? 0),
  };
}

export function spentIn({ inputTokens, outputTokens, costUsd = 0 }: Usage): Required<Budget> {
  return { tokens: inputTokens + outputTokens, costUsd };
}

/** What the allowance may spend: its own limit, or what `total` had left when it was granted, whichever is less. */
export function spendLimits({ config: { limits }, allowance }: State): Budget {
  const { total } = limits;
  if (!total) return limits;
  const before = spentIn(allowance.from);
  const limitOn = (name: keyof Budget): number | undefined =>
    total[name] === undefined
      ? limits[name]
      : Math.min(limits[name] ?? Infinity, Math.max(0, total[name] - before[name]));
  return { tokens: limitOn('tokens'), costUsd: limitOn('costUsd') };
}

/** What the run may still spend, under both its allowance and its total. Undefined where there is no limit. */
export function budgetLeft(state: State): Budget {
  const limits = spendLimits(state);
  const used = countUsed(state, state.at);
  const left = (name: keyof Budget): number | undefined =>
    limits[name] === undefined ? undefined : Math.max(0, limits[name] - used[name]);
  return { tokens: left('tokens'), costUsd: left('costUsd') };
}

/** For the reasons `tokens` and `cost`: the part of `total` that is the cause, if the allowance's own limit is not. */
export function totalBehind({ config: { limits }, allowance }: State, reason: string): keyof Budget | undefined {
  const name = reason === 'tokens' ? 'tokens' : reason === 'cost' ? 'costUsd' : undefined;
  const total = name && limits.total?.[name];
  if (!name || total === undefined) return undefined;
  return total - spentIn(allowance.from)[name] <= (limits[name] ?? Infinity) ? name : undefined;
}

export function usageSince(usage: Usage, from: Usage): Usage {
  const since = { ...usage };
  for (const name of [
    'steps',
    'toolCalls',
    'inputTokens',
    'outputTokens',
    'ms',
    'cachedInputTokens',
    'costUsd',
  ] as const) {
    const total = usage[name];
    if (total !== undefined) since[name] = total - (from[name] ?? 0);
  }
  return since;
}

/** Milliseconds until work must stop or, once the run is wrapping up, until the deadline. */
export function timeLeft(state: State, now: number): number {
  return state.config.limits.time * (state.allowance.wrapUp ? 1 : WORK_SHARE) - countUsed(state, now).time;
}

/** The limit that is used up, if any. There is then no room even for a wrap-up. */
export function exhausted(state: State, used: Used): Cause | undefined {
  const { steps, time } = state.config.limits;
  const { tokens, costUsd } = spendLimits(state);
  if (used.time >= time) return { code: 'time' };
  if (tokens !== undefined && used.tokens >= tokens) return { code: 'tokens' };
  if (costUsd !== undefined && used.costUsd >= costUsd) return { code: 'cost' };
  return used.steps >= steps ? { code: 'steps' } : undefined;
}

/** The limit that has room for one more reply but not for two, if any. */
export function nearlyExhausted(state: State, used: Used): Cause | undefined {
  const { steps, time } = state.config.limits;
  const { tokens, costUsd } = spendLimits(state);
  if (used.time >= time * WORK_SHARE) return { code: 'time' };
  // Without tools, the first reply is the answer: there is nothing to wrap up.
  if (used.steps >= steps - 1 && (used.steps > 0 || hasTools(state))) return { code: 'steps' };
  const last = state.step?.reply.usage;
  if (!last || used.steps === 0) return undefined;
  const next = promptTokens(state.transcript) + last.outputTokens;
  if (tokens !== undefined && used.tokens + 2 * next > tokens) return { code: 'tokens' };
  if (costUsd !== undefined && used.costUsd + 2 * (last.costUsd ?? 0) > costUsd) return { code: 'cost' };
  return undefined;
}

export function runsLow(state: State, used: Used): boolean {
  const { steps, toolCalls, time } = state.config.limits;
  const { tokens, costUsd } = spendLimits(state);
  if (used.steps === 0) return false;
  return (
    used.steps >= Math.min(steps * LOW_SHARE, steps - 2) ||
    used.toolCalls >= toolCalls * LOW_SHARE ||
    used.time >= time * LOW_SHARE ||
    // Prompts grow, so the second half of a token or cost limit is spent in far fewer steps than the first.
    (tokens !== undefined && used.tokens >= tokens / 2) ||
    (costUsd !== undefined && used.costUsd >= costUsd / 2)
  );
}

export function computeCost(usage: TokenUsage, price: Price): number {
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
  const used = countUsed(state, state.at);
  if (tokens !== undefined && used.tokens + usage.inputTokens + usage.outputTokens > tokens) return { code: 'tokens' };
  if (costUsd !== undefined && price && used.costUsd + computeCost(usage, price) > costUsd) return { code: 'cost' };
  return undefined;
}
