// The flags that several commands share, once they are parsed.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { LimitOptions } from '../core/contracts/limits.js';
import { usage } from './failure.js';

export interface PlaceFlags {
  cwd?: string;
  store?: string;
  agent?: string;
}

export interface ModelFlags {
  model?: string;
  baseUrl?: string;
  contextWindow?: number;
  /** `IN,OUT` */
  price?: string;
  /** `false` after `--no-reader`. */
  reader?: string | false;
}

/** What makes the agent what it is. A resumed run needs them again. */
export interface AgentFlags extends PlaceFlags, ModelFlags {
  check?: string[];
  mcp?: string;
  openapi?: string;
  openapiUrl?: string;
  openapiHeader?: string[];
  openapiInclude?: string[];
  readOnly?: boolean;
  ask?: boolean;
  allow?: string[];
  allowNetwork?: boolean;
  env?: string[];
  /** `false` after `--no-sandbox`. */
  sandbox?: boolean;
  yes?: boolean;
}

export interface DriveFlags extends AgentFlags {
  goal?: string[];
  file?: string[];
  /** `false` after `--no-stdin`. */
  stdin?: boolean;
  maxSteps?: number;
  maxToolCalls?: number;
  maxTokens?: number;
  maxCost?: number;
  maxTotalTokens?: number;
  maxTotalCost?: number;
  timeout?: number;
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

/** Undefined unless a limit was given, since new limits grant a stopped run a fresh allowance. */
export function pickLimits(flags: DriveFlags): LimitOptions | undefined {
  const unlessEmpty = <Fields extends object>(fields: Fields): Fields | undefined =>
    Object.values(fields).some((value) => value !== undefined) ? fields : undefined;
  return unlessEmpty({
    steps: flags.maxSteps,
    toolCalls: flags.maxToolCalls,
    tokens: flags.maxTokens,
    time: flags.timeout,
    costUsd: flags.maxCost,
    total: unlessEmpty({ tokens: flags.maxTotalTokens, costUsd: flags.maxTotalCost }),
  });
}

/** A flag that was not given leaves its option out. The library refuses an `owner` that is there but undefined. */
export function omitUnset<Fields extends object>(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Fields;
}
