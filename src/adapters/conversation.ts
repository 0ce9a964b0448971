// The doubts about a conversation that another framework held.
import { HaltwiseError } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
import type { Doubt } from '../core/contracts/outcome.js';
import type { Reader } from '../core/contracts/reading.js';
import { doubtsAbout, doubtsWithReader } from '../guards/doubts.js';
import { type LastTurn, startEnding } from '../guards/ending.js';
import { readArgs } from '../guards/monitor.js';
import { type MonitorOptions, resolveMonitorOptions } from '../guards/monitor-options.js';
import { isRefusal } from '../guards/wording.js';
import type { ModelOption } from '../models/resolve.js';

/** The options of the guards may be passed as they are. Of them, only `tools` matters here. */
export interface DoubtOptions extends Pick<MonitorOptions, 'tools'> {
  reader?: false;
}

export interface ReaderOptions extends Pick<MonitorOptions, 'tools'> {
  /** A model or a function that says how the answer ends the turn. */
  reader: ModelOption | Reader;
}

export interface Exchange {
  id: string;
  tool: string;
  args: unknown;
  /** Absent while the call waits, for approval or for a tool that runs elsewhere. */
  result?: { text: string; failed: boolean; rejected?: boolean };
}

export type Entry = { role: 'system' | 'user'; text: string } | { role: 'assistant'; text: string; calls: Exchange[] };

export function findDoubtsIn(
  entries: readonly Entry[],
  options: DoubtOptions | ReaderOptions = {},
): Doubt[] | Promise<Doubt[]> {
  if (typeof options !== 'object' || options === null) {
    throw new HaltwiseError('CONFIG', 'The options of findDoubts must be an object such as { tools, reader }.');
  }
  const { reader = false, ...hints } = options;
  const turn = lastTurn(entries, hints);
  if (reader === false) return doubtsAbout(turn);
  if (typeof reader === 'function') return doubtsWithReader(turn, reader);
  if (typeof reader !== 'string' && !isObject(reader)) {
    throw new HaltwiseError('CONFIG', 'reader must be a model, a function that gives a reading, or false.');
  }
  return doubtsWithModel(turn, reader);
}

/** A model option that cannot be resolved is the caller's mistake, so it rejects and is no `unread` doubt. */
async function doubtsWithModel(turn: LastTurn | undefined, option: ModelOption): Promise<Doubt[]> {
  const { resolveModel } = await import('../models/resolve.js');
  return doubtsWithReader(turn, await resolveModel(option));
}

function lastTurn(entries: readonly Entry[], options: MonitorOptions): LastTurn | undefined {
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
      ending.call(id, { tool, args: readArgs(args), step, effect: hints.effectFor(args) }, { text, pending, ...marks });
    }
  }
  return ending.lastTurn();
}
