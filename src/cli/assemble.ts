import { join } from 'node:path';
import { changeTools, toolsFor } from '../agent/tools.js';
import type { Agent, AgentOptions, Tools } from '../agent/types.js';
import type { GoalOption } from '../core/contracts/requests.js';
import type { McpConnection } from '../mcp/types.js';
import { usage } from './failure.js';
import { type AgentFlags, type DriveFlags, fromOrigin, workingFolder } from './flags.js';
import { modelOptions } from './model.js';
import { loadApiTools } from './openapi.js';
import { findHome, makeHome, type Place } from './store.js';
import { checkGoal, terminalAgent, workspaceOptions } from './terminal-agent.js';
import { inline } from './view/safe.js';

export interface Assembly {
  agent: Agent;
  /** What the user should know before it runs. */
  warnings: string[];
  close(): Promise<void>;
}

/** The agent of a file, or else the terminal agent, as the flags would have it. */
export async function assemble(flags: AgentFlags, own: Agent | undefined, { store }: Place): Promise<Assembly> {
  const { check = [], readOnly } = flags;
  const cwd = workingFolder(flags);
  if (own) refuseStrayFlags(flags);
  const changes: Partial<AgentOptions> = { store, ...modelOptions(flags, own) };
  if (flags.ask === false) changes.askUser = false;
  const base = own ?? (await terminalAgent(cwd, flags));

  const warnings: string[] = [];
  if (check.length > 0 || (!own && !readOnly)) {
    const { commandCheck } = await import('../tools/index.js');
    // A check goes by its command, so that no other command can verify the goal when the run is resumed.
    const checks = check.map((command) => [command, commandCheck(command, workspaceOptions(cwd, flags))]);
    changes.checks = { ...base.options.checks, ...Object.fromEntries(checks) };
    warnings.push(...(await checkSandbox(flags)));
  }

  const api = await loadApiTools(flags);
  const offered = (tools: Tools): Tools =>
    Object.fromEntries(Object.entries(tools).filter(([, { effect }]) => !readOnly || effect === 'read'));
  const tools = changeTools(base.options.tools, (mine) => offered(joinTools(mine, api, 'the API')));
  if (flags.mcp === undefined) return { agent: base.with({ ...changes, tools }), warnings, async close() {} };

  const mcp = await connectServers(flags.mcp, flags, Object.keys({ ...base.options.tools, ...api }));
  // A server's list of tools may change while the conversation goes on.
  changes.tools = async (context, { owner }) =>
    offered(joinTools(await toolsFor(tools, context, owner), await mcp.toolsFor(owner), 'an MCP server'));
  if (mcp.instructions) changes.instructions = followedBy(base.options.instructions, mcp.instructions);
  try {
    return { agent: base.with(changes), warnings, close: () => mcp.close() };
  } catch (error) {
    await mcp.close();
    throw error;
  }
}

function refuseStrayFlags(flags: AgentFlags): void {
  const forCommands = {
    '--allow': flags.allow,
    '--allow-network': flags.allowNetwork,
    '--env': flags.env,
    '--no-sandbox': flags.sandbox === false,
  };
  const stray = !flags.check && Object.entries(forCommands).find(([, isGiven]) => isGiven)?.[0];
  if (stray) throw usage(`${stray} is for the terminal agent and for --check. An agent file sets up its own tools.`);
  if (flags.allow?.some((rule) => !rule.startsWith('read:'))) {
    throw usage('With an agent file, --allow only opens files to a check, as in --allow read:.env.');
  }
}

/** Gives what the user should know of the commands. Throws if they would have to run unasked, and cannot. */
async function checkSandbox(flags: AgentFlags): Promise<string[]> {
  if (flags.sandbox === false) return ['Commands are not sandboxed. They can do whatever you can.'];
  const { sandboxed, reason } = await (await import('../tools/index.js')).sandboxStatus();
  if (sandboxed) return [];
  const fix = 'To run them unasked, with all your rights, add --no-sandbox.';
  const flag = flags.check ? '--check' : flags.yes && '--yes';
  if (flag) throw usage(`${flag} needs a sandbox for its commands, and there is none: ${reason}. ${fix}`);
  return [`Commands are not sandboxed: ${reason}. They can do whatever you can, so each needs your approval. ${fix}`];
}

function joinTools(own: Tools, added: Tools, source: string): Tools {
  const taken = Object.keys(added).find((name) => Object.hasOwn(own, name));
  if (taken) throw usage(`The agent and ${source} both have a tool "${taken}". Rename one, or leave it out.`);
  return { ...own, ...added };
}

async function connectServers(file: string, flags: AgentFlags, reserved: string[]): Promise<McpConnection> {
  const { connectMcp } = await import('../mcp/index.js');
  const home = findHome(flags);
  function show(link: string, server: string): void {
    // Git must ignore the folder before a token is put there.
    makeHome(home);
    process.stderr.write(`Open this link to sign in to ${inline(server)}:\n${inline(link)}\n`);
  }
  const isPresent = process.stdin.isTTY && process.stderr.isTTY;
  return connectMcp(fromOrigin(file), { reserved, oauth: { store: join(home, 'mcp'), ...(isPresent && { show }) } });
}

function followedBy(own: AgentOptions['instructions'], more: string): AgentOptions['instructions'] {
  const joined = (first = ''): string => `${first}\n\n${more}`.trimStart();
  return typeof own === 'function' ? async (context) => joined(await own(context)) : joined(own);
}

/** Listed goals stand for the task. A check stands beside it. */
export function collectGoals(
  task: string,
  { goal = [], check = [] }: Pick<DriveFlags, 'goal' | 'check'>,
): GoalOption[] | undefined {
  if (goal.length + check.length === 0) return undefined;
  return [
    ...(goal.length > 0 ? goal : [{ text: task, bare: true }]),
    ...[...new Set(check)].map((command) => ({ text: checkGoal(command), check: command })),
  ];
}
