// What `serve` and `worker` share.
import { once } from 'node:events';
import { checkSetup } from '../agent/check-setup.js';
import type { Agent } from '../agent/types.js';
import type { Store } from '../core/contracts/store.js';
import type { ModelFlags } from './flags.js';
import { modelOptions } from './model.js';
import { catchInterrupts } from './signals.js';
import { safe } from './view/safe.js';

/** The agent as the flags would have it. A missing key or a bad schema is refused now, not at the first request. */
export async function readyToServe(own: Agent, flags: ModelFlags, store: Store): Promise<Agent> {
  const agent = own.with({ ...modelOptions(flags, own), store });
  await checkSetup(agent);
  return agent;
}

export function say(line: string): void {
  process.stdout.write(`${safe(line)}\n`);
}

/** Resolves at Ctrl-C or SIGTERM. */
export async function untilTold(): Promise<void> {
  await once(catchInterrupts().signal, 'abort');
  say("Stopping: runs are handed over at their step's end. Signal again to exit at once.");
}
