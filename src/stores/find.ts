// Search, filters, statistics and the inbox on any store. A store of your own may have none of them, and may pass over
// the fields of a query that it does not know. Its logs are then read one by one, which is slow but right.

import { setImmediate as letOthersRun } from 'node:timers/promises';
import { codeOf } from '../core/base/errors.js';
import { oneLine } from '../core/base/text.js';
import type { RunEvent } from '../core/contracts/events.js';
import type { Stats, StatsQuery } from '../core/contracts/stats.js';
import type {
  FoundPage,
  FoundRun,
  InboxPage,
  InboxQuery,
  RunPage,
  RunQuery,
  RunSummary,
  Store,
} from '../core/contracts/store.js';
import { findExcerpt } from '../core/search/excerpt.js';
import { matchTurns } from '../core/stats/marks.js';
import {
  capTotal,
  checkInboxQuery,
  checkQuery,
  checkStatsQuery,
  filtersTurns,
  inboxTime,
  MOST_COUNTED,
  PAGE_SIZE,
} from './contract.js';
import { countEntries, deriveEntries, type Entries, foldTurns, matchEntries } from './entries.js';

/** Every run that meets the query, newest first, read a page at a time. It stops at `limit` only if that is given. */
export async function* allRuns(store: Store, query: RunQuery): AsyncGenerator<RunSummary> {
  let { cursor, limit: left = Infinity } = query;
  do {
    const page = await listMatching(store, { ...query, count: undefined, limit: Math.min(left, 500), cursor });
    yield* page.runs;
    left -= page.runs.length;
    cursor = page.next;
    if (cursor) await letOthersRun();
  } while (cursor && left > 0);
}

/** A page of the runs that meet all of the query, each with the turn and the words that matched. */
export async function findRuns(store: Store, query: RunQuery): Promise<FoundPage> {
  checkQuery(query);
  const page = await listMatching(store, query);
  const runs: FoundRun[] = [];
  for (const run of page.runs) runs.push(await explainMatch(store, query, run));
  if (!query.count || page.total !== undefined) return { ...page, runs };
  let count = 0;
  for await (const _run of allRuns(store, { ...query, cursor: undefined, limit: MOST_COUNTED + 1 })) count++;
  return { ...page, runs, ...capTotal(count) };
}

async function listMatching(store: Store, query: RunQuery): Promise<RunPage> {
  const { filtered, ...page } = await store.list(query);
  const needsLog = query.search !== undefined || filtersTurns(query);
  if (filtered || (!needsLog && query.subAgents !== false)) return page;
  const { status, reason, since = -Infinity, limit = PAGE_SIZE } = query;
  const matches = matchEntries(query);
  const runs: RunSummary[] = [];
  let { cursor } = query;
  do {
    // No more are asked for than the page has room for, so that the store's cursor is also the page's.
    const page = await store.list({ ...pickWhose(query), status, reason, cursor, limit: limit - runs.length });
    for (const run of page.runs) {
      if (run.updatedAt < since || (query.subAgents === false && run.parent !== undefined)) continue;
      if (!needsLog || matches(await readEntries(store, run))) runs.push(run);
    }
    cursor = page.next;
    await letOthersRun();
  } while (cursor && runs.length < limit);
  return cursor ? { runs, next: cursor } : { runs };
}

/** The log is read only for a search, for a match in an earlier turn, or to complete an earlier version's summary. */
async function explainMatch(store: Store, query: RunQuery, run: RunSummary): Promise<FoundRun> {
  const fits = filtersTurns(query) ? matchTurns(query) : undefined;
  const latest = run.latestTurn && { ...run.latestTurn, task: run.latestTask ?? oneLine(run.task, 80) };
  const isKnown = latest !== undefined && (!fits || fits(latest));
  try {
    const events = isKnown && !query.search ? [] : await store.read(run.runId);
    if (events.length > 0) await letOthersRun();
    const { summary, turns } = isKnown ? { summary: run, turns: [latest] } : foldTurns(run, events);
    const matchedTurn = fits && turns.findLast(fits);
    const matchedText = query.search ? findExcerpt(events, query.search) : undefined;
    return { ...summary, ...(matchedTurn && { matchedTurn }), ...(matchedText && { matchedText }) };
  } catch {
    // A damaged run is still listed. Whoever opens it is told of the damage.
    return run;
  }
}

async function readEntries(store: Store, run: RunSummary): Promise<Entries> {
  let events: RunEvent[];
  try {
    events = await store.read(run.runId);
  } catch (error) {
    // One damaged run must not hide the others. If the whole store has failed, this call throws too.
    if (codeOf(error) !== 'FORMAT') await store.summary(run.runId);
    return deriveEntries(run, () => {
      throw error;
    });
  }
  return deriveEntries(run, () => events);
}

export async function countTurns(store: Store, query: StatsQuery): Promise<Stats> {
  checkStatsQuery(query);
  return (
    store.stats?.(query) ?? countEntries(query, allRuns(store, pickWhose(query)), (run) => readEntries(store, run))
  );
}

/** The runs whose requests have waited longest, and how many runs wait. */
export async function longestWaiting(store: Store, query: InboxQuery): Promise<InboxPage> {
  checkInboxQuery(query);
  return store.inbox?.(query) ?? sortInbox(allRuns(store, { ...pickWhose(query), status: 'waiting' }), query);
}

/** `newestFirst` are all the runs that could be in the inbox. Those with the same wait stay in the order of their start. */
export async function sortInbox(
  newestFirst: Iterable<RunSummary> | AsyncIterable<RunSummary>,
  { limit = PAGE_SIZE }: InboxQuery,
): Promise<InboxPage> {
  const keepOldest = (runs: RunSummary[]): RunSummary[] =>
    runs.sort((a, b) => (inboxTime(b) ?? 0) - (inboxTime(a) ?? 0)).slice(-limit);
  let runs: RunSummary[] = [];
  let total = 0;
  for await (const run of newestFirst) {
    if (inboxTime(run) === undefined) continue;
    total++;
    if (runs.push(run) >= 2 * limit) runs = keepOldest(runs);
  }
  return { runs: keepOldest(runs).reverse(), total };
}

function pickWhose({ agent, owner }: RunQuery): RunQuery {
  return owner === undefined ? { agent } : { agent, owner };
}
