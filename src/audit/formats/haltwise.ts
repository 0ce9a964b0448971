import { HaltwiseError, messageOf } from '../../core/base/errors.js';
import type { RunEvent, Spend } from '../../core/contracts/events.js';
import type { Finding, Guard, TraceCall, TraceResult } from '../../core/contracts/guard.js';
import { apply } from '../../core/log/apply.js';
import { INITIAL } from '../../core/log/state.js';
import { toTrace, traceCall } from '../../core/log/trace.js';
import { startScorer } from '../scorer.js';
import type { ScoredRun } from '../types.js';
import { type Format, type Host, openRuns } from './format.js';
import { readName } from './values.js';

export interface Replay {
  /** Throws for an event that this version cannot read. */
  add(event: RunEvent): void;
  end(): Omit<ScoredRun, 'id' | 'format'>;
}

/** Folds one of our own logs, showing the guards just what the live loop showed them. */
function startReplay(guards: readonly Guard[]): Replay {
  const scorer = startScorer(guards);
  let state = INITIAL;
  let batch: { id: string; refusals: Map<number, Finding | undefined> } | undefined;

  const openCalls = (): TraceCall[] => state.calls.open.flatMap((open) => traceCall(state, open) ?? []);

  /** The calls of a batch meet the guards before any of their results is known. */
  function refusalIn(id: string, call: TraceCall, { refusedBy, skipped }: TraceResult): Finding | undefined {
    if (batch?.id !== id) batch = { id, refusals: new Map(openCalls().map((open) => [open.index, scorer.ask(open)])) };
    // A call that was skipped for another cause met no guard.
    return skipped && !refusedBy ? undefined : batch.refusals.get(call.index);
  }

  function spend(step: number, usage: Spend | undefined): void {
    if (usage) scorer.spend(step, Number(usage.inputTokens + usage.outputTokens) || 0, usage.estimated === true);
  }

  return {
    add(event) {
      const next = apply(state, event);
      for (const item of toTrace(state, event)) {
        if ('type' in item) scorer.note(item);
        else {
          const { call, result } = item;
          const id = (event.type === 'call_finished' && event.batch) || `#${call.index}`;
          scorer.call(call, refusalIn(id, call, result), result);
        }
      }
      state = next;
      if (event.type === 'model_replied' || event.type === 'model_failed') spend(state.replies, event.usage);
      if (event.type === 'compacted') spend(state.replies + 1, event.summary?.usage);
    },
    end() {
      for (const open of state.calls.open) {
        const call = traceCall(state, open);
        if (call) scorer.call(call, undefined, undefined);
      }
      return { ...scorer.score(), doubts: [...state.turn.doubts], reading: state.turn.read?.reading };
    },
  };
}

/** Our own events. Those without a `runId` belong to the run that began last. */
export const haltwise: Format = {
  scope: 'file',
  claims: (record) =>
    typeof record.type === 'string' && typeof record.seq === 'number' && typeof record.at === 'number',
  start(host) {
    const runs = openRuns(
      () => ({ replay: startReplay(host.guards), state: 'new' as 'new' | 'read' | 'refused' }),
      ({ replay, state }, id) => {
        if (state === 'read') host.emit({ id, format: 'haltwise', ...replay.end() });
      },
    );
    let latest = 'run';

    return {
      add(record, line) {
        const id = readName(record.runId) ?? latest;
        if (record.type === 'run_started') {
          runs.end(id);
          latest = id;
        }
        const run = runs.get(id);
        if (run.state === 'refused') return;
        if (run.state === 'new' && record.type !== 'run_started') {
          run.state = 'refused';
          return host.problem(line, `run ${id} does not begin with run_started; it was skipped`);
        }
        try {
          run.replay.add(record as RunEvent);
          run.state = 'read';
        } catch (error) {
          if (!(error instanceof HaltwiseError))
            return host.problem(line, `a ${record.type} event is incomplete; it was skipped`);
          run.state = 'refused';
          host.problem(line, `run ${id} was skipped. ${error.message}`);
        }
      },
      end: runs.endAll,
    };
  },
};

/** A SQLite file with our application id. Nobody else's database is opened. */
export function isStore(head: Buffer): boolean {
  return head.toString('latin1', 0, 16) === 'SQLite format 3\0' && head.toString('latin1', 68, 72) === 'HALT';
}

/** Replays a store's runs, newest first, and pauses after each. */
export async function* readStore(path: string, host: Host): AsyncGenerator<void> {
  const { sqliteStore } = await import('../../stores/sqlite/index.js');
  const store = sqliteStore(path);
  try {
    let cursor: string | undefined;
    do {
      const page = await store.list({ cursor });
      for (const { runId } of page.runs) {
        try {
          const replay = startReplay(host.guards);
          for (const event of await store.read(runId)) replay.add(event);
          host.emit({ id: runId, format: 'haltwise', ...replay.end() });
        } catch (error) {
          host.problem(undefined, `run ${runId} was skipped. ${messageOf(error)}`);
        }
        yield;
      }
      cursor = page.next;
    } while (cursor !== undefined);
  } finally {
    await store.close();
  }
}
