import { HaltwiseError } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
import { type Duration, parseDuration } from '../core/contracts/limits.js';
import type { Approval, Effect } from '../core/contracts/tool.js';

export interface Policy {
  effect?: Effect;
  approval?: boolean | Approval;
  repeatable?: boolean;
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
const POLICY_KEYS = ['effect', 'approval', 'repeatable', 'timeout'];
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
      `${where}: use false, or an object with only effect, approval, repeatable and timeout.`,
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

function readPolicy({ effect, approval, repeatable, timeout }: Record<string, unknown>, what: string): Policy {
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
