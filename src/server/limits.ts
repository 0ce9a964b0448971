// How far a caller may set a run's limits.
import { type Budget, type LimitOptions, type Limits, resolveLimits } from '../core/contracts/limits.js';
import type { Caller } from './access.js';
import { Refusal } from './errors.js';

/** Whose request it is. `lifted` is an operator's that says `aboveAgent`. */
export type Standing = 'owner' | 'operator' | 'lifted';

export function rankCaller({ operator }: Caller<unknown>, aboveAgent = false): Standing {
  if (operator) return aboveAgent ? 'lifted' : 'operator';
  if (aboveAgent) throw new Refusal('NOT_OPERATOR', "Only an operator can raise a limit above the agent's.");
  return 'owner';
}

const HOW_TO_RAISE = 'An operator can resume the run with a higher limit and "aboveAgent": true.';

/**
 * The changes to a run's limits that a request comes to. The agent's limits bound what callers can spend, so none ends
 * above them unless an operator has lifted it, or it is a total that the run already has.
 */
export function limitsWithin(
  agent: Limits,
  run: Limits,
  asked: LimitOptions = {},
  standing: Standing = 'owner',
): LimitOptions {
  const wanted = resolveLimits(run, asked);
  const changes: Partial<Limits> = {};
  for (const name of Object.keys({ ...agent, ...wanted }) as (keyof Limits)[]) {
    if (name === 'total') continue;
    const most = agent[name] ?? Infinity;
    const value = asked[name] === undefined ? Math.min(most, run[name] ?? Infinity) : (wanted[name] as number);
    if (value > most && standing !== 'lifted') {
      const unit = name === 'time' ? ' ms' : '';
      throw new Refusal(
        'BAD_REQUEST',
        `limits.${name} cannot be above the agent's, which is ${most}${unit}. ${HOW_TO_RAISE}`,
      );
    }
    if (value !== run[name]) changes[name] = value;
  }
  const total = totalWithin(agent.total ?? {}, run.total ?? {}, asked.total ?? {}, standing);
  return Object.keys(total).length > 0 ? { ...changes, total } : changes;
}

/** A run keeps a total that was raised. Only an operator may ask for more than the run has. */
function totalWithin(agent: Budget, run: Budget, asked: Budget, standing: Standing): Budget {
  const changes: Budget = {};
  for (const name of ['tokens', 'costUsd'] as const) {
    const has = run[name] ?? agent[name];
    const value = asked[name] ?? has;
    if (value === undefined || value === run[name]) continue;
    const most = Math.max(has ?? Infinity, standing === 'owner' ? 0 : (agent[name] ?? Infinity));
    if (value > most && standing !== 'lifted') {
      throw new Refusal('BAD_REQUEST', `limits.total.${name} cannot be raised above ${most}. ${HOW_TO_RAISE}`);
    }
    changes[name] = value;
  }
  return changes;
}
