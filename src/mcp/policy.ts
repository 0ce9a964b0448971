// Which of a server's tools are offered, and with what effect, approval and time-out.

import picomatch from 'picomatch';
import { HaltwiseError } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
import { type Duration, parseDuration } from '../core/contracts/limits.js';
import type { Approval, Effect } from '../core/contracts/tool.js';

export interface Policy {
  effect?: Effect;
  approval?: boolean | Approval;
  repeatable?: boolean;
  pinned?: boolean;
  timeoutMs?: number;
}

/** One source of overrides for a server: its entry in the configuration, or the caller's options. */
export interface Overrides {
  all: Policy;
  tools: Map<string, Policy | false>;
  /** Whether a tool that `tools` does not name is left out. */
  closed: boolean;
}

const EFFECTS: readonly unknown[] = ['read', 'idempotent', 'write'];
const POLICY_KEYS = ['effect', 'approval', 'repeatable', 'pinned', 'timeout'];
const APPROVAL_KEYS = ['when', 'impact', 'approvers', 'authorize', 'expires'];
/** Some clients read a bare number as seconds, up to this many, and others as milliseconds. */
const AMBIGUOUS_TIMEOUT = 3600;

export function readOverrides(entry: Record<string, unknown>, what: string): Overrides {
  const all = readPolicy(entry, what);
  const tools = entry.tools ?? {};
  if (Array.isArray(tools)) {
    const names = tools.filter((name) => name !== '*');
    return { all, tools: new Map(names.map((name) => [String(name), {}])), closed: names.length === tools.length };
  }
  if (!isObject(tools)) throw new HaltwiseError('CONFIG', `${what}: tools must be an object or a list of names.`);
  const policies = Object.entries(tools).map(([name, policy]): [string, Policy | false] => {
    if (policy === false) return [name, false];
    const where = `${what}, tool ${JSON.stringify(name)}`;
    if (hasOnly(policy, POLICY_KEYS)) return [name, readPolicy(policy, where)];
    throw new HaltwiseError(
      'CONFIG',
      `${where}: use false, or an object with only effect, approval, repeatable, pinned and timeout.`,
    );
  });
  return { all, tools: new Map(policies), closed: false };
}

/** A tool's policy, or undefined if it is left out. Later sources win; within one, the tool wins over the server. */
export function policyFor(tool: string, sources: Overrides[]): Policy | undefined {
  const policy: Policy = {};
  for (const { all, tools, closed } of sources) {
    const own = tools.get(tool);
    if (own === false || (closed && !own)) return undefined;
    Object.assign(policy, all, own);
  }
  return policy;
}

function readPolicy({ effect, approval, repeatable, pinned, timeout }: Record<string, unknown>, what: string): Policy {
  const refuse = (problem: string): HaltwiseError => new HaltwiseError('CONFIG', `${what}: ${problem}.`);
  const policy: Policy = {};
  if (effect != null) {
    if (!EFFECTS.includes(effect)) throw refuse('effect must be "read", "idempotent" or "write"');
    policy.effect = effect as Effect;
  }
  if (approval != null) {
    if (typeof approval !== 'boolean' && !hasOnly(approval, APPROVAL_KEYS)) {
      throw refuse('approval must be true or false, without quotes');
    }
    policy.approval = approval as boolean | Approval;
  }
  if (repeatable != null) {
    if (typeof repeatable !== 'boolean') throw refuse('repeatable must be true or false, without quotes');
    policy.repeatable = repeatable;
  }
  if (pinned != null) {
    if (typeof pinned !== 'boolean') throw refuse('pinned must be true or false, without quotes');
    policy.pinned = pinned;
  }
  if (timeout != null) {
    if (typeof timeout === 'number' && timeout > 0 && timeout <= AMBIGUOUS_TIMEOUT) {
      throw refuse(`timeout ${timeout} needs a unit. Write "${timeout}s" or "${timeout}ms"`);
    }
    policy.timeoutMs = parseDuration(timeout as Duration, `${what}: timeout`);
  }
  return policy;
}

function hasOnly(value: unknown, keys: string[]): value is Record<string, unknown> {
  return isObject(value) && Object.keys(value).every((key) => keys.includes(key));
}

