// The flags as typed, and the functions that read them. Each error names the flag.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { JsonObject } from '../core/base/json.js';
import { type LimitOptions, parseDuration } from '../core/contracts/limits.js';
import type { Price } from '../core/contracts/model.js';
import type { RunQuery } from '../core/contracts/store.js';
import { usage } from './failure.js';

export interface PlaceFlags {
  cwd?: string;
  store?: string;
  agent?: string;
}

export interface ModelFlags {
  model?: string;
  baseUrl?: string;
  contextWindow?: string;
  price?: string;
  /** `false` after `--no-reader`. */
  reader?: string | false;
}

/** What makes the agent what it is. A resumed run needs them again. */
export interface AgentFlags extends PlaceFlags, ModelFlags {
  check?: string[];
  mcp?: string;
  readOnly?: boolean;
  ask?: boolean;
  allow?: string[];
  allowNetwork?: boolean;
}

export interface DriveFlags extends AgentFlags {
  goal?: string[];
  file?: string[];
  maxSteps?: string;
  maxToolCalls?: string;
  maxTokens?: string;
  maxCost?: string;
  maxTotalTokens?: string;
  maxTotalCost?: string;
  timeout?: string;
  yes?: boolean;
  by?: string;
  json?: boolean;
  full?: boolean;
}

/** Where the command was typed. Paths in flags start from here, whatever the working folder. */
let origin = '.';

export function markOrigin(): void {
  origin = process.cwd();
}

export function fromOrigin(path: string): string {
  return resolve(origin, path);
}

export function workingFolder({ cwd = '.' }: PlaceFlags): string {
  try {
    if (statSync(fromOrigin(cwd)).isDirectory()) return fromOrigin(cwd);
  } catch {
    // Reported below, like a path that is not a folder.
  }
  throw usage(`--cwd ${JSON.stringify(cwd)} is not a folder. Name one that exists.`);
}

export function wholeNumber(flag: string, text: string | undefined, least = 1, most?: number): number | undefined {
  if (text === undefined) return undefined;
  const value = /^\d+$/.test(text) ? Number(text) : Number.NaN;
  if (value >= least && value <= (most ?? Number.MAX_SAFE_INTEGER)) return value;
  const range = most === undefined ? `of at least ${least}` : `from ${least} to ${most}`;
  throw usage(`${flag} must be a whole number ${range}; got ${JSON.stringify(text)}.`);
}

export function duration(flag: string, text: string | undefined): number | undefined {
  return text === undefined ? undefined : parseDuration(text, flag);
}

export function oneOf<const Value extends string>(
  flag: string,
  text: string | undefined,
  values: readonly Value[],
): Value | undefined {
  if (text === undefined || values.includes(text as Value)) return text as Value | undefined;
  throw usage(`${flag} cannot be ${JSON.stringify(text)}. Use one of ${values.join(', ')}.`);
}

const amountOf = (text: string): number =>
  /^\$?(\d+\.?\d*|\.\d+)(e-\d+)?$/.test(text) ? Number(text.replace('$', '')) : Number.NaN;

/** Undefined unless a limit was given, since new limits grant a stopped run a fresh allowance. */
export function limitsOf(flags: DriveFlags): LimitOptions | undefined {
  const total = {
    tokens: wholeNumber('--max-total-tokens', flags.maxTotalTokens),
    costUsd: dollars('--max-total-cost', flags.maxTotalCost),
  };
  const limits = {
    steps: wholeNumber('--max-steps', flags.maxSteps),
    toolCalls: wholeNumber('--max-tool-calls', flags.maxToolCalls, 0),
    tokens: wholeNumber('--max-tokens', flags.maxTokens),
    time: duration('--timeout', flags.timeout),
    costUsd: dollars('--max-cost', flags.maxCost),
    total: unlessEmpty(total),
  };
  return unlessEmpty(limits);
}

function unlessEmpty<Fields extends object>(fields: Fields): Fields | undefined {
  return Object.values(fields).some((value) => value !== undefined) ? fields : undefined;
}

function dollars(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (amountOf(text) > 0) return amountOf(text);
  throw usage(`${flag} must be a positive number of dollars, such as 0.50; got ${JSON.stringify(text)}.`);
}

export function priceOf(text: string | undefined): Price | undefined {
  if (text === undefined) return undefined;
  const [input = Number.NaN, output = Number.NaN, ...rest] = text.split(',').map((part) => amountOf(part.trim()));
  if (input >= 0 && output >= 0 && rest.length === 0) return { input, output };
  throw usage(`--price must be dollars per million tokens in and out, such as 0.3,1.2; got ${JSON.stringify(text)}.`);
}

export function contextOf(text: string | undefined): JsonObject | undefined {
  if (text === undefined) return undefined;
  try {
    if (text.trimStart().startsWith('{')) return JSON.parse(text) as JsonObject;
  } catch {
    // The parser's message would quote the text, which may be secret.
  }
  throw usage(`--context must be a JSON object, such as '{"customer":"c42"}'.`);
}

export interface FilterFlags {
  status?: string;
  reason?: string;
  owner?: string;
  name?: string;
}

export function queryOf({ status, reason, owner, name }: FilterFlags): RunQuery {
  const statuses = ['done', 'stopped', 'waiting', 'failed', 'queued', 'running'] as const;
  return omitUnset({ status: oneOf('--status', status, statuses), reason, owner, agent: name });
}

/** A flag that was not given leaves its option out. The library refuses an `owner` that is there but undefined. */
export function omitUnset<Fields extends object>(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Fields;
}
