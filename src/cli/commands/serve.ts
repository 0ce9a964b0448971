// `serve` and `worker`.

import { once } from 'node:events';
import { checkSetup } from '../../agent/check-setup.js';
import type { Agent } from '../../agent/types.js';
import type { Store } from '../../core/contracts/store.js';
import { isPostgres } from '../../stores/open.js';
import { loadAgent } from '../agent-file.js';
import { usage } from '../failure.js';
import { type ModelFlags, type PlaceFlags, workingFolder } from '../flags.js';
import { modelOptions } from '../model.js';
import { catchInterrupts } from '../signals.js';
import { findAddress, openPlace, type Place } from '../store.js';
import { safe } from '../view/safe.js';

export interface ServeFlags extends PlaceFlags, ModelFlags {
  port?: number;
  host?: string;
  concurrency?: number;
  queue?: number;
  worker?: boolean;
}

export async function serveCommand(flags: ServeFlags): Promise<number> {
  const { port, concurrency, queue } = flags;
  process.chdir(workingFolder(flags));
  const own = flags.agent === undefined ? undefined : await loadAgent(flags.agent);
  const { store, name } = await openPlace(flags, own, own ? 'create' : 'empty');
  const closers: (() => Promise<void>)[] = [];
  try {
    const queues = 'queues' in store && store.queues === true;
    if (own && flags.worker === false && !queues)
      throw usage('--no-worker needs PostgreSQL. Add --store postgres://user@host/database.');
    const agent = own && withFlags(own, flags, store);
    // With PostgreSQL it is the worker that drives runs, so the concurrency is the worker's.
    const driving = queues ? {} : { concurrency };
    const { serve } = await import('../../server/index.js');
    const server = await serve({ agent, store, port, host: flags.host, queue, ...driving });
    closers.push(() => server.close());
    // The store's file is made only after the server has its port. If that fails, the command ends.
    await store.list({ limit: 1 });
    if (agent && queues && flags.worker !== false) {
      const { startWorker } = await import('../../postgres/index.js');
      closers.push((await startWorker({ agents: [agent], concurrency })).stop);
    }
    const told = untilTold();
    say(`${agent ? `Serving ${agent.name}` : `Viewing ${name}`} at ${server.url}`);
    if (server.token === process.env.HALTWISE_TOKEN?.trim()) say('Sign in with the token in HALTWISE_TOKEN.');
    else
      say(`Dashboard: ${server.link}\nToken: ${server.token}\nSet HALTWISE_TOKEN to keep one token across restarts.`);
    await told;
    return 0;
  } finally {
    await Promise.all(closers.map((close) => close()));
    await store.close();
  }
}

export interface WorkerFlags extends ModelFlags {
  agent?: string[];
  store?: string;
  cwd?: string;
  concurrency?: number;
}

export async function workerCommand({ agent: files = [], ...flags }: WorkerFlags): Promise<number> {
  if (files.length === 0) throw usage('A worker needs --agent FILE, once for each agent.');
  const concurrency = flags.concurrency ?? 10;
  process.chdir(workingFolder(flags));
  const agents: Agent[] = [];
  let shared: Place | undefined;
  try {
    for (const file of files) {
      const own = await loadAgent(file);
      const keepsStore = flags.store === undefined && own.options.store !== undefined;
      if (!keepsStore && !isPostgres(findAddress(flags) ?? '')) {
        throw usage('A worker needs PostgreSQL. Add --store postgres://user@host/database.');
      }
      if (!keepsStore) shared ??= await openPlace(flags, undefined, 'create');
      const agent = withFlags(own, flags, shared && !keepsStore ? shared.store : own.store);
      // A missing key or a bad schema is refused now, not at the first run.
      await checkSetup(agent);
      agents.push(agent);
    }
    const { startWorker } = await import('../../postgres/index.js');
    const worker = await startWorker({ agents, concurrency });
    const told = untilTold();
    say(`Working for ${agents.map(({ name }) => name).join(', ')}, up to ${concurrency} runs of each at once.`);
    await told;
    await worker.stop();
    return 0;
  } finally {
    for (const store of new Set([shared?.store, ...agents.map((agent) => agent.store)])) await store?.close();
  }
}

/** The agent with the model that the flags name, on this store. */
function withFlags(own: Agent, flags: ModelFlags, store: Store): Agent {
  return own.with({ ...modelOptions(flags, own), store });
}

function say(line: string): void {
  process.stdout.write(`${safe(line)}\n`);
}

/** Resolves at Ctrl-C or SIGTERM. */
async function untilTold(): Promise<void> {
  await once(catchInterrupts().signal, 'abort');
  say("Stopping: runs are handed over at their step's end. Signal again to exit at once.");
}
