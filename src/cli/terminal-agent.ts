import { createAgent } from '../agent/create-agent.js';
import type { Agent } from '../agent/types.js';
import { readAgentsFile, workspaceTools } from '../tools/index.js';
import type { AgentFlags } from './flags.js';
import { TERMINAL_AGENT, terminalInstructions } from './instructions.js';

/** The agent that runs when no file names one: five tools on one folder, with limits that suit coding. */
export async function terminalAgent(cwd: string, { allow, allowNetwork, readOnly }: AgentFlags): Promise<Agent> {
  return createAgent({
    name: TERMINAL_AGENT,
    instructions: terminalInstructions(readOnly === true, await readAgentsFile(cwd)),
    tools: workspaceTools({ cwd, allow, network: allowNetwork }),
    limits: { steps: 200, toolCalls: 400, time: '1h' },
  });
}
