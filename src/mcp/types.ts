import type { Duration } from '../core/contracts/limits.js';
import type { Approval, Effect, Tool } from '../core/contracts/tool.js';

export interface McpOverride {
  /** Default: `read` if the server calls the tool read-only, else `write`. */
  effect?: Effect;
  /** Default: `true`, unless the effect is `read`. */
  approval?: boolean | Approval;
  /** Identical calls are meant to recur, as in scrolling. */
  repeatable?: boolean;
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
}

export interface McpConnection {
  tools: Record<string, Tool>;
  /** Where each of `tools` comes from, and what its server calls it. */
  origins: Record<string, { server: string; tool: string }>;
  /** What the servers say about using their tools, for the agent's `instructions`. Empty if they say nothing. */
  instructions: string;
  /** Ends the sessions and stops the servers that were started. */
  close(): Promise<void>;
}
