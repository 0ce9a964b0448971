// The limit that stopped a run, and how far the server lets the reader raise it.
import type { LimitOptions, Limits } from '../../core/contracts/limits.js';
import { totalBehind } from '../../core/log/budget.js';
import type { State } from '../../core/log/state.js';
import type { Text } from '../text/en.js';

export interface Raise {
  name: keyof Text['run']['limits'];
  /** These four are in the field's unit, which for time is seconds. */
  now: number;
  ofAgent: number;
  /** The highest that this reader may set. */
  most: number;
  suggested: number;
  isWhole: boolean;
  /** Continuing with the same limit would do nothing, since no new allowance resets it. */
  isTotal: boolean;
  limitsFor(value: number): LimitOptions;
}

const LIMIT_OF_REASON = new Map<string, 'steps' | 'toolCalls' | 'time' | 'tokens' | 'costUsd'>([
  ['steps', 'steps'],
  ['tool_calls', 'toolCalls'],
  ['time', 'time'],
  ['tokens', 'tokens'],
  ['cost', 'costUsd'],
]);

export function raiseFor(state: State, agent: Limits, isOperator: boolean): Raise | undefined {
  const reason = state.halt?.reason.code ?? '';
  const name = LIMIT_OF_REASON.get(reason);
  if (!name) return undefined;
  const { limits } = state.config;
  const isWhole = name !== 'costUsd' && name !== 'time';
  const total = totalBehind(state, reason);
  if (total) {
    const now = limits.total?.[total] ?? 0;
    return {
      name: total === 'tokens' ? 'totalTokens' : 'totalCostUsd',
      now,
      ofAgent: agent.total?.[total] ?? Infinity,
      most: isOperator ? Infinity : now,
      suggested: 2 * now,
      isWhole,
      isTotal: true,
      limitsFor: (value) => ({ total: { [total]: value } }),
    };
  }
  const unit = name === 'time' ? 1000 : 1;
  const now = (limits[name] ?? Infinity) / unit;
  const ofAgent = (agent[name] ?? Infinity) / unit;
  return {
    name,
    now,
    ofAgent,
    most: isOperator ? Infinity : ofAgent,
    suggested: now,
    isWhole,
    isTotal: false,
    limitsFor: (value) => ({ [name]: name === 'time' ? Math.round(value * unit) : value }),
  };
}
