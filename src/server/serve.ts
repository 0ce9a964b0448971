import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Server as HttpServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { checkSetup } from '../agent/check-setup.js';
import { HaltwiseError, messageOf } from '../core/base/errors.js';
import type { JsonObject } from '../core/base/json.js';
import { checkOptions, isAmount, type Rules } from '../core/base/options.js';
import { openHandler } from './handler.js';
import { HANDLER_RULES, type HandlerOptions, resolveSettings, resolveToken } from './options.js';

export interface ServeOptions<Output = unknown, Context = JsonObject> extends HandlerOptions<Output, Context> {
  /** Default 4258; 0 takes any free port. */
  port?: number;
  /** Default `'127.0.0.1'`. */
  host?: string;
}

export interface Server {
  url: string;
  /** The one given, else `HALTWISE_TOKEN`, else a new one. */
  token: string;
  /** Opens the dashboard signed in. The token is in the fragment, which browsers send to no server. */
  link: string;
  /** Drains: runs finish their step and stay queued for the next start. Closes no store. */
  close(): Promise<void>;
}

/** How long clients have to take their last responses, once the runs are handed over. */
const GRACE_MS = 2000;
const BACKLOG = 4096;

const SERVE_RULES: Rules = {
  ...HANDLER_RULES,
  port: [(port) => Number.isInteger(port) && isAmount(port) && port <= 65_535, 'a whole number from 0 to 65535'],
  host: [(host) => typeof host === 'string', 'text'],
};

export async function serve<Output = unknown, Context = JsonObject>(
  options: ServeOptions<Output, Context> = {},
): Promise<Server> {
  checkOptions(options, SERVE_RULES, 'serve');
  const token = resolveToken(options.token) ?? randomBytes(24).toString('base64url');
  const settings = resolveSettings({ ...options, token });
  if (settings.agent) await checkSetup(settings.agent);
  // Node takes an empty host for every interface.
  const server = await listen(options.port ?? 4258, options.host || '127.0.0.1');
  // Only now, so that a server that cannot start takes up no run.
  const handler = openHandler(settings);
  server.on('request', getRequestListener(handler.fetch, { overrideGlobalObjects: false }));
  server.on('error', settings.report);

  async function close(): Promise<void> {
    await handler.close();
    const idle = setInterval(() => server.closeIdleConnections(), 10);
    const deadline = setTimeout(() => server.closeAllConnections(), GRACE_MS);
    await new Promise((resolve) => server.close(resolve));
    clearInterval(idle);
    clearTimeout(deadline);
  }

  const url = formatOrigin(server.address() as AddressInfo) + settings.basePath;
  let closing: Promise<void> | undefined;
  return { url, token, link: `${url}/#token=${encodeURIComponent(token)}`, close: () => (closing ??= close()) };
}

async function listen(port: number, host: string): Promise<HttpServer> {
  const server = createServer({ keepAlive: true, keepAliveInitialDelay: 30_000, keepAliveTimeout: 65_000 });
  try {
    await once(server.listen({ port, host, backlog: BACKLOG }), 'listening');
    return server;
  } catch (cause) {
    const message =
      (cause as NodeJS.ErrnoException).code === 'EADDRINUSE'
        ? `Port ${port} on ${host} is in use. Stop what is using it, or choose another port.`
        : `Cannot listen on port ${port} of ${host} (${messageOf(cause)}). Choose another host or port.`;
    throw new HaltwiseError('CONFIG', message, { cause });
  }
}

function formatOrigin({ address, port }: AddressInfo): string {
  const host = address === '0.0.0.0' || address === '::' ? '127.0.0.1' : address;
  return `http://${host.includes(':') ? `[${host}]` : host}:${port}`;
}
