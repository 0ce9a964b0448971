import type { Finding, Guard, GuardRun, TraceCall, TraceNote, TraceResult } from '../core/contracts/guard.js';
import {
  hashRewordings,
  hashShape,
  hashSubject,
  isPhrase,
  listIds,
  listValues,
  overlap,
  type Value,
} from './arguments.js';
import { HEAD_CHARS, hasFailed, hashResult, isEmpty, saysDone, soundsFailed } from './cues.js';
import { BARE_WORDS, digestResult, hashStep, isStale, readCall, remember } from './digest.js';
import { join } from './hash.js';
import { say } from './wording.js';

export interface NoGainSettings {
  /** The debt at which a call is refused. The warning comes two calls sooner. */
  limit: number;
  /** How many barren calls one wholly new result pays for. */
  payback: number;
  /** Where effects are unknown, a new call whose arguments are this long is taken for an edit. */
  editChars: number;
}

const WARNING_AHEAD = 2;
/** The calls of one step were all chosen before any result was seen, so a wide batch is not many mistakes. */
const MAX_PER_STEP = 2;
const LISTED = 24;

/** Finds a run whose calls differ but have stopped bringing anything: barren calls run up a debt, and gain pays it off. */
export function noGainGuard(settings: NoGainSettings): Guard {
  return { name: 'no_gain', start: () => start(settings) };
}

function start({ limit, payback, editChars }: NoGainSettings): GuardRun {
  const meter = createWorthMeter(editChars);
  /** The barren calls that the debt is made of. */
  let barren: { index: number; tool: string }[] = [];
  let debt = 0;
  let step = Number.NaN;
  let debtBeforeStep = 0;
  let addedInStep = 0;
  let warnedIn = Infinity;
  let refusedIn = Infinity;

  function pay(amount: number): void {
    debt = Math.max(0, debt - amount);
    if (debt < limit - WARNING_AHEAD) refusedIn = Infinity;
    if (debt > 0) return;
    warnedIn = Infinity;
    if (barren.length > 0) barren = [];
  }

  function finding(level: Finding['level'], call: TraceCall): Finding {
    const calls = barren.map(({ index }) => index).sort((a, b) => a - b);
    const tools = [...new Set(barren.map(({ tool }) => tool.slice(0, 64)))];
    const message =
      level === 'warn' ? say(call.locale).barren(calls, tools) : say(call.locale).barrenAgain(call, calls);
    return { guard: 'no_gain', level, call: call.index, calls: [...new Set([...calls, call.index])], message };
  }

  return {
    // Nobody can know that a new call will be barren, so one step is refused, and the next may try another way.
    before(call) {
      if (call.failing) return undefined;
      const now = hashStep(call);
      if ((now === step ? debtBeforeStep : debt) < limit || now <= warnedIn || now > refusedIn) return undefined;
      return barren.some(({ tool }) => tool === call.tool) ? finding('refuse', call) : undefined;
    },
    after(call, result, gain) {
      if (hashStep(call) !== step) {
        step = hashStep(call);
        debtBeforeStep = debt;
        addedInStep = 0;
      }
      if (result.refusedBy === 'no_gain') refusedIn = Math.min(refusedIn, step);
      if (result.refusedBy !== undefined) return undefined;
      const worth = meter.worth(call, result, gain);
      if (worth !== 'barren') {
        pay(worth * payback);
        return undefined;
      }
      if (barren.push({ index: call.index, tool: call.tool }) > LISTED) barren.shift();
      if (addedInStep++ < MAX_PER_STEP) debt = Math.min(debt + 1, limit + 1);
      if (step > refusedIn && debtBeforeStep >= limit && addedInStep === 1) return finding('stop', call);
      if (debt < limit - WARNING_AHEAD || warnedIn !== Infinity) return undefined;
      warnedIn = step;
      return finding('warn', call);
    },
    note(note) {
      meter.note(note);
      if (note.type === 'forgotten') return;
      pay(Infinity);
      debtBeforeStep = 0;
    },
  };
}

/** Rates calls one after another, remembering what it needs. */
export interface WorthMeter {
  /**
   * What the call was worth, from 0 to 1, or `'barren'` if it brought nothing and had no excuse.
   * A call that is worth 0 may have done some good that its result does not show.
   */
  worth(call: TraceCall, result: TraceResult, gain: number): number | 'barren';
  note(note: TraceNote): void;
}

/** This many new words are worth as much as a wholly new result, however much boilerplate surrounds them. */
const FULL_WORDS = 100;
/** A result of up to this many words may be an acknowledgement or a value: "ok", "in stock". */
const SHORT_WORDS = 20;
const ACKNOWLEDGEMENT_WORDS = 8;
/** A failure, or another range of the same thing, has to be worth this much. */
const LITTLE = 0.15;
/** The least that a new change is worth, whatever it answers. */
const CHANGE = 0.25;
const MAX_REREADS = 50;

