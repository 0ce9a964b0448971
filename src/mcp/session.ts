import { existsSync } from 'node:fs';
import type { Client, Transport } from '@modelcontextprotocol/client';
import { messageOf } from '../core/base/errors.js';
import { installed, peerError } from '../runtime/run/optional.js';
import type { Server } from './config.js';
import { stopWithDescendants } from './descendants.js';
import { VERSION } from './version.js';

export type Sdk = typeof import('@modelcontextprotocol/client') & typeof import('@modelcontextprotocol/client/stdio');

/** The line to one server. */
export interface Session {
  /** The connected client. If the server has died or forgotten us, this starts over. */
  client(signal: AbortSignal): Promise<Client>;
  /** Gives up a client, so that the next call gets a new one. */
  discard(client: Client): void;
  /** What went wrong, in one line without secrets. */
  explain(error: unknown): string;
  close(): Promise<void>;
}

const MAX_MESSAGE_BYTES = 64 * 2 ** 20;
const MAX_PAGES = 1000;
const STDERR_CHARS = 16_000;
const GOODBYE_MS = 2000;

export async function loadSdk(): Promise<Sdk> {
  try {
    return {
      ...installed(await import(/* turbopackOptional: true */ '@modelcontextprotocol/client')),
      ...(await import(/* turbopackOptional: true */ '@modelcontextprotocol/client/stdio')),
    };
  } catch (error) {
    throw peerError(error, 'MCP', '@modelcontextprotocol/client@2');
  }
}

export function sessionWith(sdk: Sdk, { address, secrets }: Server, connectMs: number): Session {
  let current: { client: Client; transport: Transport; ready: Promise<void> } | undefined;
  let closed = false;
  let stderr = '';
  const endings: Promise<void>[] = [];

  const newTransport = (): Transport => {
    if ('url' in address) {
      return new sdk.StreamableHTTPClientTransport(address.url, { requestInit: { headers: address.headers } });
    }
    if (address.cwd && !existsSync(address.cwd)) throw new Error('its cwd does not exist');
    const transport = new sdk.StdioClientTransport({ ...address, stderr: 'pipe', maxBufferSize: MAX_MESSAGE_BYTES });
    stderr = '';
    transport.stderr?.on('data', (text: Buffer) => {
      stderr = (stderr + text.toString()).slice(-STDERR_CHARS);
    });
    return transport;
  };

  const discard = (client: Client): void => {
    if (current?.client !== client) return;
    const { transport } = current;
    current = undefined;
    const pid = transport instanceof sdk.StdioClientTransport ? transport.pid : null;
    const stop = (): Promise<void> => transport.close().catch(() => {});
    endings.push(pid ? stopWithDescendants(pid, stop) : stop());
  };

  const connect = (signal: AbortSignal): NonNullable<typeof current> => {
    const transport = newTransport();
    // Asking a stdio server for its protocol revision would start it twice.
    const versionNegotiation = { mode: 'url' in address ? 'auto' : 'legacy' } as const;
    const options = { listMaxPages: MAX_PAGES, logger: {}, versionNegotiation };
    const client = new sdk.Client({ name: 'haltwise', version: VERSION }, options);
    client.onclose = () => discard(client);
    const ready = within(connectMs, signal, client.connect(transport, { timeout: 2 * connectMs }));
    ready.catch(() => discard(client));
    return { client, transport, ready };
  };

  return {
    discard,
    async client(signal) {
      if (closed) throw new Error('the connection has been closed');
      current ??= connect(signal);
      const { client, ready } = current;
      await ready;
      return client;
    },
    explain(error) {
      const { code, cause } = error as { code?: unknown; cause?: unknown };
      if (code === 'ENOENT') return 'its command was not found. Put only the program in command, and the rest in args';
      const status = error instanceof sdk.SdkHttpError && `HTTP ${error.status}`;
      const lastWords = code === sdk.SdkErrorCode.ConnectionClosed && tellingLine(secrets.inError(stderr));
      const parts = [status, messageOf(error), cause && messageOf(cause), lastWords].filter(Boolean);
      return secrets
        .inError(parts.join(': '))
        .replace(/\s+/g, ' ')
        .slice(0, 500)
        .replace(/[. ]+$/, '');
    },
    async close() {
      closed = true;
      if (current) {
        const { client, transport } = current;
        if (transport instanceof sdk.StreamableHTTPClientTransport) {
          await within(GOODBYE_MS, undefined, transport.terminateSession()).catch(() => {});
        }
        discard(client);
      }
      await Promise.all(endings);
    },
  };
}

/** Stops waiting for `work` after `ms`, or when the signal fires. */
export function within<Result>(ms: number, signal: AbortSignal | undefined, work: Promise<Result>): Promise<Result> {
  let release = (): void => {};
  return new Promise<Result>((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`no answer in ${ms / 1000}s`)), ms);
    const onAbort = (): void => reject(signal?.reason);
    release = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', onAbort);
    };
    signal?.addEventListener('abort', onAbort);
    if (signal?.aborted) onAbort();
    work.then(resolve, reject);
  }).finally(() => release());
}

/** The line of a dead server's output that most likely says why. A stack trace may come before or after it. */
function tellingLine(stderr: string): string | undefined {
  const lines = stderr.split('\n').filter((line) => /^\S/.test(line));
  return lines.findLast((line) => /error\b.*:/i.test(line)) ?? lines.at(-1);
}
