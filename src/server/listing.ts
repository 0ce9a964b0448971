import { setImmediate as letOthersRun } from 'node:timers/promises';
import type { RunQuery, RunSummary, Store } from '../core/contracts/store.js';

/** Every run that matches, newest first, read a page at a time. */
export async function* allRuns(store: Store, query: RunQuery): AsyncGenerator<RunSummary> {
  let cursor: string | undefined;
  do {
    if (cursor) await letOthersRun();
    const page = await store.list({ ...query, limit: 500, cursor });
    yield* page.runs;
    cursor = page.next;
  } while (cursor);
}

/** The runs that have waited longest, and how many runs wait. A store lists newest first, so all are looked at. */
export async function longestWaiting(
  store: Store,
  { limit, ...query }: Pick<RunQuery, 'agent' | 'owner'> & { limit: number },
): Promise<{ runs: RunSummary[]; total: number }> {
  // Runs that began to wait in the same millisecond stay in the order in which they were started.
  const oldest = (runs: RunSummary[]): RunSummary[] => runs.sort((a, b) => b.updatedAt - a.updatedAt).slice(-limit);
  let runs: RunSummary[] = [];
  let total = 0;
  for await (const run of allRuns(store, { ...query, status: 'waiting' })) {
    total++;
    if (runs.push(run) >= 2 * limit) runs = oldest(runs);
  }
  return { runs: oldest(runs).reverse(), total };
}
