// Search, filters, statistics and the inbox on any store. A store of your own may have none of them, and may pass over
// the fields of a query that it does not know. Its logs are then read one by one, which is slow but right.

import { setImmediate as letOthersRun } from 'node:timers/promises';
import { codeOf } from '../core/base/errors.js';
import type { Stats, StatsQuery } from '../core/contracts/stats.js';
import type {
  FoundPage,
  InboxPage,
  InboxQuery,
  RunPage,
  RunQuery,
  RunSummary,
  Store,
} from '../core/contracts/store.js';
import { checkStatsQuery } from '../core/stats/periods.js';
import { awaitsPerson, filtersTurns, readPaging } from './contract.js';
import { type Entries, entriesOf } from './indexing/entries.js';
import { matcherOf, startCount } from './indexing/scan.js';

/** Every run that `store.list` gives, newest first, read a page at a time. */
export async function* allRuns(store: Store, query: RunQuery): AsyncGenerator<RunSummary> {
  let cursor: string | undefined;
  do {
    if (cursor) await letOthersRun();
    const page = await store.list({ ...query, limit: 500, cursor });
    yield* page.runs;
    cursor = page.next;
  } while (cursor);
}

/** A page of the runs that meet all of the query. */
export async function findRuns(store: Store, query: RunQuery): Promise<FoundPage> {
  const { filtered, ...page } = await store.list(query);
  return filtered || (query.search === undefined && !filtersTurns(query)) ? page : scan(store, query);
}

/** Adds what a summary lacks if an earlier version stored it. */
export async function withTurns(store: Store, run: RunSummary): Promise<RunSummary> {
  return run.latestTurn ? run : (await readEntries(store, run)).summary;
}

async function scan(store: Store, query: RunQuery): Promise<RunPage> {
  const { agent, owner, status, reason, since = -Infinity, limit = 50 } = query;
  // The cursor is that store's own, so only the rest of the query is checked.
  readPaging({ ...query, cursor: undefined });
  const matches = matcherOf(query);
  const runs: RunSummary[] = [];
  let { cursor } = query;
  do {
    // No more are asked for than the page has room for, so that the store's cursor is also the page's.
    const page = await store.list({ agent, owner, status, reason, cursor, limit: limit - runs.length });
    for (const run of page.runs) if (run.updatedAt >= since && matches(await readEntries(store, run))) runs.push(run);
    cursor = page.next;
    await letOthersRun();
  } while (cursor && runs.length < limit);
  return cursor ? { runs, next: cursor } : { runs };
}

async function readEntries(store: Store, run: RunSummary): Promise<Entries> {
  try {
    const events = await store.read(run.runId);
    return entriesOf(run, () => events);
  } catch (error) {
    // One damaged run must not hide the others. If the whole store has failed, this call throws too.
    if (codeOf(error) !== 'FORMAT') await store.summary(run.runId);
    return entriesOf(run, () => {
      throw error;
    });
  }
}

export async function countTurns(store: Store, query: StatsQuery): Promise<Stats> {
  if (store.stats) return store.stats(query);
  checkStatsQuery(query);
  const count = startCount(query);
  for await (const run of allRuns(store, { agent: query.agent, owner: query.owner })) {
    await count.add(run, async () => (await readEntries(store, run)).turns);
  }
  return count.end();
}

/** The runs that have waited longest, and how many runs wait. */
export async function longestWaiting(store: Store, query: InboxQuery): Promise<InboxPage> {
  if (store.inbox) return store.inbox(query);
  const { agent, owner, limit = 50 } = query;
  // Runs that began to wait in the same millisecond stay in the order in which they were started.
  const oldest = (runs: RunSummary[]): RunSummary[] => runs.sort((a, b) => b.updatedAt - a.updatedAt).slice(-limit);
  let runs: RunSummary[] = [];
  let total = 0;
  for await (const run of allRuns(store, { agent, owner, status: 'waiting' })) {
    if (!awaitsPerson(run)) continue;
    total++;
    if (runs.push(run) >= 2 * limit) runs = oldest(runs);
  }
  return { runs: oldest(runs).reverse(), total };
}
