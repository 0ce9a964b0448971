// Filters and statistics over entries in memory: for the memory store, and for a store that has no index.
import type { Stats, StatsQuery } from '../../core/contracts/stats.js';
import type { RunQuery, RunSummary } from '../../core/contracts/store.js';
import type { TurnSummary } from '../../core/contracts/turns.js';
import { idsIn, namesRun } from '../../core/search/ids.js';
import { wordsOf } from '../../core/search/terms.js';
import { type Group, statsOf } from '../../core/stats/figures.js';
import { marksOf, markTests } from '../../core/stats/marks.js';
import { periodsOf } from '../../core/stats/periods.js';
import type { Entries } from './entries.js';

/** Gives the test of a query's search and of its filters on turns. */
export function matcherOf(query: RunQuery): (entries: Entries) => boolean {
  const { turnStatus, turnReason, proof } = query;
  const words = wordsOf(query.search);
  const ids = idsIn(query.search);
  const marks = markTests(query);
  const fits = (turn: TurnSummary): boolean =>
    (turnStatus === undefined || turn.status === turnStatus) &&
    (turnReason === undefined || turn.reason === turnReason) &&
    (proof === undefined || turn.status === 'done') &&
    isInPeriod(turn, query) &&
    marks.every(({ piece, isThere }) => marksOf(turn).includes(piece) === isThere);
  const isFound = ({ summary, texts }: Entries): boolean =>
    ids.some((id) => namesRun(id, summary.runId)) ||
    words.every((word) => texts.some(({ terms }) => word.every((term) => terms.includes(term))));
  return (entries) => entries.turns.some(fits) && isFound(entries);
}

function isInPeriod({ startedAt }: TurnSummary, { since = -Infinity, until = Infinity }: StatsQuery): boolean {
  return startedAt >= since && startedAt < until;
}

/** Counts runs one by one. The caller gives it every run of the query's agent and owner. */
export function startCount(query: StatsQuery): {
  /** `turnsOf` is not called for a run that is outside the period. */
  add(run: RunSummary, turnsOf: () => Promise<TurnSummary[]> | TurnSummary[]): Promise<void>;
  end(): Stats;
} {
  const runIds = new Set<string>();
  const counted: { turn: TurnSummary; parent: string | undefined }[] = [];
  return {
    async add(run, turnsOf) {
      runIds.add(run.runId);
      if (run.updatedAt < (query.since ?? -Infinity)) return;
      for (const turn of await turnsOf()) if (isInPeriod(turn, query)) counted.push({ turn, parent: run.parent });
    },
    end() {
      if (counted.length === 0) return statsOf(query, undefined, []);
      const times = counted.map(({ turn }) => turn.startedAt).sort((a, b) => a - b);
      const periods = periodsOf(query, times[0] ?? 0, times.at(-1) ?? 0, Date.now());
      const groups = counted.map(
        ({ turn, parent }): Group => ({
          ...turn,
          point: Math.floor((turn.startedAt - periods.origin) / periods.intervalMs),
          reason: turn.reason,
          marks: marksOf(turn),
          turns: 1,
          isInParent: parent !== undefined && runIds.has(parent),
          costUsd: turn.costUsd,
          waits: turn.waits ?? [],
        }),
      );
      return statsOf(query, periods, groups);
    },
  };
}
