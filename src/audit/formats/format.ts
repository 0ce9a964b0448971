import type { Guard } from '../../core/contracts/guard.js';
import type { Coverage } from '../coverage.js';
import type { OnProblem } from '../input/limits.js';
import { type Recorder, startRecorder } from '../recorder.js';
import type { Entry, Fields, FormatName, ScoredRun } from '../types.js';

/** What a reader is given for one file. */
export interface Host {
  guards: readonly Guard[];
  emit(run: ScoredRun): void;
  problem: OnProblem;
  coverage: Coverage;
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

/** A format in which each list is a run, and each record can be read by itself. */
export function listFormat(
  name: FormatName,
  claims: Format['claims'],
  entriesOf: (record: Fields, isFirst: boolean) => Entry[],
): Format {
  return {
    scope: 'list',
    claims,
    start(host) {
      const recorder = startRecorder(host);
      let records = 0;
      return {
        add(record) {
          for (const entry of entriesOf(record, records++ === 0)) recorder.add(entry);
        },
        end: (id) => recorder.end(id, name),
      };
    },
  };
}

export interface Sessions {
  /** Ends the session that is open, unless it has this id. */
  open(id: string | undefined): void;
  add(entries: Entry[]): void;
  /** `id` names a session that had no header. */
  end(id: string): void;
}

/** Sessions that follow one another in a file. One in which the model never replied is no run. */
export function startSessions(host: Host, format: FormatName): Sessions {
  let id: string | undefined;
  let recorder: Recorder | undefined;

  function end(unnamed: string): void {
    if (recorder?.hasReply()) recorder.end(id ?? unnamed, format);
    recorder = undefined;
  }

  return {
    open(next) {
      if (next === undefined || next === id) return;
      end('session');
      id = next;
    },
    add(entries) {
      recorder ??= startRecorder(host);
      for (const entry of entries) recorder.add(entry);
    },
    end,
  };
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
