import { HaltwiseError } from '../core/base/errors.js';
import { sizeOf } from '../core/base/size.js';
import type { RunEvent } from '../core/contracts/events.js';
import type { RunStatus } from '../core/contracts/outcome.js';
import type { Lease, RunFilter, RunQuery, RunSummary, Store } from '../core/contracts/store.js';
import { checkStatsQuery } from '../core/stats/periods.js';
import { deleteWithChildren } from './children.js';
import {
  checkFilter,
  conflict,
  needsIndex,
  QUERY_FIELDS,
  readPaging,
  readRange,
  seqBefore,
  toPage,
} from './contract.js';
import { type Entries, entriesOf } from './indexing/entries.js';
import { matcherOf, startCount } from './indexing/scan.js';
import { createWatchers } from './watchers.js';

export interface MemoryStoreOptions {
  /** How many ended runs to keep; the oldest are forgotten. Waiting runs are always kept. Default 10,000. */
  keep?: number;
  /**
   * About how many bytes of events to hold. Past it, the oldest ended runs are forgotten, and if the other runs alone
   * fill it, a new run is refused. Default 256 MB.
   */
  maxBytes?: number;
}

interface Entry {
  id: number;
  events: RunEvent[];
  summary: RunSummary;
  bytes: number;
  /** Made when a query first needs it, and dropped by the next append. */
  indexed?: Entries;
}

const ENDED: ReadonlySet<RunStatus> = new Set(['done', 'stopped', 'failed']);

/** Keeps runs until the process ends. Events are not copied, so treat what you read as read-only. */
export function memoryStore({ keep = 10_000, maxBytes = 256 * 2 ** 20 }: MemoryStoreOptions = {}): Store {
  if (!(keep >= 1)) throw new HaltwiseError('CONFIG', `\`keep\` must be a number of runs from 1, not ${keep}.`);
  if (!(maxBytes >= 1)) throw new HaltwiseError('CONFIG', `\`maxBytes\` must be a number from 1, not ${maxBytes}.`);
  const runs = new Map<string, Entry>();
  /** In the order in which they ended. */
  const ended = new Set<string>();
  const leases = new Map<string, Lease>();
  const watchers = createWatchers();
  let lastId = 0;
  let bytes = 0;

  function forget(runId: string): void {
    bytes -= runs.get(runId)?.bytes ?? 0;
    runs.delete(runId);
    ended.delete(runId);
  }

  const isOver = (): boolean => ended.size > keep || bytes > maxBytes;

  function forgetOldest(): void {
    for (const runId of ended) {
      if (!isOver()) return;
      if (!leases.has(runId)) forget(runId);
    }
  }

  async function deleteRuns(filter: RunFilter): Promise<number> {
    checkFilter(filter);
    const before = runs.size;
    for (const [runId, { summary }] of runs) if (matches(summary, filter) && !leases.has(runId)) forget(runId);
    return before - runs.size;
  }

  const store: Store = {
    async append(runId, events, summary) {
      if (events.length === 0) return;
      const entry = runs.get(runId) ?? { id: ++lastId, events: [], summary, bytes: 0 };
      if (seqBefore(runId, events, summary) !== entry.events.length) throw conflict(runId);
      if (entry.events.length === 0 && isOver()) {
        forgetOldest();
        if (bytes > maxBytes) throw full(maxBytes);
      }
      for (const event of events) entry.events.push(event);
      const added = sizeOf(events);
      entry.bytes += added;
      bytes += added;
      entry.summary = summary;
      entry.indexed = undefined;
      runs.set(runId, entry);
      ended.delete(runId);
      if (ENDED.has(summary.status)) ended.add(runId);
      if (isOver()) forgetOldest();
      watchers.notify(runId);
    },
    async read(runId, afterSeq, limit) {
      const { after, most } = readRange(afterSeq, limit);
      return runs.get(runId)?.events.slice(after, after + most) ?? [];
    },
    summary: async (runId) => runs.get(runId)?.summary,
    async list(query = {}) {
      const { limit, after } = readPaging(query);
      const rows = [...runs.values()]
        .filter(({ id, summary }) => (summary.createdAt - after.createdAt || id - after.id) < 0)
        .filter(({ summary }) => fits(summary, query))
        .sort((a, b) => b.summary.createdAt - a.summary.createdAt || b.id - a.id);
      if (!needsIndex(query)) return toPage(rows, limit);
      const isMatch = matcherOf(query);
      const found: Entry[] = [];
      for (const row of rows) if (isMatch(indexOf(row)) && found.push(row) > limit) break;
      return { ...toPage(found, limit), filtered: true };
    },
    async stats(query = {}) {
      checkStatsQuery(query);
      const count = startCount(query);
      for (const entry of [...runs.values()]) {
        if (fits(entry.summary, query)) await count.add(entry.summary, () => indexOf(entry).turns);
      }
      return count.end();
    },
    delete: (filter) => deleteWithChildren(store, filter, deleteRuns),
    async lock(runId) {
      if (leases.has(runId)) return undefined;
      const lease: Lease = {
        async release() {
          if (leases.get(runId) === lease) leases.delete(runId);
        },
      };
      leases.set(runId, lease);
      return lease;
    },
    async interrupt(runId, aborter) {
      leases.get(runId)?.onInterrupt?.(aborter);
      return leases.has(runId);
    },
    watch: watchers.add,
    close: async () => watchers.clear(),
  };
  return store;
}

function fits(summary: RunSummary, query: RunQuery): boolean {
  if (query.wakeBefore !== undefined && !((summary.wakeAt ?? Infinity) < query.wakeBefore)) return false;
  return QUERY_FIELDS.every((key) => query[key] === undefined || query[key] === summary[key]);
}

function indexOf(entry: Entry): Entries {
  entry.indexed ??= entriesOf(entry.summary, () => entry.events);
  return entry.indexed;
}

function full(maxBytes: number): HaltwiseError {
  return new HaltwiseError(
    'STORE',
    `The memory store's ${maxBytes} bytes are taken by runs that have not ended. Abort or delete some, raise maxBytes, or use sqliteStore.`,
  );
}

function matches(summary: RunSummary, { runId, owner, before }: RunFilter): boolean {
  return (
    (runId === undefined || summary.runId === runId) &&
    (owner === undefined || summary.owner === owner) &&
    (before === undefined || summary.updatedAt < before)
  );
}
