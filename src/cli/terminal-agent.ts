// The agent that runs when no file names one, and every sentence that the command says to a model.

import type { Agent } from '../agent/types.js';
import type { WorkspaceOptions } from '../tools/index.js';
import type { AgentFlags } from './flags.js';

export const TERMINAL_AGENT = 'terminal';

const LOOK =
  "You work on the files of the user's folder. Paths are relative to it. " +
  'Search and read before you answer, and say only what the files show.';
const CHANGE =
  'Change files only if the task asks for it. Read a file before you edit it, keep changes small, ' +
  'and run the tests or the program to see that a change works.';

function terminalInstructions(readOnly: boolean, agentsFile: string | undefined): string {
  const own = readOnly ? `${LOOK} You cannot change anything.` : `${LOOK} ${CHANGE}`;
  return agentsFile ? `${own}\n\nThe folder's AGENTS.md says:\n\n${agentsFile}` : own;
}

export function checkGoal(command: string): string {
  return `The command \`${command}\` passes`;
}

export function workspaceOptions(cwd: string, { allow, allowNetwork, env, sandbox }: AgentFlags): WorkspaceOptions {
  return { cwd, allow, env, sandbox, network: allowNetwork };
}

/** Five tools on one folder, with limits that suit coding. */
export async function terminalAgent(cwd: string, flags: AgentFlags): Promise<Agent> {
  const { createAgent } = await import('../agent/create-agent.js');
  const { readAgentsFile, workspaceTools } = await import('../tools/index.js');
  const tools = Object.entries(workspaceTools(workspaceOptions(cwd, flags)));
  return createAgent({
    name: TERMINAL_AGENT,
    instructions: terminalInstructions(flags.readOnly === true, await readAgentsFile(cwd)),
    // The instructions rely on these, however many tools a server or an API adds.
    tools: Object.fromEntries(tools.map(([name, tool]) => [name, { ...tool, pinned: true }])),
    limits: { steps: 200, toolCalls: 400, time: '1h' },
  });
}
