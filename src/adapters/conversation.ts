// The gate's doubts about a conversation that another framework held.
import { HaltwiseError } from '../core/base/errors.js';
import type { Doubt } from '../core/contracts/outcome.js';
import { startEnding } from '../guards/ending.js';
import { argsOf } from '../guards/monitor.js';
import { type MonitorOptions, resolveMonitorOptions } from '../guards/monitor-options.js';
import { isRefusal } from '../guards/wording.js';

/** The options of the guards may be passed as they are. Only `tools` matters to the gate. */
export type DoubtOptions = Pick<MonitorOptions, 'tools'>;

export interface Exchange {
  id: string;
  tool: string;
  args: unknown;
  /** Absent while the call waits, for approval or for a tool that runs elsewhere. */
  result?: { text: string; failed: boolean; rejected?: boolean };
}

export type Entry = { role: 'system' | 'user'; text: string } | { role: 'assistant'; text: string; calls: Exchange[] };

export function doubtsOf(entries: readonly Entry[], options: DoubtOptions | undefined): Doubt[] {
  const { hintsFor } = resolveMonitorOptions(options);
  if (!entries.some(({ role }) => role === 'user')) {
    throw new HaltwiseError('CONFIG', "findDoubts found no message of the user's, so it does not know the task.");
  }
  const ending = startEnding();
  for (const [step, entry] of entries.entries()) {
    if (entry.role !== 'assistant') {
      ending[entry.role === 'user' ? 'user' : 'context'](entry.text);
      continue;
    }
    // A run that ends on a call has no answer, and its calls are judged all the same.
    ending.reply(entry.calls.length === 0 ? entry.text : '');
    for (const { id, tool, args, result } of entry.calls) {
      const hints = hintsFor(tool);
      const text = result?.text ?? '';
      const pending = !result || (!result.failed && hints.pending?.(text) === true);
      const marks = { ok: result?.failed ? false : undefined, skipped: isRefusal(text), rejected: result?.rejected };
      ending.call(id, { tool, args: argsOf(args), step, effect: hints.effect }, { text, pending, ...marks });
    }
  }
  return ending.doubts();
}
