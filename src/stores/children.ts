// A sub-agent's run belongs to its parent, so it is exported and deleted with it.

import type { RunEvent } from '../core/contracts/events.js';
import type { RunFilter, Store } from '../core/contracts/store.js';

/** The ids of the runs that this log's sub-agents made. After a crash, the last of them may not exist. */
export function childrenIn(log: readonly RunEvent[]): string[] {
  return log.flatMap((event) => (event.type === 'call_started' && event.child !== undefined ? event.child : []));
}

/** Deletes with `remove`. A run that is named by its id takes its sub-agents' runs with it, and they are counted. */
export async function deleteWithChildren(
  store: Store,
  filter: RunFilter,
  remove: (filter: RunFilter) => Promise<number>,
): Promise<number> {
  const runId = filter?.runId;
  // A log that cannot be read must still be deletable.
  const children = typeof runId === 'string' ? childrenIn(await store.read(runId).catch(() => [])) : [];
  let count = await remove(filter);
  if (count === 0) return 0;
  for (const child of children) {
    if ((await store.summary(child))?.parent === runId)
      count += await deleteWithChildren(store, { runId: child }, remove);
  }
  return count;
}
