import {
  checkOptions,
  FUNCTION,
  isByName,
  isFunction,
  LATER,
  oneOf,
  type Rule,
  type Rules,
} from '../core/base/options.js';
import type { Guard } from '../core/contracts/guard.js';
import { type Duration, parseDuration } from '../core/contracts/limits.js';
import type { Model } from '../core/contracts/model.js';
import type { Reader } from '../core/contracts/reading.js';
import { type Effect, effectFor } from '../core/contracts/tool.js';
import type { Notice } from './monitor.js';
import { type GuardOption, resolveGuards } from './watch.js';

/** As a method, so that a function with typed arguments fits. */
interface EffectOfCall {
  effect(args: unknown): Effect;
}

/** What the guards may know about a tool. All of it is optional; the more they know, the firmer they are. */
export interface ToolHints {
  /** For an SQL, HTTP or shell tool, a function gives each call's own. If it throws, the call is a `write`. */
  effect?: Effect | EffectOfCall['effect'];
  /** After this long, asking again is not a repeat. */
  staleAfter?: Duration;
  /** Whether a result, as text, is not final yet, so that the call may be polled. */
  pending?(text: string): boolean;
  /** How long one call may be polled. Default `'5m'`. */
  pollFor?: Duration;
}

export interface MonitorOptions {
  /** Default `'careful'`. */
  guards?: GuardOption;
  /** By tool name: its effect, or more. */
  tools?: Readonly<Record<string, Effect | EffectOfCall['effect'] | ToolHints>>;
  onFinding?(finding: Notice): void;
}

export interface Hints extends Pick<ToolHints, 'pending'> {
  effectFor(args: unknown): Effect | undefined;
  staleAfterMs?: number;
  pollForMs: number;
}

export interface MonitorSettings extends Pick<MonitorOptions, 'onFinding'> {
  guards: readonly Guard[];
  hintsFor(tool: string): Hints;
}

const NO_HINTS: Hints = { effectFor: () => undefined, pollForMs: 300_000 };

const [isEffect, EFFECTS] = oneOf('read', 'idempotent', 'write');
const HINTS: Rules = {
  effect: [(value) => isEffect(value) || isFunction(value), `${EFFECTS}, or a function of the arguments`],
  staleAfter: LATER,
  pending: FUNCTION,
  pollFor: LATER,
};
const OPTIONS: Rules = {
  guards: LATER,
  tools: [isByName, "an object such as { get_order: 'read' }"],
  onFinding: FUNCTION,
};
const READER: Rule = [
  (value) => value === false || isFunction(value) || isFunction(Object(value).generate),
  'a function that gives a reading, or a Model with a generate method',
];

function resolveHints(tool: string, given: ToolHints['effect'] | ToolHints): Hints {
  const hints: ToolHints = typeof given === 'object' && given !== null ? given : { effect: given };
  checkOptions(hints, HINTS, `tools.${tool}`);
  const { effect, pending, staleAfter, pollFor = NO_HINTS.pollForMs } = hints;
  return {
    effectFor: (args) => effect && effectFor({ effect }, args),
    pending,
    staleAfterMs: staleAfter === undefined ? undefined : parseDuration(staleAfter, `tools.${tool}.staleAfter`),
    pollForMs: parseDuration(pollFor, `tools.${tool}.pollFor`),
  };
}

export function resolveMonitorOptions(options: MonitorOptions = {}): MonitorSettings {
  checkOptions(options, OPTIONS, 'A monitor');
  const { guards, tools = {}, onFinding } = options;
  const hints = new Map(Object.entries(tools).map(([tool, given]) => [tool, resolveHints(tool, given)]));
  return { guards: resolveGuards(guards), onFinding, hintsFor: (tool) => hints.get(tool) ?? NO_HINTS };
}

/** The reader in the options of `monitor.doubts`. The guards lie below the code that turns a name into a model. */
export function resolveReader(options: { reader?: Model | Reader | false } = {}): Model | Reader | undefined {
  checkOptions(options, { reader: READER }, 'monitor.doubts');
  return options.reader || undefined;
}
