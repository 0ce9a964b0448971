import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { connectMcp } from 'haltwise/mcp';
import { onTestFinished } from 'vitest';
import { callInfo } from '../../tools/support.js';

const { resolve } = createRequire(import.meta.url);
const EVERYTHING = '@modelcontextprotocol/server-everything/dist';
const node = (...args) => ({ command: process.execPath, args });

export const everything = () => node(resolve(`${EVERYTHING}/index.js`), 'stdio');
export const filesystem = (folder) => node(resolve('@modelcontextprotocol/server-filesystem/dist/index.js'), folder);

/** `tools` are names, or listings. */
export function unruly(tools, behaviour = {}) {
  const listings = tools.map((tool) => (typeof tool === 'string' ? { name: tool } : tool));
  return node(join(import.meta.dirname, 'unruly.mjs'), JSON.stringify({ tools: listings, ...behaviour }));
}

/** Connects for the length of a test. */
export async function connect(source, options) {
  const mcp = await connectMcp(typeof source === 'string' ? source : { mcpServers: source }, options);
  onTestFinished(() => mcp.close());
  return { ...mcp, mcp, call: (name, args = {}, signal = undefined) => mcp.tools[name].run(args, callInfo(signal)) };
}

/** The reference server over streamable HTTP, behind a bearer token. Its own launcher would listen on every address. */
export async function everythingOverHttp(token) {
  const reference = createRequire(resolve(`${EVERYTHING}/index.js`));
  const { StreamableHTTPServerTransport } = reference('@modelcontextprotocol/sdk/server/streamableHttp.js');
  const { createServer: createEverything } = await import(resolve(`${EVERYTHING}/server/index.js`));
  const sessions = new Map();

  const newSession = async () => {
    const { server, cleanup } = createEverything();
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport),
      onsessionclosed: (id) => sessions.delete(id) && cleanup(id),
    });
    await server.connect(transport);
    return transport;
  };
  const http = createServer(async (request, response) => {
    const { authorization, 'mcp-session-id': id } = request.headers;
    if (authorization !== `Bearer ${token}`)
      return response.writeHead(401).end(`${authorization?.slice(7)} is unknown`);
    const transport = id ? sessions.get(id) : await newSession();
    return transport ? transport.handleRequest(request, response) : response.writeHead(404).end();
  }).listen(0, '127.0.0.1');
  await once(http, 'listening');

  const stop = () => {
    http.close();
    http.closeAllConnections();
  };
  onTestFinished(stop);
  return { url: `http://127.0.0.1:${http.address().port}/mcp`, sessions, stop };
}
