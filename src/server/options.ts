import type { Agent } from '../agent/types.js';
import { HaltwiseError, messageOf } from '../core/base/errors.js';
import type { JsonObject } from '../core/base/json.js';
import type { Store } from '../core/contracts/store.js';
import type { Authenticate } from './auth.js';
import { type BodyLimits, bodyLimits } from './body.js';

export interface HandlerOptions<Output = unknown, Context = JsonObject> {
  /** Without one, the server is a viewer of `store`. */
  agent?: Agent<Output, Context>;
  /** Default: the agent's. */
  store?: Store;
  /** Whoever sends it is an operator. Default: `HALTWISE_TOKEN`. */
  token?: string;
  /** Names every caller who does not hold `token`. */
  authenticate?: Authenticate<Context>;
  /** The prefix of the paths in the requests that the handler gets, such as `'/agent'`. */
  basePath?: string;
  /** How many runs are driven at once. Default 20. */
  concurrency?: number;
  /** How many more may wait their turn. Default 1,000. */
  queue?: number;
  /** How many event streams may be open. Default 1,000. */
  streams?: number;
  /** The largest request body, in bytes. Default 1 MiB, and room for the files of one message besides. */
  bodyBytes?: number;
  /** Hears of the server's own faults. Default: a line on stderr. */
  onError?: (error: Error) => void;
}

export type AnyAgent = Agent<unknown, unknown>;

export interface Settings {
  agent: AnyAgent | undefined;
  store: Store;
  token: string | undefined;
  authenticate: Authenticate<unknown> | undefined;
  basePath: string;
  concurrency: number;
  queue: number;
  streams: number;
  body: BodyLimits;
  /** Never throws. */
  report(error: unknown): void;
}

const OPTIONS = Object.keys({
  agent: true,
  store: true,
  token: true,
  authenticate: true,
  basePath: true,
  concurrency: true,
  queue: true,
  streams: true,
  bodyBytes: true,
  onError: true,
} satisfies Record<keyof HandlerOptions, true>);

/** Whether the store's own workers drive the runs. */
export function hasWorkers(store: Store): boolean {
  return 'queues' in store && store.queues === true;
}

/** Programs that pass such options have always worked, so they get a warning and not an error. */
export function warnOfUnused(what: string, options: object, { agent, store }: Settings, others: string[] = []): void {
  const known = [...OPTIONS, ...others];
  const warn = (message: string): void => process.emitWarning(message, 'HaltwiseWarning');
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined) continue;
    if (!known.includes(name)) warn(`${what} has no option "${name}", so it is ignored. It takes ${known.join(', ')}.`);
    else if (!agent && (name === 'concurrency' || name === 'queue')) {
      warn(`${what}: ${name} is ignored, since a server without an agent drives no runs.`);
    } else if (name === 'concurrency' && hasWorkers(store)) {
      warn(`${what}: concurrency is ignored, since workers drive this store's runs. Give it to startWorker.`);
    }
  }
}

export function settingsOf<Output, Context>(options: HandlerOptions<Output, Context>): Settings {
  const { authenticate, basePath = '', onError = print } = options;
  const agent = options.agent as AnyAgent | undefined;
  const store = options.store ?? agent?.store;
  const token = tokenOf(options.token);
  if (agent !== undefined && typeof agent?.enqueue !== 'function') throw bad('agent must be made by createAgent.');
  if (store === undefined) throw bad('A server needs an agent to run, or a store to view.');
  if (typeof store?.watch !== 'function') throw bad("store must be a store, such as sqliteStore('runs.db').");
  if (authenticate !== undefined && typeof authenticate !== 'function') throw bad('authenticate must be a function.');
  if (token === undefined && !authenticate) {
    throw bad('A handler is never open to all. Give it a token or an authenticate hook, or set HALTWISE_TOKEN.');
  }
  if (!/^(\/[\w.~@-]+)*\/?$/.test(basePath)) throw bad("basePath must be a plain path, such as '/agent'.");
  return {
    agent: agent && agent.store !== store ? agent.with({ store }) : agent,
    store,
    token,
    authenticate,
    basePath: basePath.replace(/\/$/, ''),
    concurrency: whole('concurrency', options.concurrency ?? 20, 1),
    queue: whole('queue', options.queue ?? 1000, 0),
    streams: whole('streams', options.streams ?? 1000, 1),
    body: bodyLimits(whole('bodyBytes', options.bodyBytes ?? 1 << 20, 1), options.bodyBytes === undefined),
    report(cause) {
      const error = cause instanceof Error ? cause : new Error(messageOf(cause));
      try {
        onError(error);
      } catch {
        print(error);
      }
    },
  };
}

export function tokenOf(given: string | undefined): string | undefined {
  const token = given ?? (process.env.HALTWISE_TOKEN?.trim() || undefined);
  if (token === undefined || (typeof token === 'string' && /^[!-~]+$/.test(token))) return token;
  throw bad(`${given === undefined ? 'HALTWISE_TOKEN' : 'token'} must be ASCII text without spaces, to fit a header.`);
}

export function whole(name: string, value: number, least: number, most = Number.MAX_SAFE_INTEGER): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  const range = most === Number.MAX_SAFE_INTEGER ? `from ${least}` : `from ${least} to ${most}`;
  throw bad(`${name} must be a whole number ${range}; got ${JSON.stringify(value)}.`);
}

function bad(message: string): HaltwiseError {
  return new HaltwiseError('CONFIG', message);
}

function print(error: Error): void {
  console.error(`haltwise server: ${error.message}`);
}
