import { HaltwiseError } from '../base/errors.js';
import { isObject } from '../base/json.js';

/** Milliseconds, or text such as `'500ms'`, `'30s'`, `'10m'`, `'1h30m'`, `'7d'`. */
export type Duration = number | string;

/** An amount of a model's work, in tokens and in dollars. */
export interface Budget {
  tokens?: number;
  costUsd?: number;
}

export interface LimitOptions {
  /** Model replies, the wrap-up included. Default 20. */
  steps?: number;
  /** Calls of your tools that run. Default 100. */
  toolCalls?: number;
  /** Active time; waiting for a person is not counted. Default `'10m'`. */
  time?: Duration;
  /** Failures of one tool in a row before it is withdrawn. Default 5. */
  failures?: number;
  /** Input plus output tokens. Checked before each model call. */
  tokens?: number;
  /** Checked before each model call. Needs a known price. */
  costUsd?: number;
  /** Over all turns of a run, sub-agents included. No new allowance resets it. */
  total?: Budget;
}

/** Limits as the log holds them: `time` is in milliseconds. */
export interface Limits {
  steps: number;
  toolCalls: number;
  time: number;
  failures: number;
  tokens?: number;
  costUsd?: number;
  total?: Budget;
}

export const DEFAULT_LIMITS: Limits = { steps: 20, toolCalls: 100, time: 600_000, failures: 5 };

const UNIT_MS: Record<string, number> = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5 };
const DURATION_PART = /(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)\s*/g;

/** Milliseconds in a duration. `what` names the setting in the error. */
export function parseDuration(value: Duration, what: string): number {
  let ms = typeof value === 'number' ? value : Number.NaN;
  if (typeof value === 'string' && value.trim().replace(DURATION_PART, '') === '') {
    ms = [...value.matchAll(DURATION_PART)].reduce(
      (sum, [, n, unit]) => sum + Number(n) * (UNIT_MS[unit ?? ''] ?? 0),
      0,
    );
  }
  if (Number.isFinite(ms) && ms > 0) return ms;
  throw new HaltwiseError('CONFIG', `${what} must be a positive duration such as 30s, 10m or 1h; got ${show(value)}.`);
}

/** `base`, with the limits that `options` names replaced. A limit cannot be removed, so Infinity is refused. */
export function resolveLimits(base: Limits, options: LimitOptions | undefined): Limits {
  if (options === undefined) return base;
  if (!isObject(options)) throw new HaltwiseError('CONFIG', 'limits must be an object such as { steps: 10 }.');
  const limits = { ...base };
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined) continue;
    if (name === 'time') limits.time = parseDuration(value as Duration, 'limits.time');
    else if (name === 'costUsd') limits.costUsd = amount(name, value);
    else if (name === 'total') limits.total = resolveTotal(base.total, value);
    else if (name === 'toolCalls') limits.toolCalls = count(name, value, 0);
    else if (name === 'steps' || name === 'failures' || name === 'tokens') limits[name] = count(name, value, 1);
    else {
      throw new HaltwiseError(
        'CONFIG',
        `Unknown limit "${name}". Use steps, toolCalls, time, failures, tokens, costUsd or total.`,
      );
    }
  }
  return limits;
}

function resolveTotal(base: Budget | undefined, options: unknown): Budget {
  if (!isObject(options)) throw new HaltwiseError('CONFIG', 'limits.total must be an object such as { costUsd: 0.5 }.');
  const total = { ...base };
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined) continue;
    if (name === 'tokens') total.tokens = count('total.tokens', value, 1);
    else if (name === 'costUsd') total.costUsd = amount('total.costUsd', value);
    else throw new HaltwiseError('CONFIG', `Unknown limit "total.${name}". A total takes tokens and costUsd.`);
  }
  return Object.freeze(total);
}

function count(name: string, value: unknown, least: number): number {
  if (typeof value === 'number' && Number.isSafeInteger(value) && value >= least) return value;
  throw new HaltwiseError('CONFIG', `limits.${name} must be a whole number of at least ${least}; got ${show(value)}.`);
}

function amount(name: string, value: unknown): number {
  if (typeof value === 'number' && Number.isFinite(value) && value > 0) return value;
  throw new HaltwiseError('CONFIG', `limits.${name} must be a positive number of dollars; got ${show(value)}.`);
}

function show(value: unknown): string {
  return typeof value === 'string' ? JSON.stringify(value) : String(value);
}
