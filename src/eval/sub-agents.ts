// An eval reaches into sub-agents, since what must not run or notify in an agent must not do so in them either.
import { findSource } from '../agent/sub-agent.js';
import { changeTools, toolsFor } from '../agent/tools.js';
import type { Agent, Tools } from '../agent/types.js';
import type { JsonObject } from '../core/base/json.js';
import { MOST_DEPTH } from '../features/sub-agents/delegation.js';

type AnyTool = Tools[string];

/** The same tool with its sub-agent changed. Undefined if it has none. */
export function withSubAgent(tool: AnyTool, change: (agent: Agent) => Agent): AnyTool | undefined {
  const source = findSource(tool);
  return source && ({ ...tool, run: change(source.agent).asTool(source.options).run } as AnyTool);
}

/** The tools of an agent and of all its sub-agents, with their names. */
export async function allTools(agent: Agent, context: JsonObject, depth = 0): Promise<[string, AnyTool][]> {
  const tools = Object.entries(await toolsFor(agent.options.tools, context));
  const children = depth < MOST_DEPTH ? tools.flatMap(([, tool]) => findSource(tool)?.agent ?? []) : [];
  return [...tools, ...(await Promise.all(children.map((child) => allTools(child, context, depth + 1)))).flat()];
}

/** The same agent without what tells others of its runs, or of its sub-agents' runs. */
export function silent(agent: Agent): Agent {
  const tools = changeTools(agent.options.tools, (own) =>
    Object.fromEntries(Object.entries(own).map(([name, tool]) => [name, withSubAgent(tool, silent) ?? tool])),
  );
  return agent.with({ tools, onEvent: undefined, telemetry: undefined });
}
