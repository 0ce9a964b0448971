import { changeTools } from '../agent/tools.js';
import type { Agent, AgentOptions, GoalOption } from '../agent/types.js';
import { contains } from '../tools/paths.js';
import { usage } from './failure.js';
import { type AgentFlags, type DriveFlags, fromOrigin, workingFolder } from './flags.js';
import { modelOptions } from './model.js';
import { loadApiTools } from './openapi.js';
import { homeOf, type Place } from './store.js';
import { checkGoal, terminalAgent, workspaceOptions } from './terminal-agent.js';

export interface Assembly {
  agent: Agent;
  /** What the user should know before it runs. */
  warnings: string[];
  close(): Promise<void>;
}

/** The agent of a file, or else the terminal agent, as the flags would have it. */
export async function assemble(flags: AgentFlags, own: Agent | undefined, { store, file }: Place): Promise<Assembly> {
  const { check = [], readOnly } = flags;
  const cwd = workingFolder(flags);
  const forCommands = {
    '--allow': flags.allow,
    '--allow-network': flags.allowNetwork,
    '--env': flags.env,
    '--no-sandbox': flags.sandbox === false,
  };
  const stray = own && check.length === 0 && Object.entries(forCommands).find(([, isGiven]) => isGiven)?.[0];
  if (stray) throw usage(`${stray} is for the terminal agent and for --check. An agent file sets up its own tools.`);
  if (own && flags.allow?.some((rule) => !rule.startsWith('read:'))) {
    throw usage('With an agent file, --allow only opens files to a check, as in --allow read:.env.');
  }
  const changes: Partial<AgentOptions> = { store, ...modelOptions(flags, own) };
  if (flags.ask === false) changes.askUser = false;
  const base = own ?? (await terminalAgent(cwd, flags));

  const warnings: string[] = [];
  if (check.length > 0 || (!own && !readOnly)) {
    const { commandCheck, sandboxStatus } = await import('../tools/index.js');
    // A check goes by its command, so that no other command can verify the goal when the run is resumed.
    const checks = check.map((command) => [command, commandCheck(command, workspaceOptions(cwd, flags))]);
    changes.checks = { ...base.options.checks, ...Object.fromEntries(checks) };
    const { sandboxed, reason } = await sandboxStatus();
    if (flags.sandbox === false) warnings.push('Commands are not sandboxed. They can do whatever you can.');
    else if (!sandboxed && (check.length > 0 || flags.yes)) {
      const flag = check.length > 0 ? '--check' : '--yes';
      throw usage(
        `${flag} runs commands unasked, and there is no sandbox: ${reason}. To run them with all your rights, add --no-sandbox.`,
      );
    } else if (!sandboxed) {
      warnings.push(
        `Commands are not sandboxed: ${reason}. They can do whatever you can, so each needs your approval, unless you give --no-sandbox.`,
      );
    } else if (file && contains(cwd, file) && !contains(homeOf(flags), file)) {
      warnings.push('Commands can read and change the run store. To hide it, keep it in .haltwise/.');
    }
  }

  const api = await loadApiTools(flags);
  const reserved = Object.keys({ ...base.options.tools, ...api });
  const mcp = flags.mcp
    ? await (await import('../mcp/index.js')).connectMcp(fromOrigin(flags.mcp), { reserved })
    : undefined;
  const close = async (): Promise<void> => await mcp?.close();
  try {
    changes.tools = changeTools(base.options.tools, (own) => {
      const added = { ...api, ...mcp?.tools };
      const taken = Object.keys(added).find((name) => Object.hasOwn(own, name));
      if (taken) {
        const fix = Object.hasOwn(api, taken)
          ? 'the API. Choose other operations with --openapi-include'
          : 'an MCP server. Rename one of them';
        throw usage(`The agent has a tool "${taken}", and so has ${fix}.`);
      }
      const tools = Object.entries({ ...own, ...added });
      return Object.fromEntries(tools.filter(([, { effect }]) => !readOnly || effect === 'read'));
    });
    if (mcp?.instructions) changes.instructions = followedBy(base.options.instructions, mcp.instructions);
    return { agent: base.with(changes), warnings, close };
  } catch (error) {
    await close();
    throw error;
  }
}

function followedBy(own: AgentOptions['instructions'], more: string): AgentOptions['instructions'] {
  const joined = (first = ''): string => `${first}\n\n${more}`.trimStart();
  return typeof own === 'function' ? async (context) => joined(await own(context)) : joined(own);
}

/** Listed goals stand for the task. A check stands beside it. */
export function goalsOf(
  task: string,
  { goal = [], check = [] }: Pick<DriveFlags, 'goal' | 'check'>,
): GoalOption[] | undefined {
  if (goal.length + check.length === 0) return undefined;
  return [
    ...(goal.length > 0 ? goal : [{ text: task, bare: true }]),
    ...[...new Set(check)].map((command) => ({ text: checkGoal(command), check: command })),
  ];
}
