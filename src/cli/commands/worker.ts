import { checkSetup } from '../../agent/check-setup.js';
import type { Agent } from '../../agent/types.js';
import { isPostgres } from '../../stores/open.js';
import { loadAgent } from '../agent-file.js';
import { usage } from '../failure.js';
import { type ModelFlags, wholeNumber, workingFolder } from '../flags.js';
import { say, untilTold, withFlags } from '../service.js';
import { addressOf, openPlace, type Place } from '../store.js';

export interface WorkerFlags extends ModelFlags {
  agent?: string[];
  store?: string;
  cwd?: string;
  concurrency?: string;
}

export async function workerCommand({ agent: files = [], ...flags }: WorkerFlags): Promise<number> {
  if (files.length === 0) throw usage('A worker needs --agent FILE, once for each agent.');
  const concurrency = wholeNumber('--concurrency', flags.concurrency, 1, 10_000) ?? 10;
  process.chdir(workingFolder(flags));
  const agents: Agent[] = [];
  let shared: Place | undefined;
  try {
    for (const file of files) {
      const own = await loadAgent(file);
      const keepsStore = flags.store === undefined && own.options.store !== undefined;
      if (!keepsStore && !isPostgres(addressOf(flags) ?? '')) {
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
