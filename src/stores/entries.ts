// What search, filters and statistics know of a run: a summary of each turn, and the terms of each message and answer.
// All of it is derived from the log. The SQL stores keep it in their index, and the others match and count it here.
import { messageOf } from '../core/base/errors.js';
import { oneLine } from '../core/base/text.js';
import type { RunEvent } from '../core/contracts/events.js';
import type { Stats, StatsQuery } from '../core/contracts/stats.js';
import type { RunQuery, RunSummary } from '../core/contracts/store.js';
import type { TurnSummary } from '../core/contracts/turns.js';
import { summarise } from '../core/log/summary.js';
import { beginsTurn, readFeedback, takesUp } from '../core/log/tally.js';
import { summariseTurn, turnStates } from '../core/outcome/turns.js';
import { idsIn, namesRun } from '../core/search/ids.js';
import { collectTexts, parseSearch, splitTerms, type Text } from '../core/search/terms.js';
import { computeStats, type Group } from '../core/stats/figures.js';
import { listMarks, matchTurns } from '../core/stats/marks.js';
import { splitPeriods } from '../core/stats/periods.js';

export interface Entries {
  /** The run's summary, with the fields that an earlier version did not store. */
  summary: RunSummary;
  /** Oldest first. The last is the run's latest turn. */
  turns: TurnSummary[];
  texts: Text[];
  /** Set if an append began a new turn: the number of the one before, which is superseded unless it had ended. */
  previousTurn?: number;
}

/**
 * What an append adds to the entries, without a look at the events before it. Undefined if that cannot be known, as
 * when an import adds several turns, or feedback is for an earlier one. The run is then indexed from its log before the next query.
 */
export function entriesAdded(events: readonly RunEvent[], summary: RunSummary): Entries | undefined {
  const { latestTurn, status, reason } = summary;
  if (!latestTurn) return undefined;
  if (events.some((event) => event.type === 'feedback' && event.turn !== latestTurn.turn)) return undefined;
  const start = events.findLastIndex(beginsTurn);
  const supersedes = start >= 0 && latestTurn.turn > 1;
  if (supersedes && summary.seq === events.length) return deriveEntries(summary, () => events);
  if (supersedes && !isOneRequest(events.slice(0, start))) return undefined;
  const previousTurn = supersedes ? latestTurn.turn - 1 : undefined;
  return { summary, turns: [{ ...latestTurn, status, reason }], texts: collectTexts(events), previousTurn };
}

/** Whether these events only take the run up, and so leave the turn before as it was stored. */
function isOneRequest([first, ...rest]: readonly RunEvent[]): boolean {
  const goesOn = (event: RunEvent): boolean => takesUp(event) || beginsTurn(event) || event.type === 'halted';
  return first !== undefined && takesUp(first) && !rest.some((event) => goesOn(event) || 'usage' in event);
}

/** A whole run's entries. A run whose log cannot be read is known by its summary, so that it hides no other run. */
export function deriveEntries(summary: RunSummary, read: () => readonly RunEvent[]): Entries {
  try {
    const events = read();
    if (events[0]?.type === 'run_started') return { ...foldTurns(summary, events), texts: collectTexts(events) };
  } catch (error) {
    const name = JSON.stringify(summary.runId);
    warn(`Run ${name} cannot be read, so search and statistics know only its summary. ${messageOf(error)}`);
  }
  const { status, reason, steps, toolCalls, tokens, costUsd, createdAt } = summary;
  const turn = { turn: 1, startedAt: createdAt, status, reason, steps, toolCalls, tokens, costUsd };
  return { summary, turns: [turn], texts: [{ seq: 1, terms: splitTerms(summary.task) }] };
}

/** The run's turns, each with the start of its task, and its summary with all of this version's fields. */
export function foldTurns(
  stored: RunSummary,
  events: readonly RunEvent[],
): { summary: RunSummary; turns: (TurnSummary & { task: string })[] } {
  const turns: (TurnSummary & { task: string })[] = [];
  let summary = stored;
  for (const turn of turnStates(events)) {
    turns.push({ ...summariseTurn(turn), task: oneLine(turn.state.turn.task, 80) });
    if (turn.state.seq < events.length) continue;
    const { parent, latestTurn, latestTask, earlierTurns, waitingSince } = summarise(turn.state);
    summary = { ...stored, parent, latestTurn, latestTask, earlierTurns, waitingSince };
    for (const each of turns) each.feedback = readFeedback(turn.state, each.turn);
  }
  return { summary, turns };
}

/** A list may be asked for every second, so each warning is given once. */
const warned = new Set<string>();

export function warn(message: string): void {
  if (!warned.has(message)) process.emitWarning(message, 'HaltwiseWarning');
  warned.add(message);
}

/** Gives the test of a query's search and of its filters on turns. */
export function matchEntries(query: RunQuery): (entries: Entries) => boolean {
  const words = parseSearch(query.search);
  const ids = idsIn(query.search);
  const fits = matchTurns(query);
  const isFound = ({ summary, texts }: Entries): boolean =>
    ids.some((id) => namesRun(id, summary.runId)) ||
    words.every((word) => texts.some(({ terms }) => word.every((term) => terms.includes(term))));
  return (entries) => entries.turns.some(fits) && isFound(entries);
}

/** Counts runs one by one. `runs` are all of the query's agent and owner. `read` is called for those in the period. */
export async function countEntries(
  query: StatsQuery,
  runs: Iterable<RunSummary> | AsyncIterable<RunSummary>,
  read: (run: RunSummary) => Promise<Entries> | Entries,
): Promise<Stats> {
  const { since, until } = query;
  const isInPeriod = matchTurns({ since, until });
  const runIds = new Set<string>();
  const counted: { turn: TurnSummary; parent: string | undefined }[] = [];
  for await (const run of runs) {
    runIds.add(run.runId);
    if (run.updatedAt < (since ?? -Infinity)) continue;
    for (const turn of (await read(run)).turns) if (isInPeriod(turn)) counted.push({ turn, parent: run.parent });
  }
  if (counted.length === 0) return computeStats(query, undefined, []);
  const times = counted.map(({ turn }) => turn.startedAt).sort((a, b) => a - b);
  const periods = splitPeriods(query, times[0] ?? 0, times.at(-1) ?? 0, Date.now());
  const groups = counted.map(
    ({ turn, parent }): Group => ({
      ...turn,
      point: Math.floor((turn.startedAt - periods.origin) / periods.intervalMs),
      marks: listMarks(turn),
      turns: 1,
      isInParent: parent !== undefined && runIds.has(parent),
    }),
  );
  return computeStats(query, periods, groups);
}
