// What `serve` and `worker` share.
import { once } from 'node:events';
import type { Agent } from '../agent/types.js';
import type { Store } from '../core/contracts/store.js';
import type { ModelFlags } from './flags.js';
import { modelOptions } from './model.js';
import { catchInterrupts } from './signals.js';
import { safe } from './view/safe.js';

/** The agent with the model that the flags name, on this store. */
export function withFlags(own: Agent, flags: ModelFlags, store: Store): Agent {
  return own.with({ ...modelOptions(flags, own), store });
}

export function say(line: string): void {
  process.stdout.write(`${safe(line)}\n`);
}

/** Resolves at Ctrl-C or SIGTERM. */
export async function untilTold(): Promise<void> {
  await once(catchInterrupts().signal, 'abort');
  say("Stopping: runs are handed over at their step's end. Signal again to exit at once.");
}
