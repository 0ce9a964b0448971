import type { Tool as ListedTool } from '@modelcontextprotocol/client';
import { HaltwiseError } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
import {
  checkOptions,
  FUNCTION,
  isFunction,
  isText,
  LATER,
  listOf,
  OBJECT,
  type Rule,
  type Rules,
  TEXT,
} from '../core/base/options.js';
import { parseDuration } from '../core/contracts/limits.js';
import { findEntries, readConfigFile, readServers, type Server } from './config.js';
import { Account, createFolderStore, isWebLink, SignInNeeded } from './oauth.js';
import { type Overrides, readOverrides } from './policy.js';
import { loadSdk, type Sdk, within } from './sdk.js';
import { Session } from './session.js';
import { createTools, type Remote, type Toolset } from './tool.js';
import type { McpConfig, McpConnection, McpOAuthOptions, McpOptions, McpTokenStore } from './types.js';

/** `toolsFor` reads an older list again, since a server's notice of a change can be lost. */
const LIST_AGE_MS = 60_000;
/** Past this many owners, the idle sessions that were used longest ago are closed. */
const MAX_SESSIONS = 200;

const LINK: Rule = [(value) => isText(value) && isWebLink(value), 'a URL that starts with http:// or https://'];
const OPTIONS: Rules = {
  reserved: [listOf(isText), 'a list of names'],
  overrides: OBJECT,
  connectTimeout: LATER,
  signal: [(value) => value instanceof AbortSignal, 'an AbortSignal'],
  oauth: OBJECT,
};
const OVERRIDE: Rules = { effect: LATER, approval: LATER, repeatable: LATER, timeout: LATER, tools: LATER };
const OAUTH_OPTIONS: Rules = {
  redirectUrl: LINK,
  store: [
    (value) => isText(value) || ['get', 'set', 'delete'].every((name) => isFunction(Object(value)[name])),
    "a folder's path, or an object with get, set and delete",
  ],
  show: FUNCTION,
  clientName: TEXT,
  clientMetadataUrl: LINK,
};

/**
 * Connects to every server in a configuration, or in the JSON file at a path, and gives their tools.
 * If one cannot be reached, it stops the others and throws a `CONFIG` error.
 */
export async function connectMcp(source: McpConfig | string, options: McpOptions = {}): Promise<McpConnection> {
  checkOptions(options, OPTIONS, 'connectMcp');
  checkOptions(options.oauth ?? {}, OAUTH_OPTIONS, 'connectMcp: oauth');
  const config = typeof source === 'string' ? await readConfigFile(source) : source;
  const servers = readServers(config);
  const overrides = readCallerOverrides(options, Object.keys(findEntries(config)));
  const connectMs = parseDuration(options.connectTimeout ?? '30s', 'connectTimeout');
  const { signal = new AbortController().signal, reserved = [] } = options;
  const sdk = await loadSdk();
  signal.throwIfAborted();

  const { store = new Map<string, string>() } = options.oauth ?? {};
  const oauth = options.oauth && {
    ...options.oauth,
    store: typeof store === 'string' ? createFolderStore(store) : store,
  };
  const remotes = servers.map((server) => createRemote(sdk, server, overrides.get(server.name), connectMs, oauth));
  const close = async (): Promise<void> => {
    await Promise.all(remotes.map((remote) => remote.close()));
  };
  const starting = new AbortController();
  try {
    const either = AbortSignal.any([signal, starting.signal]);
    await Promise.all(remotes.map((remote) => start(remote, oauth, either)));
  } catch (error) {
    starting.abort();
    await close();
    signal.throwIfAborted();
    throw error;
  }

  const listsFor = (owner: string | undefined): (ListedTool[] | undefined)[] =>
    remotes.map((remote) => findList(remote, owner));
  let latest = { lists: listsFor(undefined), toolset: createTools(remotes, listsFor(undefined), reserved) };
  const toolsetFor = (owner: string | undefined): Toolset => {
    const lists = listsFor(owner);
    if (lists.every((list, index) => list === latest.lists[index])) return latest.toolset;
    const toolset = createTools(remotes, lists, reserved);
    if (owner === undefined) latest = { lists, toolset };
    return toolset;
  };
  const findAccount = (name: string, who: unknown, what: string): [Session, Account] => {
    const session = remotes.find(({ server }) => server.name === name)?.sessionFor(readOwner(who, what));
    if (session?.setup.account) return [session, session.setup.account];
    throw new HaltwiseError(
      'CONFIG',
      `${what}: no server ${JSON.stringify(name)} uses OAuth. It needs a url, and the option oauth.`,
    );
  };

  return {
    get tools() {
      return toolsetFor(undefined).tools;
    },
    get origins() {
      return toolsetFor(undefined).origins;
    },
    async toolsFor(owner) {
      await Promise.all(remotes.map((remote) => updateList(remote, owner)));
      return toolsetFor(owner).tools;
    },
    instructions: joinInstructions(remotes, latest.toolset),
    async startSignIn(server, who = {}) {
      const [session, account] = findAccount(server, who, 'startSignIn');
      const refusal: unknown = await session.list().catch((error: unknown) => error);
      return await account.createLink(refusal instanceof SignInNeeded ? refusal.challenge : {});
    },
    async finishSignIn(url, who = {}) {
      const owner = readOwner(who, 'finishSignIn');
      const { searchParams } = new URL(url, 'http://localhost');
      for (const { sessionFor } of remotes) {
        const session = sessionFor(owner);
        const finished = await session.setup.account?.finish(searchParams);
        if (!finished) continue;
        session.reset();
        await session.catchUp();
        return finished.job;
      }
      throw new HaltwiseError(
        'BAD_REPLY',
        'This sign-in was begun for another user, or has ended already. Sign in again.',
      );
    },
    async signOut(server, who = {}) {
      const [session, account] = findAccount(server, who, 'signOut');
      await account.signOut();
      session.reset();
    },
    close,
  };
}

