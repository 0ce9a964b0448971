import { serve } from '../../server/index.js';
import { loadAgent } from '../agent-file.js';
import { usage } from '../failure.js';
import { type ModelFlags, type PlaceFlags, wholeNumber, workingFolder } from '../flags.js';
import { say, untilTold, withFlags } from '../service.js';
import { openPlace } from '../store.js';

export interface ServeFlags extends PlaceFlags, ModelFlags {
  port?: string;
  host?: string;
  concurrency?: string;
  queue?: string;
  worker?: boolean;
}

export async function serveCommand(flags: ServeFlags): Promise<number> {
  const port = wholeNumber('--port', flags.port, 0, 65_535);
  const concurrency = wholeNumber('--concurrency', flags.concurrency, 1, 10_000);
  const queue = wholeNumber('--queue', flags.queue, 0);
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
