import { HaltwiseError } from '../core/base/errors.js';
import { isObject } from '../core/base/json.js';
import type { Locale } from '../core/base/locale.js';
import type { Finding, Guard, TraceCall, TraceNote, TraceResult } from '../core/contracts/guard.js';
import { saysRunning } from './cues.js';
import { callDigest, remember, scanResult } from './digest.js';
import { createMeter } from './gain.js';
import { PRESETS } from './presets.js';

/** A setting, none, or a list of settings and guards of your own. */
export type GuardOption = 'careful' | 'eager' | false | readonly (Guard | 'careful' | 'eager')[];

/** All the guards of one run, and its gain. Replaying `after` and `note` rebuilds it. */
export interface Watch {
  /** The gravest refusal or stop, if any. Changes nothing. */
  before(call: TraceCall): Finding | undefined;
  /** The result's gain, and the gravest warning or stop, if any. */
  after(call: TraceCall, result: TraceResult): { gain: number; finding?: Finding };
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

/** Where nothing is known of a tool, a status such as "running" is the only sign that it is being polled. */
function pollMarker(): (call: TraceCall, result: TraceResult) => TraceResult {
  let polls: Map<number, number> | undefined;
  return (call, result) => {
    if (call.effect !== undefined || result.pending !== undefined || !saysRunning(result)) return result;
    polls ??= new Map();
    const count = (polls.get(callDigest(call)) ?? 0) + 1;
    remember(polls, callDigest(call), count);
    return { ...result, pending: count <= UNMARKED_POLLS };
  };
}

/** A file that the run has not seen makes its result new, whatever the text beside it says. */
function fileMemory(): (result: TraceResult) => boolean {
  let seen: Set<string> | undefined;
  return ({ files }) => {
    if (!files) return false;
    seen ??= new Set();
    const before = seen.size;
    for (const digest of files) seen.add(digest);
    return seen.size > before;
  };
}

export function startWatch(guards: readonly Guard[]): Watch {
  const runs = guards.map((guard) => guard.start());
  const meter = createMeter();
  const markPolls = pollMarker();
  const hasNewFile = fileMemory();
  return {
    before(call) {
      let finding: Finding | undefined;
      for (const run of runs) finding = graver(finding, run.before?.(call));
      return finding?.level === 'warn' ? undefined : finding;
    },
    after(call, given) {
      const result = markPolls(call, given);
      // Rounded up, so that 0 always means that nothing at all was new.
      const ofText = result.skipped ? 0 : Math.ceil(meter.measure(scanResult(result)) * 1000) / 1000;
      const gain = hasNewFile(result) ? 1 : ofText;
      let finding: Finding | undefined;
      for (const run of runs) finding = graver(finding, run.after?.(call, result, gain));
      if (!finding) return { gain };
      // A call that has run can no longer be refused.
      return { gain, finding: finding.level === 'refuse' ? { ...finding, level: 'warn' } : finding };
    },
    idle(replies, locale) {
      const finding = runs.map((run) => run.idle?.(replies, locale)).reduce(graver, undefined);
      return finding?.level === 'refuse' ? { ...finding, level: 'warn' } : finding;
    },
    note(note) {
      for (const run of runs) run.note?.(note);
    },
  };
}