function readOwner(who: unknown, what: string): string | undefined {
  return checkOptions(who, { owner: TEXT }, what).owner as string | undefined;
}

function readCallerOverrides({ overrides }: McpOptions, servers: string[]): Map<string, Overrides> {
  return new Map(
    Object.entries(overrides ?? {}).map(([name, entry]) => {
      const what = `overrides.${name}`;
      if (servers.includes(name) && isObject(entry))
        return [name, readOverrides(checkOptions(entry, OVERRIDE, what), what)];
      throw new HaltwiseError('CONFIG', `${what} must be an object for one of: ${servers.join(', ')}.`);
    }),
  );
}

function createRemote(
  sdk: Sdk,
  server: Server,
  fromCaller: Overrides | undefined,
  connectMs: number,
  oauth: (McpOAuthOptions & { store: McpTokenStore }) | undefined,
): Remote & { close(): Promise<unknown> } {
  const { address } = server;
  const signIn = oauth && 'url' in address && address.oauth && { ...oauth, url: address.url, settings: address.oauth };
  const createSession = (owner: string | undefined): Session => {
    const secrets = server.secrets.copy();
    const account = signIn ? new Account({ ...signIn, sdk, server: server.name, owner, secrets }) : undefined;
    return new Session({ sdk, server, connectMs, secrets, account });
  };
  const shared = createSession(undefined);
  const owned = new Map<string, Session>();
  let closed = false;

  return {
    server,
    connectMs,
    overrides: fromCaller ? [server.overrides, fromCaller] : [server.overrides],
    sessionFor(owner) {
      if (owner === undefined || !signIn || closed) return shared;
      const session = owned.get(owner) ?? createSession(owner);
      owned.delete(owner);
      for (const [other, idle] of owned) {
        if (owned.size < MAX_SESSIONS) break;
        if (!idle.isBusy && owned.delete(other)) void idle.close();
      }
      owned.set(owner, session);
      return session;
    },
    close() {
      closed = true;
      return Promise.all([shared, ...owned.values()].map((session) => session.close()));
    },
  };
}

/** Lists a server's tools for the first time, and checks the overrides against them. */
async function start(remote: Remote, oauth: McpOAuthOptions | undefined, signal: AbortSignal): Promise<void> {
  const { server, connectMs } = remote;
  const session = remote.sessionFor(undefined);
  const { account } = session.setup;
  const what = `MCP server ${JSON.stringify(server.name)}`;
  const list = (): Promise<void> => within(3 * connectMs, signal, session.list());
  try {
    await list().catch(async (error: unknown) => {
      if (!(error instanceof SignInNeeded)) throw error;
      if (account?.isLocal) await account.signInLocally(error.challenge, signal).then(list);
      // With a page to come back to, each user signs in when a run needs it.
      else if (!oauth?.redirectUrl) throw error;
    });
  } catch (error) {
    const why = session.explain(error);
    const needsToken = error instanceof SignInNeeded || why.startsWith('HTTP 401');
    const fix = needsToken
      ? 'Give it a valid Authorization header, or give connectMcp oauth.redirectUrl or oauth.show'
      : 'Check its entry';
    // The cause stays out: it may quote a header.
    throw new HaltwiseError('CONFIG', `${what} did not connect: ${why}. ${fix}.`);
  }

  // A misspelt name would leave a tool without the approval that was meant for it.
  const names = session.listed?.map(({ name }) => name);
  const unknown = remote.overrides.flatMap(({ tools }) => [...tools.keys()]).find((name) => !names?.includes(name));
  if (names && unknown !== undefined) {
    throw new HaltwiseError('CONFIG', `${what} has no tool "${unknown}". It has: ${names.join(', ')}.`);
  }
}

/** An owner who has no list yet gets the one that the server shows to anyone, but never one that took another's token. */
function findList({ sessionFor }: Remote, owner: string | undefined): ListedTool[] | undefined {
  const shared = sessionFor(undefined);
  return sessionFor(owner).listed ?? (shared.setup.account?.hasUsedToken ? undefined : shared.listed);
}

/** With no list to fall back on, a failure is thrown. A run that went on without the tools would lose their open calls. */
async function updateList(remote: Remote, owner: string | undefined): Promise<void> {
  const { server, sessionFor } = remote;
  const session = sessionFor(owner);
  if (findList(remote, owner)) return await session.catchUp(LIST_AGE_MS);
  await session.list().catch(async (error: unknown) => {
    if (error instanceof SignInNeeded) {
      session.listed ??= await session.setup.account?.recallTools();
      return;
    }
    throw new HaltwiseError(
      'CONFIG',
      `MCP server ${JSON.stringify(server.name)} did not list its tools: ${session.explain(error)}. Try again.`,
    );
  });
}

function joinInstructions(remotes: Remote[], { origins }: Toolset): string {
  const inUse = new Set(Object.values(origins).map(({ server }) => server));
  const notes = remotes.flatMap(({ server: { name }, sessionFor }) => {
    const { instructions } = sessionFor(undefined);
    return instructions && inUse.has(name) ? `The MCP server ${name} says this about its tools:\n${instructions}` : [];
  });
  return notes.join('\n\n');
}
