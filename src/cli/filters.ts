// The flags of `runs` and `stats`.
import { existsSync } from 'node:fs';
import type { StatsQuery } from '../core/contracts/stats.js';
import type { RunQuery } from '../core/contracts/store.js';
import { parseTime } from '../core/stats/periods.js';
import { usage } from './failure.js';
import { type FilterFlags, fromOrigin, omitUnset, oneOf, type PlaceFlags, queryOf } from './flags.js';

export interface ScopeFlags extends PlaceFlags, Pick<FilterFlags, 'owner' | 'name'> {
  since?: string;
  until?: string;
}

/** These flags go into the query as they are. */
type PlainFlags = Pick<
  RunQuery,
  'search' | 'doubts' | 'doubt' | 'unknown' | 'failedTool' | 'loopedTool' | 'approvals' | 'decided'
>;

export interface FindFlags extends ScopeFlags, FilterFlags, PlainFlags {
  latest?: boolean;
  proof?: string;
}

/** `--agent` is an agent's file, whose store is used, or else an agent's name. */
export function withAgentName<Flags extends ScopeFlags>(flags: Flags): Flags {
  const { agent, name } = flags;
  if (agent === undefined || /\.[cm]?[jt]sx?$/.test(agent) || (/[/\\]/.test(agent) && existsSync(fromOrigin(agent)))) {
    return flags;
  }
  if ((name ?? agent) !== agent) throw usage('--agent and --name name different agents. Give one of them.');
  return { ...flags, agent: undefined, name: agent };
}

export function scopeOf({ name, owner, since, until }: ScopeFlags): StatsQuery {
  const now = Date.now();
  const time = (flag: string, text: string | undefined): number | undefined =>
    text === undefined ? undefined : parseTime(text, flag, now, 'local');
  return omitUnset({ agent: name, owner, since: time('--since', since), until: time('--until', until) });
}

export function findQueryOf(flags: FindFlags): RunQuery {
  const { status, reason } = queryOf(flags);
  const { search, doubts, doubt, unknown, failedTool, loopedTool, approvals, decided } = flags;
  return {
    ...scopeOf(flags),
    ...(flags.latest ? { status, reason } : { turnStatus: status, turnReason: reason }),
    ...{ search, doubts, doubt, unknown, failedTool, loopedTool, approvals, decided },
    proof: oneOf('--proof', flags.proof, ['claimed', 'supported', 'verified']),
  };
}
