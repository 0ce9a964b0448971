import { changeTools } from '../agent/tools.js';
import type { Agent } from '../agent/types.js';
import { withSubAgent } from './sub-agents.js';

/** The same agent without what tells others of its runs, or of its sub-agents' runs. */
export function silent(agent: Agent): Agent {
  const tools = changeTools(agent.options.tools, (own) =>
    Object.fromEntries(Object.entries(own).map(([name, tool]) => [name, withSubAgent(tool, silent) ?? tool])),
  );
  return agent.with({ tools, onEvent: undefined, telemetry: undefined });
}
