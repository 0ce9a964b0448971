import { HaltwiseError } from '../core/base/errors.js';
import type { RunEvent } from '../core/contracts/events.js';
import type { RunStatus } from '../core/contracts/outcome.js';
import type { Lease, RunFilter, RunSummary, Store } from '../core/contracts/store.js';
import { checkFilter, conflict, QUERY_FIELDS, readPaging, seqBefore, toPage } from './contract.js';
import { createWatchers } from './watchers.js';

export interface MemoryStoreOptions {
  /** How many ended runs to keep; the oldest are forgotten. Waiting runs are always kept. Default 10,000. */
  keep?: number;
}

interface Entry {
  id: number;
  events: RunEvent[];
  summary: RunSummary;
}

const ENDED: ReadonlySet<RunStatus> = new Set(['done', 'stopped', 'failed']);

/** Keeps runs until the process ends. Events are not copied, so treat what you read as read-only. */
export function memoryStore({ keep = 10_000 }: MemoryStoreOptions = {}): Store {
  if (!(keep >= 1)) throw new HaltwiseError('CONFIG', `\`keep\` must be a number of runs from 1, not ${keep}.`);
  const runs = new Map<string, Entry>();
  /** In the order in which they ended. */
  const ended = new Set<string>();
  const leases = new Map<string, Lease>();
  const watchers = createWatchers();
  let lastId = 0;

  function forget(runId: string): void {
    runs.delete(runId);
    ended.delete(runId);
  }

  function forgetOldest(): void {
    for (const runId of ended) {
      if (ended.size <= keep) return;
      if (!leases.has(runId)) forget(runId);
    }
  }

  return {
    async append(runId, events, summary) {
      if (events.length === 0) return;
      const entry = runs.get(runId) ?? { id: ++lastId, events: [], summary };
      if (seqBefore(runId, events, summary) !== entry.events.length) throw conflict(runId);
      for (const event of events) entry.events.push(event);
      entry.summary = summary;
      runs.set(runId, entry);
      ended.delete(runId);
      if (ENDED.has(summary.status) && ended.add(runId).size > keep) forgetOldest();
      watchers.notify(runId);
    },
    read: async (runId, afterSeq = 0) => runs.get(runId)?.events.slice(Math.max(0, afterSeq)) ?? [],
    summary: async (runId) => runs.get(runId)?.summary,
    async list(query = {}) {
      const { limit, after } = readPaging(query);
      const rows = [...runs.values()]
        .filter(({ id, summary }) => (summary.createdAt - after.createdAt || id - after.id) < 0)
        .filter(({ summary }) => QUERY_FIELDS.every((key) => query[key] === undefined || query[key] === summary[key]))
        .sort((a, b) => b.summary.createdAt - a.summary.createdAt || b.id - a.id);
      return toPage(rows, limit);
    },
    async delete(filter) {
      checkFilter(filter);
      const before = runs.size;
      for (const [runId, { summary }] of runs) if (matches(summary, filter) && !leases.has(runId)) forget(runId);
      return before - runs.size;
    },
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
    async interrupt(runId) {
      leases.get(runId)?.onInterrupt?.();
      return leases.has(runId);
    },
    watch: watchers.add,
    close: async () => watchers.clear(),
  };
}

function matches(summary: RunSummary, { runId, owner, before }: RunFilter): boolean {
  return (
    (runId === undefined || summary.runId === runId) &&
    (owner === undefined || summary.owner === owner) &&
    (before === undefined || summary.updatedAt < before)
  );
}
