import { HaltwiseError } from '../core/base/errors.js';
import { atLeast, checkOptions } from '../core/base/options.js';
import { estimateSize } from '../core/base/size.js';
import type { RunEvent } from '../core/contracts/events.js';
import type { Lease, RunQuery, RunSummary, Store } from '../core/contracts/store.js';
import { hasEnded } from '../core/log/tally.js';
import {
  capTotal,
  checkInboxQuery,
  checkStatsQuery,
  childrenIn,
  conflict,
  type Deletion,
  deleteWithChildren,
  filtersTurns,
  needsIndex,
  newestFirst,
  nextPage,
  type Position,
  readPaging,
  readRange,
  seqBefore,
} from './contract.js';
import { countEntries, deriveEntries, type Entries, matchEntries } from './entries.js';
import { sortInbox } from './find.js';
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

interface Kept extends Position {
  events: RunEvent[];
  summary: RunSummary;
  bytes: number;
  /** Made when a query first needs them, and dropped by the next append. */
  entries: Entries | undefined;
}

/** What `delete` needs to know of a run. */
type Trace = Pick<RunSummary, 'runId' | 'owner' | 'updatedAt'>;

/** Keeps runs until the process ends. Events are not copied, so treat what you read as read-only. */
export function memoryStore(options: MemoryStoreOptions = {}): Store {
  checkOptions(options, { keep: atLeast(1), maxBytes: atLeast(1) }, 'memoryStore');
  const { keep = 10_000, maxBytes = 256 * 2 ** 20 } = options;
  const runs = new Map<string, Kept>();
  /** The runs that may be forgotten, in the order in which they ended. A sub-agent's run goes only with its parent. */
  const ended = new Set<string>();
  /** The forgotten runs whose ids stay taken, because a retry under that id would repeat their changes. */
  const forgotten = new Map<string, Trace>();
  const leases = new Map<string, Lease>();
  const watchers = createWatchers();
  let lastId = 0;
  let bytes = 0;

  function remove(runId: string): void {
    bytes -= runs.get(runId)?.bytes ?? 0;
    runs.delete(runId);
    ended.delete(runId);
  }

  function forget({ summary: { runId, owner, updatedAt }, events }: Kept): void {
    remove(runId);
    for (const id of childrenIn(events)) {
      const child = runs.get(id);
      if (child?.summary.parent === runId) forget(child);
    }
    if (!couldBeRepeated(events)) return;
    const trace = { runId, owner, updatedAt };
    forgotten.set(runId, trace);
    bytes += estimateSize(trace);
  }

  const isOver = (): boolean => ended.size > keep || bytes > maxBytes;

  function forgetOldest(): void {
    for (const runId of ended) {
      if (!isOver()) return;
      if (!leases.has(runId)) forget(runs.get(runId) as Kept);
    }
  }

  function admit(runId: string, summary: RunSummary): Kept {
    if (isOver()) forgetOldest();
    if (forgotten.has(runId)) throw wasForgotten(runId);
    if (bytes > maxBytes) throw full(maxBytes);
    const run = { id: ++lastId, createdAt: summary.createdAt, events: [], summary, bytes: 0, entries: undefined };
    runs.set(runId, run);
    return run;
  }

  async function deleteRuns({ runId, owner, before = Infinity, except }: Deletion): Promise<number> {
    const matches = (run: Trace): boolean =>
      (runId ?? run.runId) === run.runId && (owner ?? run.owner) === run.owner && run.updatedAt < before;
    const had = runs.size + forgotten.size;
    for (const [id, { summary }] of runs) if (matches(summary) && !leases.has(id) && !except.includes(id)) remove(id);
    for (const [id, trace] of forgotten) if (matches(trace) && forgotten.delete(id)) bytes -= estimateSize(trace);
    return had - runs.size - forgotten.size;
  }

  function select(query: RunQuery): Kept[] {
    return [...runs.values()].filter(({ summary }) => fits(summary, query)).sort(newestFirst);
  }

  const store: Store = {
    async append(runId, events, summary) {
      if (events.length === 0) return;
      const known = runs.get(runId);
      if (seqBefore(runId, events, summary) !== (known?.events.length ?? 0)) throw conflict(runId);
      const run = known ?? admit(runId, summary);
      for (const event of events) run.events.push(event);
      const added = estimateSize(events);
      run.bytes += added;
      bytes += added;
      if (hasEnded(run.summary.status)) ended.delete(runId);
      run.summary = summary;
      run.entries = undefined;
      if (hasEnded(summary.status) && (summary.parent === undefined || !runs.has(summary.parent))) ended.add(runId);
      if (isOver()) forgetOldest();
      watchers.notify(runId);
    },
    async read(runId, afterSeq, limit) {
      const { after, upTo } = readRange(afterSeq, limit);
      return runs.get(runId)?.events.slice(after, upTo) ?? [];
    },
    summary: async (runId) => runs.get(runId)?.summary,
    async list(query = {}) {
      const { limit, after } = readPaging(query);
      const isMatch = query.search !== undefined || filtersTurns(query) ? matchEntries(query) : undefined;
      const found: Kept[] = [];
      let count = 0;
      for (const run of select(query)) {
        if (isMatch && !isMatch(readEntries(run))) continue;
        count++;
        if (newestFirst(after, run) < 0 && found.push(run) > limit && !query.count) break;
      }
      const page = { runs: found.slice(0, limit).map(({ summary }) => summary), ...nextPage(found, limit) };
      return { ...page, ...(query.count && capTotal(count)), ...(needsIndex(query) && { filtered: true }) };
    },
    async stats(query = {}) {
      checkStatsQuery(query);
      const selected = new Map(select(query).map((run) => [run.summary, run]));
      return countEntries(query, selected.keys(), (summary) => readEntries(selected.get(summary) as Kept));
    },
    async inbox(query = {}) {
      checkInboxQuery(query);
      const waiting = select({ ...query, status: 'waiting' }).map(({ summary }) => summary);
      return sortInbox(waiting, query);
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

/** Whether the caller chose the run's id, which is what its `nonce` shows, and the run began a change or a sub-agent. */
function couldBeRepeated(events: readonly RunEvent[]): boolean {
  const [start] = events;
  if (start?.type !== 'run_started' || start.nonce === undefined || start.parent !== undefined) return false;
  return events.some(
    (event) => event.type === 'call_started' && (event.effect !== 'read' || event.child !== undefined),
  );
}

function fits(summary: RunSummary, query: RunQuery): boolean {
  if (query.subAgents === false && summary.parent !== undefined) return false;
  if (query.wakeBefore !== undefined && !((summary.wakeAt ?? Infinity) < query.wakeBefore)) return false;
  return (['agent', 'owner', 'status', 'reason'] as const).every(
    (key) => (query[key] ?? summary[key]) === summary[key],
  );
}

function readEntries(run: Kept): Entries {
  run.entries ??= deriveEntries(run.summary, () => run.events);
  return run.entries;
}

function wasForgotten(runId: string): HaltwiseError {
  return new HaltwiseError(
    'CONFLICT',
    `Run ${JSON.stringify(runId)} has ended, and the memory store has forgotten it to make room. Starting it again could repeat its changes. Give new work a new id, and use sqliteStore to keep every run.`,
  );
}

function full(maxBytes: number): HaltwiseError {
  return new HaltwiseError(
    'STORE',
    `The memory store's ${maxBytes} bytes are taken by runs that have not ended and by the ids of forgotten ones. Abort or delete some, raise maxBytes, or use sqliteStore.`,
  );
}
