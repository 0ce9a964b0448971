import { HaltwiseError } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
import type { Locale } from '../core/base/locale.js';
import type { Finding, Guard, GuardRun, TraceCall, TraceNote, TraceResult } from '../core/contracts/guard.js';
import { saysRunning } from './cues.js';
import { callDigest, remember, scanResult } from './digest.js';
import { Meter } from './gain.js';
import { PRESETS } from './presets.js';

/** A setting, none, or a list of settings and guards of your own. */
export type GuardOption = 'careful' | 'eager' | false | readonly (Guard | 'careful' | 'eager')[];

/** All the guards of one run, and its gain. Replaying its results and notes rebuilds it. */
export interface Watch {
  /** The gravest refusal or stop, if any. Changes nothing. */
  before(call: TraceCall): Finding | undefined;
  /** The result's gain, and the gravest warning or stop, if any. */
  after(call: TraceCall, result: TraceResult): { gain: number; finding?: Finding };
  /** As `after`, for a result that was judged before. It may not be read until there is another to compare it with. */
  recall(call: TraceCall, result: TraceResult): void;
  /** The gravest warning or stop for this many idle replies in a row. Changes nothing. */
  idle(replies: number, locale?: Locale): Finding | undefined;
  note(note: TraceNote): void;
}

export function resolveGuards(option: GuardOption = 'careful'): readonly Guard[] {
  if (option === false) return [];
  if (option === 'careful' || option === 'eager') return PRESETS[option];
  if (!Array.isArray(option)) throw badOption(option);
  const guards = option.flatMap((item: unknown) => {
    if (item === 'careful' || item === 'eager') return PRESETS[item];
    if (isGuard(item)) return [item];
    throw badOption(item);
  });
  return [...new Set(guards)];
}

function isGuard(value: unknown): value is Guard {
  return isObject(value) && typeof value.name === 'string' && value.name !== '' && typeof value.start === 'function';
}

function badOption(value: unknown): HaltwiseError {
  const plain = value === null || (typeof value !== 'object' && typeof value !== 'function');
  const got =
    typeof value === 'string' ? JSON.stringify(value.slice(0, 40)) : plain ? String(value) : `this ${typeof value}`;
  return new HaltwiseError(
    'CONFIG',
    `guards cannot take ${got}: use 'careful', 'eager', false, or a list of those names and guards ({ name, start }).`,
  );
}

const GRAVITY = { warn: 1, refuse: 2, stop: 3 };

/** Of two findings that are as grave, the earlier guard's stands. */
function graver(held: Finding | undefined, found: Finding | undefined): Finding | undefined {
  return found && (!held || GRAVITY[found.level] > GRAVITY[held.level]) ? found : held;
}

/** How often a call's result is taken for pending on its words alone. */
const UNMARKED_POLLS = 20;

/** When the user speaks, the built-in guards and the gain begin afresh if they have had this many results. */
const FORGET_AFTER = 256;

/** They find nothing in a run's first call, so they can be told of it late. */
const BUILT_IN = new Set([...PRESETS.careful, ...PRESETS.eager]);

export function startWatch(guards: readonly Guard[]): Watch {
  return new RunWatch(guards);
}

/** A class, since a process may hold many thousands. What it remembers is made when it is first needed. */
class RunWatch implements Watch {
  /** A guard of the user's own is told of everything at once. */
  private readonly mayWait: boolean;
  private runs: GuardRun[] | undefined;
  private meter: Meter | undefined;
  private polls: Map<number, number> | undefined;
  private files: Set<string> | undefined;
  /** What the guards have not been told yet. */
  private backlog: (TraceNote | [TraceCall, TraceResult])[] = [];
  private results = 0;

  constructor(private readonly guards: readonly Guard[]) {
    this.mayWait = guards.every((guard) => BUILT_IN.has(guard));
    if (!this.mayWait) this.catchUp();
  }

  before(call: TraceCall): Finding | undefined {
    if (this.mayWait && this.results < 2) return undefined;
    let finding: Finding | undefined;
    for (const run of this.catchUp()) finding = graver(finding, run.before?.(call));
    return finding?.level === 'warn' ? undefined : finding;
  }

  after(call: TraceCall, result: TraceResult): { gain: number; finding?: Finding } {
    if (this.mayWait && this.results === 0 && !result.skipped) {
      this.recall(call, result);
      return { gain: 1 };
    }
    this.results++;
    return this.show(this.catchUp(), call, result);
  }

  recall(call: TraceCall, result: TraceResult): void {
    this.results++;
    this.backlog.push([call, result]);
    if (!this.mayWait) this.catchUp();
  }

  idle(replies: number, locale?: Locale): Finding | undefined {
    const finding = this.catchUp()
      .map((run) => run.idle?.(replies, locale))
      .reduce(graver, undefined);
    return finding?.level === 'refuse' ? { ...finding, level: 'warn' } : finding;
  }

  note(note: TraceNote): void {
    // So neither the memory of a conversation nor the work of taking it up again grows with its length.
    if (note.type === 'user' && this.results >= FORGET_AFTER) {
      const { guards, runs } = this;
      this.runs = runs && guards.map((guard, at) => (BUILT_IN.has(guard) ? guard.start() : (runs[at] as GuardRun)));
      this.meter = this.polls = this.files = undefined;
      this.backlog = [];
      this.results = 0;
    }
    if (this.mayWait && this.results === 0) return;
    this.backlog.push(note);
    if (!this.mayWait) this.catchUp();
  }

  private catchUp(): GuardRun[] {
    this.runs ??= this.guards.map((guard) => guard.start());
    if (this.backlog.length === 0) return this.runs;
    for (const item of this.backlog.splice(0)) {
      if (Array.isArray(item)) this.show(this.runs, ...item);
      else for (const run of this.runs) run.note?.(item);
    }
    return this.runs;
  }

  private show(runs: GuardRun[], call: TraceCall, given: TraceResult): { gain: number; finding?: Finding } {
    const result = this.markPoll(call, given);
    this.meter ??= new Meter();
    // Rounded up, so that 0 always means that nothing at all was new.
    const ofText = result.skipped ? 0 : Math.ceil(this.meter.measure(scanResult(result)) * 1000) / 1000;
    const gain = this.hasNewFile(result) ? 1 : ofText;
    let finding: Finding | undefined;
    for (const run of runs) finding = graver(finding, run.after?.(call, result, gain));
    if (!finding) return { gain };
    // A call that has run can no longer be refused.
    return { gain, finding: finding.level === 'refuse' ? { ...finding, level: 'warn' } : finding };
  }

  /** Where nothing is known of a tool, a status such as "running" is the only sign that it is being polled. */
  private markPoll(call: TraceCall, result: TraceResult): TraceResult {
    if (call.effect !== undefined || result.pending !== undefined || !saysRunning(result)) return result;
    this.polls ??= new Map();
    const count = (this.polls.get(callDigest(call)) ?? 0) + 1;
    remember(this.polls, callDigest(call), count);
    return { ...result, pending: count <= UNMARKED_POLLS };
  }

  /** A file that the run has not seen makes its result new, whatever the text beside it says. */
  private hasNewFile({ files }: TraceResult): boolean {
    if (!files) return false;
    this.files ??= new Set();
    const before = this.files.size;
    for (const digest of files) this.files.add(digest);
    return this.files.size > before;
  }
}
