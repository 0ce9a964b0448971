import type { Agent } from '../agent/types.js';

/** The same agent without what tells others of its runs. */
export function silent(agent: Agent): Agent {
  return agent.with({ onEvent: undefined, telemetry: undefined });
}
