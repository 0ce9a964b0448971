import { HaltwiseError } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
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

const EFFECTS: readonly unknown[] = ['read', 'idempotent', 'write'];
const NO_HINTS: Hints = { effectFor: () => undefined, pollForMs: 300_000 };

function check(holds: boolean, message: string): void {
  if (!holds) throw new HaltwiseError('CONFIG', message);
}

function checkKeys(value: object, known: readonly string[], where: string): void {
  const unknown = Object.keys(value).find((key) => !known.includes(key));
  check(unknown === undefined, `Unknown option "${unknown}" in ${where}. Use ${known.join(', ')}.`);
}

function resolveHints(tool: string, given: ToolHints['effect'] | ToolHints): Hints {
  const hints = typeof given === 'object' && given !== null ? given : { effect: given };
  checkKeys(hints, ['effect', 'staleAfter', 'pending', 'pollFor'], `tools.${tool}`);
  const { effect, pending, staleAfter, pollFor = NO_HINTS.pollForMs }: ToolHints = hints;
  check(
    effect === undefined || typeof effect === 'function' || EFFECTS.includes(effect),
    `The effect of tools.${tool} must be 'read', 'idempotent', 'write' or a function of the arguments.`,
  );
  check(pending === undefined || typeof pending === 'function', `tools.${tool}.pending must be a function.`);
  return {
    effectFor: (args) => effect && effectFor({ effect }, args),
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
  return { guards: resolveGuards(guards), onFinding, hintsFor: (tool) => hints.get(tool) ?? NO_HINTS };
}

/** The reader in the options of `monitor.doubts`. The guards lie below the code that turns a name into a model. */
export function resolveReader(options: { reader?: Model | Reader | false } = {}): Model | Reader | undefined {
  check(typeof options === 'object' && options !== null, 'The options of monitor.doubts must be { reader }.');
  checkKeys(options, ['reader'], 'monitor.doubts');
  const { reader } = options;
  if (reader === undefined || reader === false) return undefined;
  check(
    typeof reader === 'function' || typeof reader?.generate === 'function',
    "A monitor's reader must be a function that gives a reading, or a Model with a generate method.",
  );
  return reader;
}
