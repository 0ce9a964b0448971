import { HaltwiseError } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
import type { Guard } from '../core/contracts/guard.js';
import { type Duration, parseDuration } from '../core/contracts/limits.js';
import type { Effect } from '../core/contracts/tool.js';
import type { Notice } from './monitor.js';
import { type GuardOption, resolveGuards } from './watch.js';

/** What the guards may know about a tool. All of it is optional; the more they know, the firmer they are. */
export interface ToolHints {
  effect?: Effect;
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
  tools?: Readonly<Record<string, Effect | ToolHints>>;
  onFinding?(finding: Notice): void;
}

export interface Hints extends Pick<ToolHints, 'effect' | 'pending'> {
  staleAfterMs?: number;
  pollForMs: number;
}

export interface MonitorSettings extends Pick<MonitorOptions, 'onFinding'> {
  guards: readonly Guard[];
  hintsFor(tool: string): Hints;
  /** The tools that the options name, if they name any. */
  tools: { name: string; effect?: Effect }[] | undefined;
}

const NO_HINTS: Hints = { pollForMs: 300_000 };

function check(holds: boolean, message: string): void {
  if (!holds) throw new HaltwiseError('CONFIG', message);
}

function checkKeys(value: object, known: readonly string[], where: string): void {
  const unknown = Object.keys(value).find((key) => !known.includes(key));
  check(unknown === undefined, `Unknown option "${unknown}" in ${where}. Use ${known.join(', ')}.`);
}

function resolveHints(tool: string, given: Effect | ToolHints): Hints {
  const hints = typeof given === 'object' && given !== null ? given : { effect: given };
  checkKeys(hints, ['effect', 'staleAfter', 'pending', 'pollFor'], `tools.${tool}`);
  const { effect, pending, staleAfter, pollFor = NO_HINTS.pollForMs }: ToolHints = hints;
  const effects = [undefined, 'read', 'idempotent', 'write'];
  check(effects.includes(effect), `The effect of tools.${tool} must be 'read', 'idempotent' or 'write'.`);
  check(pending === undefined || typeof pending === 'function', `tools.${tool}.pending must be a function.`);
  return {
    effect,
    pending,
    staleAfterMs: staleAfter === undefined ? undefined : parseDuration(staleAfter, `tools.${tool}.staleAfter`),
    pollForMs: parseDuration(pollFor, `tools.${tool}.pollFor`),
  };
}

export function resolveMonitorOptions(options: MonitorOptions = {}): MonitorSettings {
  check(isObject(options), "The guards' options must be an object such as { guards: 'eager' }.");
  checkKeys(options, ['guards', 'tools', 'onFinding'], "the guards' options");
  const { guards, tools = {}, onFinding } = options;
  check(isObject(tools), "tools must be an object such as { get_order: 'read' }.");
  check(onFinding === undefined || typeof onFinding === 'function', 'onFinding must be a function.');
  const hints = new Map(Object.entries(tools).map(([tool, given]) => [tool, resolveHints(tool, given)]));
  const named = hints.size > 0 ? [...hints].map(([name, { effect }]) => ({ name, effect })) : undefined;
  return { guards: resolveGuards(guards), onFinding, hintsFor: (tool) => hints.get(tool) ?? NO_HINTS, tools: named };
}
