// Reads an MCP configuration, as this package and other clients write it.

import { isUtf8 } from 'node:buffer';
import { readFile, stat } from 'node:fs/promises';
import type { ParseError } from 'jsonc-parser';
import { HaltwiseError, messageOf } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
import { type Overrides, readOverrides, readRestrictions } from './policy.js';
import { createSecrets, type Secrets } from './secrets.js';

export type Address =
  | { command: string; args: string[]; env: Record<string, string>; cwd: string | undefined }
  | { url: URL; headers: Record<string, string>; oauth: OAuthSettings | undefined };

export interface OAuthSettings {
  clientId?: string;
  clientSecret?: string;
  scope?: string;
  callbackPort?: number;
}

export interface Server {
  name: string;
  address: Address;
  overrides: Overrides;
  /** Whether the lists that other clients use leave this tool on. */
  allows(tool: string): boolean;
  secrets: Secrets;
}

const MAX_BYTES = 16 * 2 ** 20;
const SHORTEST_KEY = 16;
const EXAMPLE = '{ "mcpServers": { "name": { "command": "...", "args": [] } } }';
const VARIABLE = /\$\{(?:env:)?([^}]+?)(?::-([^}]*))?\}/g;

/** Reads JSON as editors save it: with comments and trailing commas. No error quotes the file. */
export async function readConfigFile(path: string): Promise<unknown> {
  const refuse = (problem: string): HaltwiseError => new HaltwiseError('CONFIG', `The MCP file ${path} ${problem}.`);
  const unreadable = (error: NodeJS.ErrnoException): never => {
    throw refuse(error.code === 'ENOENT' ? 'does not exist. Check the path' : `cannot be read: ${messageOf(error)}`);
  };
  const stats = await stat(path).catch(unreadable);
  if (stats.isDirectory() || stats.size > MAX_BYTES) throw refuse('is a folder or too large. Name a JSON file');
  const bytes = await readFile(path).catch(unreadable);
  if (!isUtf8(bytes)) throw refuse('is not UTF-8 text. Save it as UTF-8');

  const text = new TextDecoder().decode(bytes);
  const { parse, printParseErrorCode, visit } = await import('jsonc-parser');
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (errors[0]) {
    const lines = text.slice(0, errors[0].offset).split(/\r\n?|\n/);
    const problem = printParseErrorCode(errors[0].error).replace(/(?<=.)[A-Z]/g, ' $&');
    const column = (lines.at(-1)?.length ?? 0) + 1;
    throw refuse(`is not valid JSON: ${problem.toLowerCase()} at line ${lines.length}, column ${column}`);
  }
  const repeated = findRepeatedKey(text, visit);
  if (repeated) throw refuse(`has ${repeated} twice. Remove or rename one`);
  return value;
}

/** JSON lets the later of two equal keys win, which would drop a server or an override unnoticed. */
function findRepeatedKey(text: string, visit: typeof import('jsonc-parser').visit): string | undefined {
  const objects: Set<string>[] = [];
  let repeated: string | undefined;
  visit(text, {
    onObjectBegin: () => void objects.push(new Set()),
    onObjectEnd: () => void objects.pop(),
    onObjectProperty(key) {
      if (objects.at(-1)?.has(key) && key !== '//') repeated ??= JSON.stringify(key);
      objects.at(-1)?.add(key);
    },
  });
  return repeated;
}

/** The entries by server name. VS Code keeps them under `servers`. */
export function findEntries(config: unknown): Record<string, unknown> {
  const entries = isObject(config) ? (config.mcpServers ?? config.servers) : undefined;
  if (isObject(entries)) return entries;
  throw new HaltwiseError('CONFIG', `The MCP configuration must have the form ${EXAMPLE}.`);
}

/** The enabled servers, checked. Other clients' keys are ignored, unless they restrict. No error quotes a value. */
export function readServers(config: unknown): Server[] {
  return Object.entries(findEntries(config)).flatMap(([name, entry]) => {
    const what = `MCP server ${JSON.stringify(name)}`;
    if (!isObject(entry)) throw new HaltwiseError('CONFIG', `${what} must be an object with a command or a url.`);
    const { disabled, enabled } = entry;
    if (typeof (disabled ?? false) !== 'boolean' || typeof (enabled ?? true) !== 'boolean') {
      throw new HaltwiseError('CONFIG', `${what}: disabled must be true or false, without quotes.`);
    }
    const allows = !disabled && enabled !== false && readRestrictions(config as Record<string, unknown>, name, entry);
    if (!allows) return [];
    const secrets = createSecrets();
    return [
      { name, secrets, allows, address: readAddress(entry, what, secrets), overrides: readOverrides(entry, what) },
    ];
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
    const given = entry.args ?? [];
    if (!Array.isArray(given)) throw refuse('args must be a list, such as ["-y", "some-server"]');
    const args = given.map((arg) => text(arg, 'each of args'));
    secrets.addArguments(args);
    return {
      command: text(entry.command, 'command').trim(),
      args,
      env: table('env'),
      cwd: entry.cwd ? text(entry.cwd, 'cwd') : undefined,
    };
  }

  const href = text(location, 'url');
  const url = URL.canParse(href) ? new URL(href) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw refuse('url must start with http:// or https://');
  if (url.username || url.password) throw refuse('url cannot hold a user or password. Use an Authorization header');
  for (const [name, value] of url.searchParams) secrets.add(name, value);
  // Some hosted servers take their key as a part of the path.
  for (const part of url.pathname.split('/')) if (part.length >= SHORTEST_KEY) secrets.add('path', part);
  const headers = table('headers');
  for (const [name, value] of Object.entries(headers)) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw refuse('a name in headers holds a character that HTTP forbids');
    if (/[^\t\x20-\x7e\x80-\xff]/.test(value.trim()))
      throw refuse(`headers.${name} holds a character that HTTP forbids`);
  }

  const oauth = entry.oauth ?? true;
  if (typeof oauth !== 'boolean' && !isObject(oauth))
    throw refuse('oauth must be false, or an object such as { "clientId": "..." }');
  const given = isObject(oauth) ? oauth : {};
  const hasOwnToken = Object.keys(headers).some((name) => name.toLowerCase() === 'authorization');
  if (oauth === false || given.enabled === false || hasOwnToken) return { url, headers, oauth: undefined };
  const optional = (value: unknown, field: string): string | undefined =>
    value == null ? undefined : text(value, `oauth.${field}`);
  const scopes = given.scopes ?? given.scope;
  const callbackPort = Number(optional(given.callbackPort, 'callbackPort') ?? 0);
  if (!Number.isInteger(callbackPort) || callbackPort < 0 || callbackPort > 65_535)
    throw refuse('oauth.callbackPort must be a port number');
  const settings = {
    clientId: optional(given.clientId, 'clientId'),
    clientSecret: optional(given.clientSecret, 'clientSecret'),
    scope: optional(Array.isArray(scopes) ? scopes.join(' ') : scopes, 'scopes'),
    callbackPort,
  };
  return { url, headers, oauth: settings };
}
