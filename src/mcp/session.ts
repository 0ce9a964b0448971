// The connection to one server, as one user of it: made when it is needed, made again when it is lost, and closed.

import { AsyncLocalStorage } from 'node:async_hooks';
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { isDeepStrictEqual, promisify } from 'node:util';
import type {
  Client,
  ElicitRequestParams,
  ElicitResult,
  Tool as ListedTool,
  Transport,
} from '@modelcontextprotocol/client';
import type { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { rawMessage } from '../core/base/errors.js';
import { ToolError } from '../core/contracts/tool.js';
import type { Server } from './config.js';
import { type Account, SignInNeeded } from './oauth.js';
import { type Sdk, within } from './sdk.js';
import type { Secrets } from './secrets.js';
import { VERSION } from './version.js';

/** A call under way, to which a server of an older revision may put a question. */
export interface Listener {
  readonly isAsking: boolean;
  ask(question: ElicitRequestParams, withdrawn: AbortSignal): Promise<ElicitResult>;
}

/** One connected client. */
export interface Line {
  client: Client;
  tasks: TasksClientExtension;
  transport: Transport;
  /** The requests under way. */
  users: Set<{ listener: Listener | undefined }>;
}

export interface SessionSetup {
  sdk: Sdk;
  server: Server;
  connectMs: number;
  secrets: Secrets;
  account?: Account;
}

const MAX_MESSAGE_BYTES = 64 * 2 ** 20;
const MAX_PAGES = 1000;
const STDERR_CHARS = 16_000;
const GOODBYE_MS = 2000;
/** A stdio server that does not say its revision in this time is taken for an older one. */
const PROBE_MS = 3000;
/** Servers announce tools one by one. */
const RELIST_DELAY_MS = 250;
/** A run waits this long for a newer list of tools, and then goes on with the one that it has. */
const RELIST_WAIT_MS = 5000;

/** Over HTTP a question comes in the response to its call, and so in that call's context. */
const caller = new AsyncLocalStorage<Listener | undefined>();

export class Session {
  /** The server's tools, as last listed. */
  listed: ListedTool[] | undefined;
  instructions = '';
  readonly setup: SessionSetup;
  #listedAt = 0;
  #changes = 0;
  #listing: Promise<void> | undefined;
  #relist: NodeJS.Timeout | undefined;
  #current: Promise<Line> | undefined;
  #stderr = '';
  #closed = false;
  readonly #lines = new Map<Line, Promise<Line> | undefined>();
  readonly #endings = new Set<Promise<void>>();

  constructor(setup: SessionSetup) {
    this.setup = setup;
  }

  get isBusy(): boolean {
    return this.#listing !== undefined || [...this.#lines.keys()].some(({ users }) => users.size > 0);
  }

  /** Sends a request. If the server has forgotten the session, it ran nothing, so it gets the request in a new one. */
  async use<Result>(
    signal: AbortSignal | undefined,
    request: (line: Line) => Promise<Result>,
    listener?: Listener,
  ): Promise<Result> {
    for (let isRetry = false; ; isRetry = true) {
      const line = await this.#connected(signal);
      const user = { listener };
      line.users.add(user);
      try {
        const canAsk = 'url' in this.setup.server.address && line.client.getProtocolEra() === 'legacy';
        return await (canAsk ? caller.run(listener, request, line) : request(line));
      } catch (error) {
        // The protocol says 404, and many servers answer 400.
        const status = error instanceof this.setup.sdk.SdkHttpError ? error.status : 0;
        if (!line.transport.sessionId || (status !== 404 && status !== 400)) throw error;
        if (this.#lines.get(line) === this.#current) this.#current = undefined;
        if (isRetry) throw error;
      } finally {
        line.users.delete(user);
        this.#endUnused();
      }
    }
  }

  /** Reads the list of tools. */
  list(): Promise<void> {
    const { connectMs, secrets, account } = this.setup;
    this.#listing ??= this.use(undefined, async ({ client }) => {
      const changes = this.#changes;
      const options = { timeout: 2 * connectMs, cacheMode: 'refresh' } as const;
      const { tools } = await within(connectMs, undefined, client.listTools(undefined, options));
      const cleaned = tools.map((tool) => ({ ...tool, description: secrets.inResult(tool.description ?? '') }));
      const before = this.listed;
      this.listed = [...new Map(cleaned.map((tool) => [tool.name, tool])).values()];
      this.instructions = secrets.inResult(client.getInstructions()?.trim() ?? '');
      if (changes === this.#changes) this.#listedAt = Date.now();
      if (account && !isDeepStrictEqual(before, this.listed)) await account.keepTools(this.listed);
    }).finally(() => {
      this.#listing = undefined;
    });
    return this.#listing;
  }

  /** Reads the list again if it has changed, or is older than `maxAgeMs`. It keeps the old one if that fails. */
  async catchUp(maxAgeMs = Number.POSITIVE_INFINITY): Promise<void> {
    const isStale = (): boolean => !this.#listedAt || Date.now() - this.#listedAt > maxAgeMs;
    const relist = async (): Promise<void> => {
      await this.#listing;
      if (isStale()) await this.list();
    };
    await within(RELIST_WAIT_MS, undefined, relist()).catch(() => {});
  }

  /** Forgets the session and its tools, for a user who has signed in or out. */
  reset(): void {
    this.#current = undefined;
    this.listed = undefined;
    this.#markStale();
    this.#endUnused();
  }

  /** What went wrong, in one line without secrets. */
  explain(error: unknown): string {
    if (error instanceof Unreachable) return error.why;
    const { sdk, secrets } = this.setup;
    const { code, cause } = Object(error) as { code?: unknown; cause?: unknown };
    if (code === 'ENOENT') return 'its command was not found. Put only the program in command, and the rest in args';
    const status = error instanceof sdk.SdkHttpError && `HTTP ${error.status}`;
    const lastWords = code === sdk.SdkErrorCode.ConnectionClosed && findTellingLine(secrets.inError(this.#stderr));
    const parts = [status, rawMessage(error), cause && rawMessage(cause), lastWords].filter(Boolean);
    return secrets
      .inError(parts.join(': '))
      .replace(/\s+/g, ' ')
      .slice(0, 500)
      .replace(/[. ]+$/, '');
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#relist);
    for (const line of this.#lines.keys()) this.#end(line);
    await Promise.all(this.#endings);
  }

  async #connected(signal: AbortSignal | undefined): Promise<Line> {
    const { server, connectMs } = this.setup;
    try {
      this.#current ??= this.#start();
      return await within(2 * connectMs, signal, this.#current);
    } catch (error) {
      // The client wraps what its first request throws.
      const inner = (error as Error | undefined)?.cause;
      for (const one of [error, inner]) if (one instanceof SignInNeeded) throw one;
      throw new Unreachable(server.name, this.explain(error));
    }
  }

  #start(): Promise<Line> {
    const started: Promise<Line> = this.#negotiate().then(
      (line) => {
        if (this.#lines.has(line)) this.#lines.set(line, started);
        else if (this.#current === started) this.#current = undefined;
        this.#markStale();
        return line;
      },
      (error: unknown) => {
        if (this.#current === started) this.#current = undefined;
        throw error;
      },
    );
    return started;
  }

  /** Some older stdio servers end when they are asked for their revision. Those are started again, and not asked. */
  async #negotiate(): Promise<Line> {
    const { sdk, server, connectMs } = this.setup;
    if ('url' in server.address) return await this.#open(connectMs, 2 * connectMs);
    const began = Date.now();
    return await this.#open(connectMs, Math.min(PROBE_MS, connectMs / 2)).catch((error: unknown) => {
      if (!(error instanceof sdk.SdkError || error instanceof sdk.ProtocolError)) throw error;
      const leftMs = Math.max(connectMs - (Date.now() - began), 1);
      // A server that has only the current revision was too slow to start.
      const isModern = (error.code as unknown) === sdk.ProtocolErrorCode.UnsupportedProtocolVersion;
      return this.#open(leftMs, isModern ? leftMs : undefined);
    });
  }

  async #open(ms: number, probeMs: number | undefined): Promise<Line> {
    const { sdk } = this.setup;
    if (this.#closed) throw new Error('the connection has been closed');
    const transport = this.#createTransport();
    const tasks = new sdk.TasksClientExtension();
    const onChanged = (): void => {
      this.#markStale();
      clearTimeout(this.#relist);
      this.#relist = setTimeout(() => void this.catchUp(), RELIST_DELAY_MS).unref();
    };
    const client = new sdk.Client(
      { name: 'haltwise', version: VERSION },
      {
        logger: {},
        listMaxPages: MAX_PAGES,
        capabilities: { elicitation: { form: {}, url: {} } },
        extensions: [tasks],
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged } },
        versionNegotiation: probeMs ? { mode: 'auto', probe: { timeoutMs: probeMs } } : { mode: 'legacy' },
      },
    );
    const line: Line = { client, tasks, transport, users: new Set() };
    // The option above covers only servers that declare that their list changes.
    client.setNotificationHandler('notifications/tools/list_changed', onChanged);
    client.setRequestHandler('elicitation/create', ({ params }, { mcpReq }) =>
      findListener(line).ask(params, mcpReq.signal),
    );
    client.onclose = () => this.#end(line);
    this.#lines.set(line, undefined);
    try {
      await within(ms, undefined, client.connect(transport, { timeout: 2 * ms }));
      return line;
    } catch (error) {
      this.#end(line);
      throw error;
    }
  }

  #createTransport(): Transport {
    const { sdk, server, account } = this.setup;
    const { address } = server;
    if ('url' in address) {
      const options = { requestInit: { headers: address.headers }, fetch: account?.fetch };
      return new sdk.StreamableHTTPClientTransport(address.url, options);
    }
    if (address.cwd && !existsSync(address.cwd)) throw new Error('its cwd does not exist');
    // The client asks a subclass for its revision directly. For its own class, it would start a second process.
    class Stdio extends sdk.StdioClientTransport {}
    const transport = new Stdio({ ...address, stderr: 'pipe', maxBufferSize: MAX_MESSAGE_BYTES });
    this.#stderr = '';
    transport.stderr?.on('data', (text: Buffer) => {
      this.#stderr = (this.#stderr + text.toString()).slice(-STDERR_CHARS);
    });
    return transport;
  }

  #markStale(): void {
    this.#changes++;
    this.#listedAt = 0;
  }

  /** A line that was given up stays open for its other requests, whose outcome would otherwise be unknown. */
  #endUnused(): void {
    for (const [line, started] of this.#lines) {
      if (started && started !== this.#current && line.users.size === 0) this.#end(line);
    }
  }

  #end(line: Line): void {
    const started = this.#lines.get(line);
    if (!this.#lines.delete(line)) return;
    if (started === this.#current) this.#current = undefined;
    const ending = closeTransport(this.setup.sdk, line.transport).finally(() => this.#endings.delete(ending));
    this.#endings.add(ending);
  }
}

/** No connection could be made, so nothing was sent. */
class Unreachable extends ToolError {
  readonly why: string;

  constructor(server: string, why: string) {
    super({ code: 'MCP_UNAVAILABLE', message: `MCP server ${server} is not available: ${why}.`, retryable: true });
    this.why = why;
  }
}

/** A question is never guessed to belong to a call, since the other calls may be other users'. */
function findListener({ users, transport }: Line): Listener {
  const listeners = [...users].flatMap(({ listener }) => (listener && !listener.isAsking ? listener : []));
  const own = 'pid' in transport ? undefined : caller.getStore();
  const [listener, ...others] = listeners.filter((one) => !own || one === own);
  if (listener && others.length === 0) return listener;
  throw new Error('The client cannot tell which call this question belongs to.');
}

/** The line of a dead server's output that most likely says why. A stack trace may come before or after it. */
function findTellingLine(stderr: string): string | undefined {
  const lines = stderr.split('\n').filter((line) => /^\S/.test(line));
  return lines.findLast((line) => /error\b.*:/i.test(line)) ?? lines.at(-1);
}

async function closeTransport(sdk: Sdk, transport: Transport): Promise<void> {
  if (transport instanceof sdk.StreamableHTTPClientTransport) {
    await within(GOODBYE_MS, undefined, transport.terminateSession()).catch(() => {});
  }
  // A launcher such as npx or uvx can die and leave the real server running, whose pipes would keep this process alive.
  const pid = transport instanceof sdk.StdioClientTransport ? transport.pid : null;
  const descendants = pid ? await findDescendants(pid) : [];
  await transport.close().catch(() => {});
  for (const descendant of descendants) {
    try {
      process.kill(descendant, 'SIGKILL');
    } catch {
      // It ended with its parent.
    }
  }
}

async function findDescendants(pid: number): Promise<number[]> {
  const parents = await listParents().catch(() => []);
  const family = new Set([pid]);
  for (const member of family) {
    for (const [child, parent] of parents) if (parent === member && child) family.add(child);
  }
  return [...family].slice(1);
}

/** Pairs of a process and its parent. Small Linux images have no `ps`. */
async function listParents(): Promise<number[][]> {
  if (process.platform !== 'linux') {
    const { stdout } = await promisify(execFile)('ps', ['-A', '-o', 'pid=', '-o', 'ppid=']);
    return stdout.split('\n').map((line) => line.trim().split(/\s+/).map(Number));
  }
  const pids = (await readdir('/proc')).filter((name) => /^\d+$/.test(name));
  const statuses = await Promise.all(pids.map((pid) => readFile(`/proc/${pid}/status`, 'utf8').catch(() => '')));
  return statuses.map((status, index) => [Number(pids[index]), Number(/^PPid:\s*(\d+)/m.exec(status)?.[1])]);
}
