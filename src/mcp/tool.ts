// Turns what servers list into an agent's tools, under names that every provider accepts.

import type { Tool as ListedTool } from '@modelcontextprotocol/client';
import { spellHidden } from '../core/base/hidden.js';
import { type JsonObject, stringify } from '../core/base/json.js';
import type { Tool } from '../core/contracts/tool.js';
import { digested, MAX_NAME_CHARS } from '../models/digested.js';
import { portableInput } from '../models/portable-schema.js';
import { runCall, waitForSignIn } from './call.js';
import type { Server } from './config.js';
import { SignInNeeded } from './oauth.js';
import { type Overrides, type Policy, policyFor } from './policy.js';
import type { Session } from './session.js';
import type { McpConnection } from './types.js';

export interface Remote {
  server: Server;
  overrides: Overrides[];
  connectMs: number;
  /** With OAuth each owner has a session of their own. Otherwise all share one. */
  sessionFor(owner: string | undefined): Session;
}

export type Toolset = Pick<McpConnection, 'tools' | 'origins'>;

const DEFAULT_TIMEOUT_MS = 60_000;
/** Each report of progress starts the time-out again, for this long in all. */
const LONGEST_CALL_MS = 3_600_000;
const RUNTIME_TOOLS = ['finish', 'update_goals', 'ask_user', 'recall', 'search_tools'];

/** `lists` has one for each server. It is undefined for a server that shows its tools only after a sign-in. */
export function createTools(
  remotes: Remote[],
  lists: (ListedTool[] | undefined)[],
  reserved: readonly string[],
): Toolset {
  const offers = remotes.flatMap((remote, index): { origin: Origin; create(name: string): Tool }[] => {
    const { server, overrides } = remote;
    const list = lists[index];
    if (!list)
      return [
        { origin: { server: server.name, tool: `sign_in_${server.name}` }, create: () => createSignInTool(remote) },
      ];
    return list.flatMap((listed) => {
      const policy = server.allows(listed.name) && policyFor(listed.name, overrides);
      const origin = { server: server.name, tool: listed.name };
      return policy ? [{ origin, create: (name) => createTool(remote, listed, name, policy) }] : [];
    });
  });
  const names = toolNames(
    offers.map(({ origin }) => origin),
    reserved,
  );
  const toolset: Toolset = { tools: {}, origins: {} };
  offers.forEach(({ origin, create }, index) => {
    const name = names[index] as string;
    toolset.tools[name] = create(name);
    toolset.origins[name] = origin;
  });
  return toolset;
}

function createTool(remote: Remote, listed: ListedTool, name: string, policy: Policy): Tool<JsonObject, JsonObject> {
  const { server } = remote;
  const { schema, restore } = portableInput(listed.inputSchema);
  const effect = policy.effect ?? (listed.annotations?.readOnlyHint === true ? 'read' : 'write');
  const approval = policy.approval ?? effect !== 'read';
  const timeoutMs = policy.timeoutMs ?? DEFAULT_TIMEOUT_MS;
  const description = listed.description || listed.title || listed.name;
  const impact = (args: JsonObject): string =>
    spellHidden(`${server.name}: ${listed.name} ${stringify(restore(args))}`);

  return {
    description: name === listed.name ? description : `${description} (${listed.name} on ${server.name})`,
    input: schema,
    effect,
    repeatable: policy.repeatable,
    pinned: policy.pinned,
    keywords: [server.name, listed.title ?? ''].filter((word) => word.trim()),
    approval: approval && { impact, ...(approval === true ? {} : approval) },
    // A call may have to restart its server first.
    timeout: Math.max(timeoutMs, LONGEST_CALL_MS) + remote.connectMs + 1000,
    run: async (args, info) =>
      await runCall({ session: remote.sessionFor(info.owner), listed, args: restore(args), effect, timeoutMs, info }),
  };
}

function createSignInTool({ server, sessionFor, connectMs }: Remote): Tool {
  return {
    description: `Asks the user to sign in to ${server.name}. Its tools are offered after that.`,
    input: { type: 'object', properties: {} },
    effect: 'read',
    // No search could find the server's own tools yet.
    pinned: true,
    timeout: DEFAULT_TIMEOUT_MS + 2 * connectMs,
    async run(_args, info) {
      const session = sessionFor(info.owner);
      try {
        await session.list();
        return `The user is signed in to ${server.name} already.`;
      } catch (error) {
        if (error instanceof SignInNeeded) return await waitForSignIn(session, error, info);
        throw new Error(`MCP server ${server.name}: ${session.explain(error)}.`);
      }
    },
  };
}

export interface Origin {
  server: string;
  tool: string;
}

/**
 * A name for each tool that every provider accepts: its own if that is free, else with the server's before it,
 * else with a digest too. The order of servers and tools plays no part, so a resumed run finds the same names.
 */
export function toolNames(origins: Origin[], reserved: readonly string[]): string[] {
  const taken = new Set([...RUNTIME_TOOLS, ...reserved]);
  const names: (string | undefined)[] = origins.map(() => undefined);
  const rounds: ((origin: Origin) => string | undefined)[] = [
    ({ tool }) => (tool === legal(tool) ? tool : undefined),
    ({ tool }) => (origins.some((other) => other.tool === legal(tool)) ? undefined : legal(tool)),
    ({ server, tool }) => legal(`${server}_${tool}`),
  ];
  for (const propose of rounds) {
    const proposed = origins.map((origin, index) => (names[index] ? undefined : propose(origin)));
    proposed.forEach((name, index) => {
      if (!name || !isTelling(name) || taken.has(name) || proposed.indexOf(name) !== proposed.lastIndexOf(name)) return;
      names[index] = name;
      taken.add(name);
    });
  }
  return origins.map(({ server, tool }, index) => names[index] ?? digested(legal(`${server}_${tool}`), [server, tool]));
}

function legal(name: string): string {
  return name.replace(/[^\w-]+/g, '_').replace(/^(?![a-zA-Z_])/, '_');
}

function isTelling(name: string): boolean {
  return name.length <= MAX_NAME_CHARS && /[a-z0-9]/i.test(name) && !(name in Object.prototype);
}
