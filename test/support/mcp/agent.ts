import { createAgent } from 'haltwise';
import { scriptedModel } from 'haltwise/testing';

/** An agent that calls each of the tools that its task names, in turn. */
export function createCaller(mcp, options = {}) {
  const model = scriptedModel((_step, { messages }) => {
    const task = messages.findLastIndex(({ role, notice }) => role === 'user' && !notice);
    const done = messages.slice(task).filter(({ role }) => role === 'tool').length;
    const tool = messages[task].content[0].text.split(' ')[done];
    return tool ? { calls: [{ tool, args: {} }] } : 'Finished.';
  });
  const agent = createAgent({ model, tools: (_context, { owner }) => mcp.toolsFor(owner), ...options });
  return {
    agent,
    model,
    reply: ({ runId, pending }, result, more = {}) =>
      agent.resume(runId, { replies: [{ id: pending[0].id, result }], ...more }),
    approve: ({ runId, pending }) => agent.resume(runId, { replies: [{ id: pending[0].id, approved: true }] }),
    lastResult: () => model.requests.at(-1).messages.findLast(({ role }) => role === 'tool').content,
  };
}

export const statesOf = ({ status, changes }) => [status, ...changes.map(({ state }) => state)];
