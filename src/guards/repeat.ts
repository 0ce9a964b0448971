// The guards against repeats: of a call, of a change in other words, and of replies that do nothing.

import type { Locale } from '../core/base/locale.js';
import type { Finding, Guard, GuardRun, TraceCall, TraceResult } from '../core/contracts/guard.js';
import { hasProse, rewords } from '../features/calls/rewording.js';
import { BARE_WORDS, callDigest, digestResult, hashStep, isStale, remember } from './digest.js';
import { join } from './hash.js';
import { say } from './wording.js';

export interface RepeatSettings {
  /** How many more repeats are let through after the warning, when the effect is unknown and the result bare. */
  patience: number;
}

const LISTED = 24;

/** What is known of one call: one tool with the same arguments. */
interface Entry {
  digest: number;
  bare: boolean;
  /** The latest calls that got this result with no new reason between them. */
  calls: number[];
  /** The counts of writes and of new results when it last ran. */
  writes: number;
  news: number;
  at: number | undefined;
  /** Its result was pending, or a retryable failure. */
  unsettled: boolean;
  forgotten: boolean;
  /** It was fetched again after leaving the prompt, with nothing learnt in between. That is excused once. */
  refetched: boolean;
  /** The step of its first needless repeat, which is when the model was warned. */
  warnedIn: number;
  refusals: number;
}

/** The calls since the last one that brought a new result. */
interface Circle {
  calls: { index: number; tool: string; key: number; pair: number; bare: boolean }[];
  /** How many of them had already come up within it. */
  returns: number;
  warnedIn: number;
  refusedIn: number;
}

const newCircle = (): Circle => ({ calls: [], returns: 0, warnedIn: Infinity, refusedIn: Infinity });

/**
 * Finds calls that are made again with no new reason: as `repeat` for one call, and as `cycle` when several recur.
 * They are one guard because they share one ladder of warning, refusal and stop.
 */
export function repeatGuard(settings: RepeatSettings): Guard {
  return { name: 'repeat', start: () => start(settings) };
}

