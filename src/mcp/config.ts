import { HaltwiseError } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
import { type Overrides, readOverrides } from './overrides.js';
import { type Secrets, secretKeeper } from './secrets.js';

export type Address =
  | { command: string; args: string[]; env: Record<string, string>; cwd: string | undefined }
  | { url: URL; headers: Record<string, string> };

export interface Server {
  name: string;
  address: Address;
  overrides: Overrides;
  secrets: Secrets;
}

const EXAMPLE = '{ "mcpServers": { "name": { "command": "...", "args": [] } } }';
const VARIABLE = /\$\{(?:env:)?([^}]+?)(?::-([^}]*))?\}/g;

/** The entries by server name. VS Code keeps them under `servers`. */
export function entriesOf(config: unknown): Record<string, unknown> {
  const entries = isObject(config) ? (config.mcpServers ?? config.servers) : undefined;
  if (isObject(entries)) return entries;
  throw new HaltwiseError('CONFIG', `The MCP configuration must have the form ${EXAMPLE}.`);
}

/** The enabled servers, checked. Keys that other clients use are ignored. No error quotes a value. */
export function readServers(config: unknown): Server[] {
  return Object.entries(entriesOf(config)).flatMap(([name, entry]) => {
    const what = `MCP server ${JSON.stringify(name)}`;
    if (!isObject(entry)) throw new HaltwiseError('CONFIG', `${what} must be an object with a command or a url.`);
    const { disabled, enabled } = entry;
    if (typeof (disabled ?? false) !== 'boolean' || typeof (enabled ?? true) !== 'boolean') {
      throw new HaltwiseError('CONFIG', `${what}: disabled must be true or false, without quotes.`);
    }
    if (disabled || enabled === false) return [];
    const secrets = secretKeeper();
    return [{ name, secrets, address: readAddress(entry, what, secrets), overrides: readOverrides(entry, what) }];
  });
}

function readAddress(entry: Record<string, unknown>, what: string, secrets: Secrets): Address {
  const refuse = (problem: string): HaltwiseError => new HaltwiseError('CONFIG', `${what}: ${problem}.`);
  const text = (value: unknown, field: string): string => {
    if (!['string', 'number', 'boolean'].includes(typeof value)) throw refuse(`${field} must be text`);
    return String(value).replace(VARIABLE, (_all, name: string, fallback: string | undefined) => {
      const found = process.env[name] || (fallback ?? process.env[name]);
      if (found === undefined) throw refuse(`${field} needs the environment variable ${name}. Set it`);
      secrets.add(name, found);
      return found;
    });
  };
  const table = (field: 'env' | 'headers'): Record<string, string> => {
    const values = entry[field] ?? {};
    if (!isObject(values)) throw refuse(`${field} must be an object of names and values`);
    const pairs = Object.entries(values).map(([name, value]) => [name, text(value, `${field}.${name}`)] as const);
    for (const [name, value] of pairs) secrets.add(name, value);
    return Object.fromEntries(pairs);
  };

  const location = entry.url ?? entry.httpUrl ?? entry.serverUrl;
  if (entry.type === 'sse')
    throw refuse("the old SSE transport is not supported. Use the server's streamable HTTP url");
  if (Boolean(entry.command) === Boolean(location)) throw refuse('give it either a command or a url');

  if (entry.command) {
    const args = entry.args ?? [];
    if (!Array.isArray(args)) throw refuse('args must be a list, such as ["-y", "some-server"]');
    return {
      command: text(entry.command, 'command').trim(),
      args: args.map((arg) => text(arg, 'each of args')),
      env: table('env'),
      cwd: entry.cwd ? text(entry.cwd, 'cwd') : undefined,
    };
  }

  const href = text(location, 'url');
  const url = URL.canParse(href) ? new URL(href) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw refuse('url must start with http:// or https://');
  if (url.username || url.password) throw refuse('url cannot hold a user or password. Use an Authorization header');
  for (const [name, value] of url.searchParams) secrets.add(name, value);
  const headers = table('headers');
  for (const [name, value] of Object.entries(headers)) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw refuse('a name in headers holds a character that HTTP forbids');
    if (/[^\t\x20-\x7e\x80-\xff]/.test(value.trim()))
      throw refuse(`headers.${name} holds a character that HTTP forbids`);
  }
  return { url, headers };
}