// Each client has its own name for these lists. Keys are compared in lower case, without `_` and `-`.
const OFF = '(?:disabled?|excluded?|block(?:ed)?|deny|denied|disallow(?:ed)?|forbidden|hidden|ignored?|rejected|black)';
const ON = '(?:enabled?|included?|allow(?:ed)?|only|white)';
const TOOLS_OFF = new RegExp(`^(?:${OFF}(?:list(?:ed)?)?tools|tools?${OFF}(?:list)?|${OFF}(?:list)?|permissionsdeny)$`);
const TOOLS_ON = new RegExp(`^(?:${ON}(?:list(?:ed)?)?tools|tools?${ON}(?:list)?|include)$`);
const SERVERS_OFF = new RegExp(`^(?:${OFF}(?:mcp)?(?:json)?servers|mcp${OFF})$`);
const SERVERS_ON = new RegExp(`^(?:${ON}(?:mcp)?servers|mcp${ON})$`);
/** At the top of a file, `allowedTools` and the like mean "run without asking", and restrict nothing. */
const TOOLS_ON_EVERYWHERE = /^(?:included?|enabled?)tools$/;
const NOT_A_FILTER = /^tools$|approv|trust|always|timeout/;

/**
 * Reads the lists with which other clients switch tools and servers off, in a server's entry and at the top of the
 * file. It gives a test of a tool's name, or undefined if the whole server is off.
 */
export function readRestrictions(
  config: Record<string, unknown>,
  server: string,
  entry: Record<string, unknown>,
): ((tool: string) => boolean) | undefined {
  const what = `MCP server ${JSON.stringify(server)}`;
  const own = Object.entries(entry);
  const nested = ['mcp', 'tools', 'permissions'].flatMap((key) =>
    Object.entries(isObject(config[key]) ? config[key] : {}).map(([inner, list]): Field => [`${key}.${inner}`, list]),
  );
  const top = [...Object.entries(config), ...nested];
  const isKept = (names: string[], off: string[][], on: string[][]): boolean =>
    !off.some((list) => matches(names, list)) && on.every((list) => matches(names, list));

  const inFile = (pattern: RegExp): string[][] => readLists(top, pattern, 'The MCP configuration');
  if (!isKept([server], inFile(SERVERS_OFF), inFile(SERVERS_ON))) return undefined;

  for (const [key, value] of own) {
    const plain = plainKey(key);
    const isKnown = TOOLS_OFF.test(plain) || TOOLS_ON.test(plain) || NOT_A_FILTER.test(plain);
    if (isKnown || !plain.includes('tool') || typeof value !== 'object' || !Object.keys(value ?? {}).length) continue;
    const fix = 'Write it as includeTools or excludeTools, or remove it';
    throw new HaltwiseError('CONFIG', `${what}: ${key} may restrict its tools, and is not understood. ${fix}.`);
  }
  const off = [...readLists(own, TOOLS_OFF, what), ...inFile(TOOLS_OFF)];
  const on = [...readLists(own, TOOLS_ON, what), ...inFile(TOOLS_ON_EVERYWHERE)];
  const prefixes = ['', `${server}_`, `${server}__`, `${server}/`, `mcp_${server}_`, `mcp__${server}__`];
  return (tool) => isKept([...prefixes.map((prefix) => prefix + tool), `mcp__${server}`], off, on);
}

type Field = [key: string, value: unknown];

function plainKey(key: string): string {
  return key.toLowerCase().replace(/[^a-z]/g, '');
}

function readLists(fields: Field[], pattern: RegExp, what: string): string[][] {
  return fields.flatMap(([key, list]) => {
    if (list == null || typeof list === 'boolean' || !pattern.test(plainKey(key))) return [];
    if (Array.isArray(list) && list.every((name) => typeof name === 'string')) return [list];
    throw new HaltwiseError('CONFIG', `${what}: ${key} must be a list of names, such as ["delete_file"].`);
  });
}

/** An entry of a list is a name or a pattern such as `write_*`. Some clients add arguments in brackets. */
function matches(names: string[], list: string[]): boolean {
  const patterns = list.map((pattern) => pattern.replace(/\(.*/s, '').trim()).filter(Boolean);
  const isMatch = picomatch(patterns, { bash: true, dot: true, nonegate: true });
  return names.some((name) => isMatch(name));
}
