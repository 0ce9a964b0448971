import { toolsFor } from '../agent/tools.js';
import type { Agent } from '../agent/types.js';
import { codeOf, messageOf } from '../core/base/errors.js';
import type { JsonObject } from '../core/base/json.js';
import { FLAG, FUNCTION, isFunction, LATER, misuse, type Rule } from '../core/base/options.js';
import type { Store } from '../core/contracts/store.js';
import type { Authenticate } from './access.js';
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
  /** Sends the model's reasoning to owners too. */
  showReasoning?: boolean;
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
  showReasoning: boolean;
  concurrency: number;
  queue: number;
  streams: number;
  body: BodyLimits;
  /** Never throws. */
  report(error: unknown): void;
}

const count = (least: number): Rule => [
  (value) => Number.isSafeInteger(value) && (value as number) >= least,
  `a whole number from ${least}`,
];
const has = (method: string) => (value: unknown) => isFunction(Object(value)[method]);

export const HANDLER_RULES = {
  agent: [has('enqueue'), 'made by createAgent'],
  store: [has('watch'), "a store, such as sqliteStore('runs.db')"],
  token: LATER,
  authenticate: FUNCTION,
  basePath: [
    (value) => typeof value === 'string' && /^(\/[\w.~@-]+)*\/?$/.test(value),
    "a plain path, such as '/agent'",
  ],
  showReasoning: FLAG,
  concurrency: count(1),
  queue: count(0),
  streams: count(1),
  bodyBytes: count(1),
  onError: FUNCTION,
} satisfies Record<keyof HandlerOptions, Rule>;

/** Whether the store's own workers drive the runs. */
export function hasWorkers(store: Store): boolean {
  return 'queues' in store && store.queues === true;
}

/** The options have passed `HANDLER_RULES`. One that would do nothing is refused here. */
export function resolveSettings<Output, Context>(options: HandlerOptions<Output, Context>): Settings {
  const {
    authenticate,
    basePath = '',
    showReasoning = false,
    concurrency,
    queue,
    bodyBytes,
    onError = print,
  } = options;
  const agent = options.agent as AnyAgent | undefined;
  const store = options.store ?? agent?.store;
  const token = resolveToken(options.token);
  if (store === undefined) throw misuse('A server needs an agent to run, or a store to view.');
  if (token === undefined && !authenticate) {
    throw misuse('A handler is never open to all. Give it a token or an authenticate hook, or set HALTWISE_TOKEN.');
  }
  if (!agent && (concurrency ?? queue) !== undefined) {
    throw misuse('A server without an agent drives no runs. Leave out concurrency and queue.');
  }
  if (concurrency !== undefined && hasWorkers(store)) {
    throw misuse("Workers drive this store's runs. Give concurrency to startWorker, and not to the server.");
  }
  return {
    agent: agent && withOwnFaults(agent.store !== store ? agent.with({ store }) : agent),
    store,
    token,
    authenticate,
    basePath: basePath.replace(/\/$/, ''),
    showReasoning,
    concurrency: concurrency ?? 20,
    queue: queue ?? 1000,
    streams: options.streams ?? 1000,
    body: bodyLimits(bodyBytes ?? 1 << 20, bodyBytes === undefined),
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

/** What the app's own functions throw is the server's fault. With a code, it would be sent as a mistake of the caller's. */
function withOwnFaults(agent: AnyAgent): AnyAgent {
  const { tools, instructions } = agent.options;
  const own =
    <Given extends unknown[], Value>(work: (...given: Given) => Value | Promise<Value>) =>
    async (...given: Given): Promise<Value> => {
      try {
        return await work(...given);
      } catch (error) {
        throw codeOf(error) ? new Error(messageOf(error), { cause: error }) : error;
      }
    };
  if (typeof tools !== 'function' && typeof instructions !== 'function') return agent;
  return agent.with({
    tools: typeof tools === 'function' ? own((context, { owner }) => toolsFor(tools, context, owner)) : tools,
    instructions: typeof instructions === 'function' ? own(instructions) : instructions,
  });
}

export function resolveToken(given: string | undefined): string | undefined {
  const token = given ?? (process.env.HALTWISE_TOKEN?.trim() || undefined);
  if (token === undefined || (typeof token === 'string' && /^[!-~]+$/.test(token))) return token;
  throw misuse(
    `${given === undefined ? 'HALTWISE_TOKEN' : 'token'} must be ASCII text without spaces, to fit a header.`,
  );
}

function print(error: Error): void {
  console.error(`haltwise server: ${messageOf(error)}`);
}
