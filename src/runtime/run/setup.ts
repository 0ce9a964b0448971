import type { Json } from '../../core/base/json.js';
import { isSameJson, type JsonObject } from '../../core/base/json.js';
import { misuse } from '../../core/base/options.js';
import type { MayRepeat, RunConfig, RunEvent } from '../../core/contracts/events.js';
import type { Guard } from '../../core/contracts/guard.js';
import type { Limits } from '../../core/contracts/limits.js';
import type { Model, ModelSettings, Price } from '../../core/contracts/model.js';
import type { Reader } from '../../core/contracts/reading.js';
import { type Approval, type Effect, effectFor, type Tool } from '../../core/contracts/tool.js';
import type { Header, OpenCall, State } from '../../core/log/state.js';
import type { Check } from '../../features/endings/check.js';
import { chainHooks } from '../../features/hooks/results.js';
import type { Hooks } from '../../features/hooks/types.js';
import type { TellAbort } from './abort.js';
import type { Clock } from './clock.js';
import type { Run } from './run.js';
import type { RunningChanges } from './running-changes.js';
import type { ReadySchema } from './schema.js';

/** An agent's options, checked and resolved. All of its runs share one. */
export interface Setup extends Toolset {
  /** The first choice, then the fallbacks. */
  models: readonly { model: Model; price: Price | undefined }[];
  /** Undefined if there is none, or if it is the agent's own model. */
  verifier: { model: Model; price: Price | undefined } | undefined;
  /** Undefined if there is none, or if it is the agent's own model. */
  reader: { model: Model; price: Price | undefined } | Reader | undefined;
  settings: ModelSettings;
  guards: readonly Guard[];
  hooks: Hooks<Json>;
  checks: ReadonlyMap<string, Check<Json>>;
  output: ReadySchema | undefined;
  askUser: boolean;
  redact: ((text: string) => string) | undefined;
  observe: Observer | undefined;
  running: RunningChanges;
  tellAbort: TellAbort;
  /** Set if `tools` is a function. A run then has no tools until its writer has put this result in its own setup. */
  toolsetFor: ((run: Whose) => Promise<Toolset>) | undefined;
}

export type Whose = Pick<Header, 'context' | 'owner'>;

/** The part of a setup that depends on the tools. */
export interface Toolset {
  tools: ReadonlyMap<string, ReadyTool>;
  /** What a run records of the agent when its `instructions` function gives no answer. */
  configWithoutContext: Omit<RunConfig, 'limits'>;
  /** What a run with this context records of the agent. */
  configFor(run: Whose): Promise<Omit<RunConfig, 'limits'>>;
}

/** Wraps the driving of a run, and hears its events. */
export type Observer = (run: Run, drive: (listener: (event: RunEvent) => void) => Promise<State>) => Promise<State>;

export interface ReadyTool {
  definition: Tool;
  /** `write` for a tool whose `effect` is a function, until `forCall` has made it one call's own. */
  effect: Effect;
  input: ReadySchema;
  /** Undefined for a tool that needs none. */
  approval: Approval<unknown, unknown> | undefined;
  timeoutMs: number;
  pollForMs: number;
  expiresMs: number | undefined;
  /** Set for a tool made by `asTool`. It is driven in place of the tool's `run`. */
  subAgent?: SubAgent;
}

/** A valid call, with its validated arguments. `key` is set if its start must be stored first. */
export interface Ready {
  tool: ReadyTool;
  args: unknown;
  key: string | undefined;
  mayRepeat?: MayRepeat;
}

export interface SubAgent {
  setup: Setup;
  /** Its own, before they are lowered to what the parent has left. */
  limits: Limits;
  /** Drives the child of this call until it halts or is handed over. Undefined if `signal` fired before it began. */
  drive(parent: Run, open: OpenCall, signal: AbortSignal): Promise<State | undefined>;
}

/** The tool with the effect that it has for these validated arguments. */
export function forCall(tool: ReadyTool, args: unknown): ReadyTool {
  return typeof tool.definition.effect === 'function' ? { ...tool, effect: effectFor(tool.definition, args) } : tool;
}

export function redacted({ redact }: Pick<Setup, 'redact'>, text: string): string {
  return redact ? redact(text) : text;
}

/**
 * Redacts a value piece by piece, so that a greedy pattern cannot swallow the fields beside a secret. The hook sees
 * each string as it is, before JSON escapes it, and then each field as `"name":value`, where it can go by the name.
 */
export function redactedValue(setup: Pick<Setup, 'redact'>, value: Json): Json {
  const { redact } = setup;
  if (!redact || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => redactedValue(setup, item));
  if (typeof value !== 'object') {
    const clean = redact(String(value));
    return clean === String(value) ? value : clean;
  }
  const fields = Object.entries(value).map(([name, item]): [string, Json] => {
    const [cleanName, clean] = [redact(name), redactedValue(setup, item)];
    if (typeof item === 'object' || cleanName !== name || clean !== item) return [cleanName, clean];
    const field = `${JSON.stringify(name)}:${JSON.stringify(item)}`;
    const cleanField = redact(field);
    return [
      name,
      cleanField === field ? item : cleanField.replace(`${JSON.stringify(name)}:`, '').replace(/^\s*"|"$/g, ''),
    ];
  });
  return Object.fromEntries(withDistinctNames(fields));
}

/** A call's arguments as the log holds them: redacted, and with the `real` ones beside them if those differ. */
export function storedArgs(setup: Pick<Setup, 'redact'>, real: JsonObject): { args: JsonObject; real?: JsonObject } {
  const args = redactedValue(setup, real) as JsonObject;
  return isSameJson(args, real) ? { args: real } : { args, real };
}

/** Two names can be redacted to the same text. The later ones get a number, so that no field is lost. */
function withDistinctNames(fields: [string, Json][]): [string, Json][] {
  const given = new Set(fields.map(([name]) => name));
  if (given.size === fields.length) return fields;
  const counts = new Map<string, number>();
  return fields.map(([name, item]) => {
    let count = (counts.get(name) ?? 0) + 1;
    while (count > 1 && given.has(`${name} (${count})`)) count++;
    counts.set(name, count);
    return [count === 1 ? name : `${name} (${count})`, item];
  });
}

/** Calls the `tools` function. Undefined after an abort. */
export async function toolsetWithin(
  setup: Setup,
  whose: Whose,
  clock: Clock,
  ms: number,
): Promise<Toolset | undefined> {
  const ending = await clock.within(ms, () => setup.toolsetFor?.(whose));
  if ('value' in ending) return ending.value;
  if ('error' in ending) throw ending.error;
  if (ending.cut === 'aborted') return undefined;
  throw misuse(`The tools function did not return within the run's time limit of ${ms} ms.`);
}

/** The parent's `redact` and its hooks on calls bind a child too. */
export function setupBelow(parent: Setup, child: Setup): Setup {
  const [inner, outer] = [child.redact, parent.redact];
  const redact = inner && outer ? (text: string): string => outer(inner(text)) : (inner ?? outer);
  return { ...child, redact, hooks: chainHooks(parent.hooks, child.hooks) };
}
