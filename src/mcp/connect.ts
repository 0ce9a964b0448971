import type { Tool as ListedTool } from '@modelcontextprotocol/client';
import { HaltwiseError } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
import { parseDuration } from '../core/contracts/limits.js';
import { findEntries, readConfigFile, readServers } from './config.js';
import { type Origin, toolNames } from './names.js';
import { type Overrides, type Policy, policyFor, readOverrides } from './policy.js';
import { loadSdk, sessionWith, within } from './session.js';
import { type Remote, remoteTool } from './tool.js';
import type { McpConfig, McpConnection, McpOptions } from './types.js';

interface Offer {
  remote: Remote;
  listed: ListedTool;
  policy: Policy;
}

/**
 * Connects to every server in a configuration, or in the JSON file at a path, and gives their tools.
 * If one cannot be reached, it stops the others and throws a `CONFIG` error.
 */
export async function connectMcp(source: McpConfig | string, options: McpOptions = {}): Promise<McpConnection> {
  const config = typeof source === 'string' ? await readConfigFile(source) : source;
  const servers = readServers(config);
  const overrides = callerOverrides(options, Object.keys(findEntries(config)));
  const connectMs = parseDuration(options.connectTimeout ?? '30s', 'connectTimeout');
  const signal = options.signal ?? new AbortController().signal;
  const sdk = await loadSdk();
  signal.throwIfAborted();

  const remotes = servers.map((server) => ({ sdk, server, connectMs, session: sessionWith(sdk, server, connectMs) }));
  const close = async (): Promise<void> => {
    await Promise.all(remotes.map(({ session }) => session.close()));
  };
  try {
    const lists = await Promise.all(
      remotes.map((remote) => offersOf(remote, overrides.get(remote.server.name), signal)),
    );
    const inUse = remotes.filter((_, index) => lists[index]?.length);
    const notes = await Promise.all(inUse.map((remote) => instructionsOf(remote, signal)));
    return { ...named(lists.flat(), options.reserved ?? []), instructions: notes.filter(Boolean).join('\n\n'), close };
  } catch (error) {
    await close();
    signal.throwIfAborted();
    throw error;
  }
}

function callerOverrides({ overrides }: McpOptions, servers: string[]): Map<string, Overrides> {
  return new Map(
    Object.entries(overrides ?? {}).map(([name, entry]) => {
      if (servers.includes(name) && isObject(entry)) return [name, readOverrides(entry, `overrides.${name}`)];
      throw new HaltwiseError('CONFIG', `overrides.${name} must be an object for one of: ${servers.join(', ')}.`);
    }),
  );
}

async function offersOf(remote: Remote, fromCaller: Overrides | undefined, signal: AbortSignal): Promise<Offer[]> {
  const { server, session, connectMs } = remote;
  const what = `MCP server ${JSON.stringify(server.name)}`;
  const { tools } = await session
    .client(signal)
    .then((client) => within(connectMs, signal, client.listTools(undefined, { timeout: 2 * connectMs })))
    .catch((error: unknown) => {
      // The cause stays out: it may quote a header.
      throw new HaltwiseError('CONFIG', `${what} did not connect: ${session.explain(error)}. Check its entry.`);
    });

  const byName = new Map(tools.map((listed) => [listed.name, listed]));
  const sources = fromCaller ? [server.overrides, fromCaller] : [server.overrides];
  // A misspelt name would leave a tool without the approval that was meant for it.
  const unknown = sources.flatMap((source) => [...source.tools.keys()]).find((name) => !byName.has(name));
  if (unknown !== undefined) {
    throw new HaltwiseError('CONFIG', `${what} has no tool "${unknown}". It has: ${[...byName.keys()].join(', ')}.`);
  }
  return [...byName.values()].flatMap((listed) => {
    const policy = policyFor(listed.name, sources);
    return policy && server.allows(listed.name) ? [{ remote, listed, policy }] : [];
  });
}

async function instructionsOf({ server, session }: Remote, signal: AbortSignal): Promise<string> {
  const text = (await session.client(signal)).getInstructions()?.trim();
  return text ? `The MCP server ${server.name} says this about its tools:\n${server.secrets.inResult(text)}` : '';
}

function named(offers: Offer[], reserved: readonly string[]): Pick<McpConnection, 'tools' | 'origins'> {
  const originOf = ({ remote, listed }: Offer): Origin => ({ server: remote.server.name, tool: listed.name });
  const names = toolNames(offers.map(originOf), reserved);
  const connection: Pick<McpConnection, 'tools' | 'origins'> = { tools: {}, origins: {} };
  offers.forEach((offer, index) => {
    const name = names[index] as string;
    connection.tools[name] = remoteTool(offer.remote, offer.listed, name, offer.policy);
    connection.origins[name] = originOf(offer);
  });
  return connection;
}
