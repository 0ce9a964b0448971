import type { Guard } from '../../core/contracts/guard.js';
import type { OnProblem } from '../input/limits.js';
import type { Fields, ScoredRun } from '../types.js';

/** What a reader is given for one file. */
export interface Host {
  guards: readonly Guard[];
  emit(run: ScoredRun): void;
  problem: OnProblem;
}

/** A JSON format, known by its records: messages, steps, events or spans. */
export interface Format {
  /** In a `list` format each list of records is a run. In a `file` format the records say which run they are of. */
  scope: 'list' | 'file';
  claims(record: Fields): boolean;
  start(host: Host): Reader;
}

export interface Reader {
  add(record: Fields, line: number): void;
  /** `id` names a run that has no name of its own. */
  end(id: string): void;
}

/** How many interleaved runs of a file are followed at once. */
const MAX_OPEN_RUNS = 200;

export interface OpenRuns<Run> {
  get(id: string): Run;
  /** Ends a run, if it is open. */
  end(id: string): void;
  endAll(): void;
}

/** Runs whose records may interleave. When too many are open, the one that has been quiet longest is ended. */
export function openRuns<Run>(
  start: (id: string) => Run,
  finish: (run: Run, id: string) => void,
  max = MAX_OPEN_RUNS,
): OpenRuns<Run> {
  const runs = new Map<string, { run: Run; seen: number }>();
  let clock = 0;

  function end(id: string): void {
    const open = runs.get(id);
    runs.delete(id);
    if (open) finish(open.run, id);
  }

  function quietest(): string {
    let found = { id: '', seen: Number.POSITIVE_INFINITY };
    runs.forEach(({ seen }, id) => {
      if (seen < found.seen) found = { id, seen };
    });
    return found.id;
  }

  return {
    get(id) {
      let open = runs.get(id);
      if (!open) {
        if (runs.size >= max) end(quietest());
        open = { run: start(id), seen: 0 };
        runs.set(id, open);
      }
      open.seen = ++clock;
      return open.run;
    },
    end,
    endAll() {
      for (const id of runs.keys()) end(id);
    },
  };
}
