import type { RunEvent, Spend } from '../contracts/events.js';
import type { Usage } from '../contracts/outcome.js';
import type { State } from './state.js';

export const NOTHING_USED: Usage = { steps: 0, toolCalls: 0, inputTokens: 0, outputTokens: 0, ms: 0 };

/** The run's usage over all turns. The time before a `resumed` or `queued` event was spent waiting, and is left out. */
export function usageAfter(state: State, event: RunEvent): Usage {
  const isActive = state.status === 'running' && !event.mail && event.type !== 'resumed' && event.type !== 'queued';
  const usage = isActive && event.at > state.at ? plus(state.usage, { ms: event.at - state.at }) : state.usage;
  switch (event.type) {
    case 'model_replied':
      return plus(usage, event.usage, event.direct ? 0 : 1);
    case 'model_failed':
    case 'answer_read':
    case 'verifier_replied':
      return event.usage ? plus(usage, event.usage) : usage;
    case 'compacted':
      return event.summary?.usage ? plus(usage, event.summary.usage) : usage;
    case 'child_reported': {
      const counted = state.calls.open.find(({ call }) => call.id === event.call)?.child?.usage;
      return plus(usage, spentSince(event.child.usage, counted));
    }
    case 'call_finished':
      return event.attempts > 0 ? plus(usage, { toolCalls: 1 }) : usage;
    default:
      return usage;
  }
}

/** A report holds all that a sub-agent has used, so only what is new since its last report is added. */
function spentSince(total: Spend, counted: Spend | undefined): Spend {
  const since = { ...total };
  for (const name of ['inputTokens', 'outputTokens', 'cachedInputTokens', 'costUsd'] as const) {
    if (total[name] !== undefined) since[name] = total[name] - (counted?.[name] ?? 0);
  }
  return since;
}

function plus(usage: Usage, more: Partial<Usage>, steps = 0): Usage {
  const sum = (a: number | undefined, b: number | undefined): number | undefined =>
    b === undefined ? a : (a ?? 0) + b;
  return {
    steps: usage.steps + steps,
    toolCalls: usage.toolCalls + (more.toolCalls ?? 0),
    inputTokens: usage.inputTokens + (more.inputTokens ?? 0),
    outputTokens: usage.outputTokens + (more.outputTokens ?? 0),
    cachedInputTokens: sum(usage.cachedInputTokens, more.cachedInputTokens || undefined),
    costUsd: sum(usage.costUsd, more.costUsd),
    ms: usage.ms + (more.ms ?? 0),
    estimated: usage.estimated ?? more.estimated,
  };
}