function start({ patience }: RepeatSettings): GuardRun {
  const entries = new Map<number, Entry>();
  const pairs = new Map<number, true>();
  let circle = newCircle();
  let writes = 0;
  let news = 0;

  /** A reason that lies in the earlier result itself, and so also holds inside a circle of writes. */
  function outdated(entry: Entry, call: TraceCall): boolean {
    if (entry.unsettled || (entry.forgotten && (entry.news !== news || !entry.refetched))) return true;
    return isStale(call, entry.at);
  }

  const isCycle = (key: number): boolean => circle.calls.some((call) => call.key !== key);

  function cycle(level: Finding['level'], call: TraceCall): Finding {
    const calls = circle.calls.map(({ index }) => index).sort((a, b) => a - b);
    const tools = [...new Set(circle.calls.map(({ tool }) => tool.slice(0, 64)))];
    if (level === 'warn')
      return { guard: 'cycle', level, call: call.index, calls, message: say(call.locale).cycled(calls, tools) };
    const message = say(call.locale).cyclesAgain(call, calls, tools);
    return { guard: 'cycle', level, call: call.index, calls: [...calls, call.index], message };
  }

  function repeat(level: Finding['level'], call: TraceCall, earlier: number[]): Finding {
    const message =
      level === 'warn' ? say(call.locale).repeated(call, earlier) : say(call.locale).repeatsAgain(call, earlier);
    return { guard: 'repeat', level, call: call.index, calls: [...earlier, call.index], message };
  }

  function before(call: TraceCall): Finding | undefined {
    const key = callDigest(call);
    const entry = entries.get(key);
    if (!entry || outdated(entry, call)) return undefined;
    const step = hashStep(call);
    const mayPoll = call.effect === undefined && entry.bare && circle.calls.every(({ bare }) => bare);
    const spare = mayPoll ? patience : 0;
    const repeats = entry.writes === writes && step > entry.warnedIn && entry.calls.length >= 2 + spare;
    const circles = step > circle.warnedIn && circle.returns > spare && circle.calls.some((seen) => seen.key === key);
    if ((!repeats && !circles) || (call.failing && !isCycle(key))) return undefined;
    const level = step > circle.refusedIn || entry.refusals >= 2 ? 'stop' : 'refuse';
    return isCycle(key) ? cycle(level, call) : repeat(level, call, entry.calls);
  }

  function refused(call: TraceCall, guard: string): undefined {
    if (guard !== 'repeat' && guard !== 'cycle') return;
    const entry = entries.get(callDigest(call));
    // Refusals count once a step: the model has to have seen one to be blamed for the next.
    if (entry && circle.refusedIn !== hashStep(call)) entry.refusals++;
    circle.refusedIn = Math.min(circle.refusedIn, hashStep(call));
  }

  /** Adds a call whose result was known, and says whether the circle has now closed for the first time. */
  function goRound(call: TraceCall, key: number, pair: number, bare: boolean): boolean {
    const returned = circle.calls.some((seen) => seen.pair === pair);
    if (circle.calls.push({ index: call.index, tool: call.tool, key, pair, bare }) > LISTED) circle.calls.shift();
    if (!returned || !isCycle(key) || circle.returns++ > 0) return false;
    circle.warnedIn = hashStep(call);
    return true;
  }

  function after(call: TraceCall, result: TraceResult): Finding | undefined {
    if (result.refusedBy !== undefined) return refused(call, result.refusedBy);
    const key = callDigest(call);
    const old = entries.get(key);
    const summary = digestResult(result);
    const digest = result.skipped && old ? old.digest : summary.digest;
    const bare = summary.words <= BARE_WORDS;
    const pair = join(key, digest);
    const known = pairs.has(pair);
    const excused = old !== undefined && outdated(old, call);
    const needless = old?.digest === digest && !excused && old.writes === writes;
    const refetched = old?.forgotten === true && old.news === news;

    if (!known && !result.skipped) {
      news++;
      circle = newCircle();
    }
    const closed = known && !excused && goRound(call, key, pair, bare);
    // Where effects are unknown, a call not seen before may have been a write.
    const wrote = call.effect === undefined ? !known : call.effect !== 'read' && result.ok !== false;
    // Work that is under way changes things too, so a wait may be repeated between polls.
    if (!result.skipped && (wrote || result.pending)) writes++;

    const earlier = needless ? old.calls.slice(-LISTED) : [];
    remember(entries, key, {
      digest,
      bare,
      calls: needless ? [...earlier, call.index] : [call.index],
      writes,
      news,
      at: result.at ?? call.at,
      unsettled: !result.skipped && (result.pending === true || result.retryable === true),
      forgotten: false,
      refetched: refetched || (old?.refetched === true && old.news === news),
      warnedIn: needless ? Math.min(old.warnedIn, hashStep(call)) : Infinity,
      refusals: needless ? old.refusals : 0,
    });
    remember(pairs, pair, true);

    if (!closed && earlier.length !== 1) return undefined;
    return isCycle(key) ? cycle('warn', call) : repeat('warn', call, earlier);
  }

  return {
    before,
    after,
    note(note) {
      if (note.type === 'user') {
        entries.clear();
        pairs.clear();
        circle = newCircle();
      } else if (note.type === 'forgotten') {
        const gone = new Set(note.calls);
        for (const entry of entries.values()) entry.forgotten ||= gone.has(entry.calls.at(-1) as number);
      }
    },
  };
}

/** How many of the latest changes a new one is compared with. */
const COMPARED = 16;

/**
 * Warns of a change that only rewords an earlier one, such as one message sent again in other words.
 * It never refuses, since two texts may be alike and both be wanted. Its findings say `repeat`.
 */
export const rewordGuard: Guard = { name: 'reword', start: startReword };

function startReword(): GuardRun {
  let made: TraceCall[] = [];
  let warnedIn: number | undefined;
  return {
    after(call, result) {
      const isChange = call.effect !== undefined && call.effect !== 'read';
      if (!isChange || call.repeatable || result.skipped || result.ok === false) return undefined;
      const earlier =
        hasProse(call.args) && made.find(({ tool, args }) => tool === call.tool && rewords(args, call.args));
      if (made.push(call) > COMPARED) made.shift();
      if (!earlier || warnedIn === (call.step ?? call.index)) return undefined;
      warnedIn = call.step ?? call.index;
      return {
        guard: 'repeat',
        level: 'warn',
        call: call.index,
        calls: [earlier.index, call.index],
        message: say(call.locale).reworded(call, earlier.index),
      };
    },
    note(note) {
      if (note.type === 'user') made = [];
    },
  };
}

const WARN_AT = 2;
const STOP_AT = 4;

/** Finds a loop on the runtime's own tools. To a user that is one more kind of repeat, so its findings say `repeat`. */
export const idleGuard: Guard = { name: 'idle', start: () => ({ idle }) };

function idle(replies: number, locale?: Locale): Finding | undefined {
  if (replies !== WARN_AT && replies < STOP_AT) return undefined;
  return {
    guard: 'repeat',
    level: replies >= STOP_AT ? 'stop' : 'warn',
    call: 0,
    calls: [],
    message: say(locale).idled(replies),
  };
}
