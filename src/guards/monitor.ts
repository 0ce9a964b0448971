import { inspect } from 'node:util';
import { HaltwiseError, messageOf } from '../core/base/errors.js';
import { type Json, stringify, toJson } from '../core/base/json.js';
import type { Finding, TraceCall, TraceNote, TraceResult } from '../core/contracts/guard.js';
import type { Model } from '../core/contracts/model.js';
import type { Doubt } from '../core/contracts/outcome.js';
import type { Reader } from '../core/contracts/reading.js';
import { callDigest, remember } from './digest.js';
import { doubtsAbout, doubtsWithReader } from './doubts.js';
import { startCalls } from './ending.js';
import { type MonitorOptions, type MonitorSettings, resolveMonitorOptions, resolveReader } from './monitor-options.js';
import { startWatch } from './watch.js';
import { isRefusal, noticeOf } from './wording.js';

/** A finding, with the words to send to the model. */
export interface Notice extends Finding {
  notice: string;
}

/** Give `step` if a reply can hold several calls, so that the model is not blamed for what it could not have seen. */
export type CallDetails = Pick<TraceCall, 'step' | 'thought' | 'at'>;

export interface MonitoredCall {
  /** If set, do not run the call: give the model `refusal.notice` as its result. */
  readonly refusal: Notice | undefined;
  /** Reports what the tool returned, or the Error that it threw. Give the model `finding.notice` after the result. */
  result(output: unknown, marks?: Pick<TraceResult, 'ok' | 'retryable' | 'pending' | 'at'>): Observation;
}

export interface Observation {
  /** The share of the result that is new, from 0 to 1. */
  gain: number;
  finding?: Notice;
}

interface FinalWords {
  task: string;
  answer: string;
}

/** The guards of one run in a loop of your own. */
export interface Monitor {
  /** Reports a call that the model has asked for, before it runs. */
  call(tool: string, args: unknown, details?: CallDetails): MonitoredCall;
  note(note: TraceNote): void;
  /** What the calls since the user last spoke hold against the ending. With a `reader`, the answer is read too. */
  doubts(ending: FinalWords, options?: { reader?: false }): Doubt[];
  doubts(ending: FinalWords, options: { reader: Model | Reader }): Promise<Doubt[]>;
  /** Why the run should end, once it should. Every later call is refused, until the user speaks. */
  readonly stopped: Notice | undefined;
}

/** What the adapters need besides. */
export interface FullMonitor extends Monitor {
  /** The refusal that a call would meet as number `place` (from 0) of the coming batch. Changes nothing. */
  peek(tool: string, args: unknown, details: CallDetails, place: number): Notice | undefined;
}

export function createMonitor(options?: MonitorOptions): Monitor {
  return startMonitor(resolveMonitorOptions(options));
}

const toNotice = (finding: Finding | undefined): Notice | undefined =>
  finding && { ...finding, notice: noticeOf(finding) };

/** A value that JSON cannot hold must not break the loop that is being watched. */
function orText<Value>(convert: (value: unknown) => Value, value: unknown): Value | string {
  try {
    return convert(value);
  } catch {
    return inspect(value, { depth: 4, breakLength: Infinity });
  }
}

export function readArgs(args: unknown): Json {
  return orText(toJson, args);
}

export function renderOutput(output: unknown): string {
  if (typeof output === 'string') return output;
  return output instanceof Error ? messageOf(output) : orText(stringify, output);
}

export function startMonitor({ guards, hintsFor, onFinding }: MonitorSettings): FullMonitor {
  const calls = startCalls();
  const watch = startWatch(guards);
  /** When each call first came back pending. */
  const polls = new Map<number, number>();
  let count = 0;
  let stopped: Notice | undefined;

  function trace(index: number, tool: string, args: unknown, details: CallDetails): TraceCall {
    if (typeof tool !== 'string')
      throw new HaltwiseError('CONFIG', "Name the tool first: monitor.call('search', args).");
    const { effectFor, staleAfterMs } = hintsFor(tool);
    return { at: Date.now(), ...details, index, tool, args: readArgs(args), effect: effectFor(args), staleAfterMs };
  }

  function report(finding: Notice | undefined): void {
    if (!finding) return;
    if (finding.level === 'stop') stopped ??= finding;
    onFinding?.(finding);
  }

  function mayPoll(call: TraceCall, pending: boolean): boolean {
    const key = callDigest(call);
    if (!pending) polls.delete(key);
    if (!pending || call.at === undefined) return pending;
    const since = polls.get(key) ?? call.at;
    remember(polls, key, since);
    return call.at - since < hintsFor(call.tool).pollForMs;
  }

  function accept(call: TraceCall): MonitoredCall {
    let seen: Observation | undefined;
    return {
      refusal: undefined,
      result(output, marks) {
        if (seen) return seen;
        const text = renderOutput(output);
        const ok = marks?.ok ?? (output instanceof Error ? false : undefined);
        const hint = hintsFor(call.tool).pending;
        const marked = marks?.pending ?? (hint && ok !== false && hint(text) === true);
        const pending = mayPoll(call, marked === true) || (marked === undefined ? undefined : false);
        const { gain, finding } = watch.after(call, { at: Date.now(), ...marks, text, ok, pending });
        calls.add(String(call.index), call, { text, ok, pending: marked, skipped: isRefusal(text) });
        seen = finding ? { gain, finding: toNotice(finding) } : { gain };
        report(seen.finding);
        return seen;
      },
    };
  }

  function doubts(ending: FinalWords, options?: { reader?: false }): Doubt[];
  function doubts(ending: FinalWords, options: { reader: Model | Reader }): Promise<Doubt[]>;
  function doubts(ending: FinalWords, options?: { reader?: Model | Reader | false }): Doubt[] | Promise<Doubt[]> {
    if (typeof ending?.task !== 'string' || typeof ending.answer !== 'string') {
      throw new HaltwiseError(
        'CONFIG',
        "Give the user's request and the final words: monitor.doubts({ task, answer }).",
      );
    }
    const reader = resolveReader(options);
    const turn = calls.lastTurn(ending.task, ending.answer);
    return reader ? doubtsWithReader(turn, reader) : doubtsAbout(turn);
  }

  return {
    call(tool, args, details = {}) {
      const call = trace(count + 1, tool, args, details);
      count++;
      const refusal = stopped ?? toNotice(watch.before(call));
      if (!refusal) return accept(call);
      watch.after(call, { text: refusal.notice, ok: false, skipped: true, refusedBy: refusal.guard });
      calls.add(String(call.index), call, { text: refusal.notice, skipped: true });
      if (!stopped) report(refusal);
      return { refusal, result: () => ({ gain: 0 }) };
    },
    peek: (tool, args, details, place) =>
      stopped ?? toNotice(watch.before(trace(count + 1 + place, tool, args, details))),
    note(note) {
      if (note.type === 'user') {
        stopped = undefined;
        polls.clear();
        calls.nextTurn();
      }
      watch.note(note);
    },
    doubts,
    get stopped() {
      return stopped;
    },
  };
}