/** Whether a result opens by quoting the search terms, which may then be all that is new in it. */
const echoes = (values: readonly Value[], { text }: TraceResult): boolean =>
  values.some((value) => isPhrase(value) && text.slice(0, 200).includes(value as string));

function judgeResult(call: TraceCall, result: TraceResult): 'failed' | 'empty' | 'sounds failed' | 'fruitful' {
  if (hasFailed(result)) return 'failed';
  if (isEmpty(call, result)) return 'empty';
  return soundsFailed(call, result) ? 'sounds failed' : 'fruitful';
}

/** `editChars`: where effects are unknown, a new call whose arguments are this long is taken for an edit. */
function createWorthMeter(editChars: number): WorthMeter {
  /** For each call, its last result, and the count of changes and the time when it got it. */
  const calls = new Map<number, { digest: number; changes: number; at: number | undefined }>();
  /** Calls with their results, failures and subjects. */
  const seen = new Map<number, true>();
  /** For each shape of call, the numbers that it last had. */
  const ranges = new Map<number, number[]>();
  let changes = 0;
  let justChanged = false;
  let rereads = 0;

  function seenBefore(hash: number | undefined): boolean {
    if (hash === undefined) return false;
    const known = seen.has(hash);
    remember(seen, hash, true);
    return known;
  }

  function overlapsLast(call: TraceCall, values: readonly Value[]): boolean {
    const range = hashShape(call, values);
    if (!range) return false;
    const last = ranges.get(range.shape);
    remember(ranges, range.shape, range.numbers);
    return last !== undefined && overlap(last, range.numbers);
  }

  function mayChange(call: TraceCall, values: readonly Value[], result: TraceResult, words: number): boolean {
    if (call.effect !== undefined) return call.effect !== 'read';
    if (words <= SHORT_WORDS) return true;
    return values.reduce<number>((sum, value) => sum + String(value).length, 0) > editChars || saysDone(result);
  }

  function worth(call: TraceCall, result: TraceResult, gain: number): number | 'barren' {
    if (result.skipped) return 'barren';
    const { key, essence } = readCall(call);
    const { digest, words } = digestResult(result);
    const values = listValues(essence);
    const search = values.some(isPhrase);
    // Reading a result's words for a failure is slow, and a long result that is new seldom needs it.
    let verdict: ReturnType<typeof judgeResult> | undefined;
    const judged = (): ReturnType<typeof judgeResult> => (verdict ??= judgeResult(call, result));
    let repeated = seenBefore(join(key, digest));
    const rewordings = search && words > ACKNOWLEDGEMENT_WORDS ? hashRewordings(call, values) : [];
    // A mere acknowledgement is the same whatever was done, so it does not show that two calls did the same.
    for (const hash of rewordings) if (!saysDone(result) && seenBefore(join(hash, digest))) repeated = true;
    const overlaps = overlapsLast(call, values);
    const sameSubject = seenBefore(hashSubject(call, values)) || overlaps;
    // A record that a tool is known to have fetched may itself speak of a failure.
    const mayRecur =
      result.text.length <= HEAD_CHARS &&
      (judged() === 'failed' || (judged() !== 'fruitful' && (search || result.ok !== true)));
    const sameFailure = mayRecur && seenBefore(hashResult(values, result));
    const value = sameFailure ? 0 : overlaps ? gain : Math.min(1, gain * Math.max(1, words / FULL_WORDS));
    const changed = !repeated && mayChange(call, values, result, words) && judged() === 'fruitful';
    const last = calls.get(key);
    const followsChange = justChanged && !repeated;
    justChanged = changed;
    if (changed || result.pending) changes++;
    remember(calls, key, { digest, changes, at: result.at ?? call.at });

    if (changed) return Math.max(value, CHANGE);
    if (result.pending || value >= LITTLE || (followsChange && judged() === 'fruitful')) return value;
    if (last && (!repeated || last.changes !== changes || result.retryable || isStale(call, last.at))) return value;
    // The same answer about another record is still an answer; to another wording of a search it is not.
    const otherRecord = !repeated && !sameSubject && !search;
    if (judged() !== 'fruitful')
      return judged() === 'empty' && otherRecord && listIds(call).length > 0 ? value : 'barren';
    if (otherRecord || (!repeated && !sameSubject && value > 0 && !echoes(values, result))) return value;
    if (!repeated && words <= (value > 0 || !search ? SHORT_WORDS : BARE_WORDS)) return value;
    if (rereads === 0) return 'barren';
    rereads--;
    return value;
  }

  return {
    worth,
    note(note) {
      if (note.type === 'forgotten') rereads = Math.min(rereads + note.calls.length, MAX_REREADS);
      else if (note.type === 'user') changes++;
    },
  };
}
