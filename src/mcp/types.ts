import type { JsonObject } from '../core/base/json.js';
import type { Duration } from '../core/contracts/limits.js';
import type { Approval, Effect, JobAddress, Tool } from '../core/contracts/tool.js';

export interface McpOverride {
  /** Default: `read` if the server calls the tool read-only, else `write`. */
  effect?: Effect;
  /** Default: `true`, unless the effect is `read`. */
  approval?: boolean | Approval;
  /** Identical calls are meant to recur, as in scrolling. */
  repeatable?: boolean;
  /** With tool search, it is always offered. */
  pinned?: boolean;
  /** For one call, counted from the server's last report of progress. Default `'60s'`. */
  timeout?: Duration;
}

export interface McpServerOverride extends McpOverride {
  /** By the server's own name for each tool; `false` leaves one out. A list keeps only the tools that it names. */
  tools?: Record<string, McpOverride | false> | readonly string[];
}

/** A server has either a `command` or a `url`. Its text may hold `${NAME}` and `${NAME:-default}`. */
export interface McpServerConfig extends McpServerOverride {
  type?: 'stdio' | 'http' | 'streamable-http';
  command?: string;
  args?: readonly string[];
  /** The server inherits only the basics, such as PATH and HOME. */
  env?: Record<string, string>;
  cwd?: string;
  url?: string;
  headers?: Record<string, string>;
  /** For an authorization server that does not register clients by itself, or to ask for more scopes. */
  oauth?: false | { clientId?: string; clientSecret?: string; scopes?: readonly string[]; callbackPort?: number };
  disabled?: boolean;
  /** Names, or patterns such as `read_*`. Only these tools are offered. */
  includeTools?: readonly string[];
  /** Names or patterns. These tools are never offered. */
  excludeTools?: readonly string[];
}

export interface McpConfig {
  mcpServers: Record<string, McpServerConfig>;
}

export interface McpOptions {
  /** Names that the agent's other tools have taken. */
  reserved?: readonly string[];
  /** By server name. These win over the configuration's own. */
  overrides?: Record<string, McpServerOverride>;
  /** For a server to start and list its tools. Default `'30s'`. */
  connectTimeout?: Duration;
  /** Gives up connecting. */
  signal?: AbortSignal;
  /** Lets users sign in to the servers that have a `url` and no `Authorization` header. */
  oauth?: McpOAuthOptions;
}

export interface McpOAuthOptions {
  /** The route of your app to which the browser comes back. It calls `finishSignIn`. */
  redirectUrl?: string;
  /** For a program on the user's own machine: shows the link. The browser then comes back to this process. */
  show?(link: string, server: string): unknown;
  /** Where tokens are kept: a folder, or a store that your processes share. Default: memory. */
  store?: string | McpTokenStore;
  /** Your app's name, on the page where the user consents. */
  clientName?: string;
  /** Where your app publishes its client metadata, for authorization servers that take a URL as a client's id. */
  clientMetadataUrl?: string;
}

/** Text by key, as in a `Map`. Each method may return a promise. The values are secrets. */
export interface McpTokenStore {
  get(key: string): string | null | undefined | Promise<string | null | undefined>;
  set(key: string, value: string): unknown;
  delete(key: string): unknown;
}

/** The `info` of a pending job that an MCP tool waits for. `message` is the server's own text. */
export type McpWait = { server: string; message: string } & (
  | { kind: 'link'; url: string }
  | { kind: 'form'; schema: JsonObject /** What was wrong with the last reply. */; problem?: string }
  | { kind: 'task' }
);

export interface McpConnection {
  /** The tools as the servers last listed them. Each read gives the latest. */
  readonly tools: Record<string, Tool>;
  /** The latest tools of a run with this owner, for an agent's `tools` function. With OAuth, owners may have different ones. */
  toolsFor(owner: string | undefined): Promise<Record<string, Tool>>;
  /** Where each of `tools` comes from, and what its server calls it. */
  readonly origins: Record<string, { server: string; tool: string }>;
  /** What the servers say about using their tools, for the agent's `instructions`. Empty if they say nothing. */
  instructions: string;
  /** A link with which a user signs in ahead of any run, as on a page of settings. */
  startSignIn(server: string, user?: { owner?: string }): Promise<string>;
  /**
   * Takes the URL to which the browser came back, and keeps the user's tokens. `owner` must be the user whom your app
   * has authenticated in that browser. It gives the job that waits for the sign-in, if there is one.
   */
  finishSignIn(url: string | URL, user?: { owner?: string }): Promise<JobAddress | undefined>;
  /** Forgets a user's tokens. */
  signOut(server: string, user?: { owner?: string }): Promise<void>;
  /** Ends the sessions and stops the servers that were started. */
  close(): Promise<void>;
}
