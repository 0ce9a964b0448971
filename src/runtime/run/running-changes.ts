/** A change whose tool has not returned yet. A tool may outlive its time-out, and the request that started it. */
export interface RunningChange {
  call: string;
  key: string;
  /** When it began, in epoch milliseconds. */
  since: number;
}

/** An agent's running changes, by run. It knows only those of this process. */
export class RunningChanges {
  readonly #byRun = new Map<string, Set<RunningChange>>();

  of(runId: string): RunningChange[] {
    return [...(this.#byRun.get(runId) ?? [])];
  }

  /** Lists the change until `work` has ended. */
  async during<Value>(runId: string, change: RunningChange, work: () => Value): Promise<Value> {
    const changes = this.#byRun.get(runId) ?? new Set();
    this.#byRun.set(runId, changes.add(change));
    try {
      return await work();
    } finally {
      changes.delete(change);
      if (changes.size === 0) this.#byRun.delete(runId);
    }
  }
}
