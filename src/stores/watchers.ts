/** The callbacks that wait for appends, by run. */
export interface Watchers {
  add(runId: string, onAppend: () => void): () => void;
  /** Calls back later, so that a callback can neither delay nor fail the append. */
  notify(runId: string): void;
  has(runId: string): boolean;
  runIds(): string[];
  clear(): void;
}

export function createWatchers(): Watchers {
  const byRun = new Map<string, Set<{ onAppend: () => void }>>();
  return {
    add(runId, onAppend) {
      const watcher = { onAppend };
      const watchers = byRun.get(runId) ?? new Set();
      byRun.set(runId, watchers.add(watcher));
      return () => {
        if (watchers.delete(watcher) && watchers.size === 0) byRun.delete(runId);
      };
    },
    notify(runId) {
      const watchers = byRun.get(runId);
      if (!watchers) return;
      for (const watcher of watchers) queueMicrotask(() => watchers.has(watcher) && watcher.onAppend());
    },
    has: (runId) => byRun.has(runId),
    runIds: () => [...byRun.keys()],
    clear() {
      for (const watchers of byRun.values()) watchers.clear();
      byRun.clear();
    },
  };
}

const WATCH_EVERY_MS = 50;

export interface Poller {
  start(): void;
  stop(): void;
}

/**
 * Once started, runs `look` at intervals for as long as `wanted`. A look that fails is left to the next one.
 * It never keeps the process alive.
 */
export function createPoller(ms: number, wanted: () => boolean, look: () => Promise<void> | void): Poller {
  let timer: NodeJS.Timeout | undefined;
  let looking = false;

  function stop(): void {
    clearInterval(timer);
    timer = undefined;
  }

  async function tick(): Promise<void> {
    if (!wanted()) return stop();
    if (looking) return;
    looking = true;
    try {
      await look();
    } catch {
      // The calls that need the store report its failures.
    }
    looking = false;
  }

  return {
    start() {
      timer ??= setInterval(tick, ms).unref();
    },
    stop,
  };
}

/**
 * Watchers that also hear other processes. `lastSeqs` gives each run's last `seq`, or 0. A run's first look has
 * nothing to compare with, so it may call back once without an append.
 */
export function createPollingWatchers(lastSeqs: (runIds: string[]) => Promise<number[]>): Watchers {
  const watchers = createWatchers();
  const seen = new Map<string, number>();
  const poller = createPoller(WATCH_EVERY_MS, () => seen.size > 0, look);

  async function look(): Promise<void> {
    const runIds = watchers.runIds();
    const seqs = await lastSeqs(runIds);
    runIds.forEach((runId, index) => {
      const seq = seqs[index] ?? 0;
      if (!seen.has(runId) || seen.get(runId) === seq) return;
      seen.set(runId, seq);
      watchers.notify(runId);
    });
  }

  return {
    ...watchers,
    add(runId, onAppend) {
      const remove = watchers.add(runId, onAppend);
      if (!seen.has(runId)) seen.set(runId, 0);
      poller.start();
      return () => {
        remove();
        if (!watchers.has(runId)) seen.delete(runId);
      };
    },
    clear() {
      watchers.clear();
      seen.clear();
    },
  };
}
