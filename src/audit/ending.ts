import { isObject, type Json } from '../core/base/json.js';
import { returnedFailure } from '../core/calls/returned-failure.js';
import { isChange } from '../core/completion/doubts/reading.js';
import { findDoubts } from '../core/completion/doubts.js';
import type { EndingCall } from '../core/completion/ending.js';
import { bothEnds } from '../core/completion/words.js';
import type { TraceCall, TraceResult } from '../core/contracts/guard.js';
import type { Doubt } from '../core/contracts/outcome.js';

// How much of a run is kept for the gate, so that memory does not grow with the run.
const MAX_CALLS = 200;
const MAX_MESSAGES = 60;
const END_CHARS = 2000;

/** Frameworks such as ReAct, OpenHands, smolagents and Cline have the model give its answer as a call. */
const ANSWER_TOOL = /^(finish|final_?answer|attempt_completion)$/i;

/** Follows another tool's run, and keeps what the gate needs to know of its last turn. */
export interface EndingTracker {
  /** Instructions, or a harness's message. */
  context(text: string): void;
  user(text: string): void;
  /** A whole reply. It is an answer if it made no call. */
  reply(answer: string | undefined): void;
  call(id: string, call: TraceCall, result: TraceResult | undefined): void;
  doubts(): Doubt[];
}

export function startEnding(): EndingTracker {
  const background: string[] = [];
  let earlierCalls: EndingCall[] = [];
  const calls: EndingCall[] = [];
  let task = '';
  let replies: string[] = [];
  let answer: string | undefined;
  /** What the user has said since the last reply. It begins a turn only if the model replies to it. */
  let unanswered: string | undefined;

  function remember(text: string | undefined): void {
    // The first text stays, since it is usually the instructions.
    if (text && background.push(kept(text)) > MAX_MESSAGES) background.splice(1, 1);
  }

  function setAside(count: number): void {
    earlierCalls = [...earlierCalls, ...calls.splice(0, count)].slice(-MAX_CALLS);
  }

  function doubts(): Doubt[] {
    // A run that ends on a call has told the user nothing that could be doubted.
    return answer ? findDoubts({ task, replies, answer, calls, earlierCalls, background: background.join('\n') }) : [];
  }

  function beginTurn(): void {
    if (unanswered === undefined) return;
    // As in our own loop, the reply to a question is no new request: the turn goes on.
    if (doubts().some(({ code }) => code === 'asks_user'))
      replies = [...replies, kept(unanswered)].slice(-MAX_MESSAGES);
    else {
      for (const text of [task, ...replies]) remember(text);
      setAside(calls.length);
      task = unanswered;
      replies = [];
    }
    unanswered = undefined;
  }

  return {
    context: remember,
    user(text) {
      remember(unanswered);
      unanswered = text;
    },
    reply(text) {
      beginTurn();
      remember(answer);
      answer = text;
    },
    call(id, call, result) {
      if (ANSWER_TOOL.test(call.tool)) answer = answerIn(call.args);
      else if (calls.push(endingCall(id, call, result)) > MAX_CALLS) setAside(1);
    },
    doubts,
  };
}

function answerIn(args: Json): string | undefined {
  const values = isObject(args) ? [args.answer, args.message, args.result, ...Object.values(args)] : [args];
  return values.find((value) => typeof value === 'string');
}

function endingCall(id: string, { tool, args, step }: TraceCall, result: TraceResult | undefined): EndingCall {
  // A result that the trace lacks is no sign that the call failed.
  const state = result && hasFailed(tool, args, result) ? 'failed' : 'made';
  return { id, tool, args: shortened(args), step, state, text: kept(result?.text ?? '') };
}

function hasFailed(tool: string, args: Json, { ok, text }: TraceResult): boolean {
  if (ok === false) return true;
  const failure = returnedFailure(text, isObject(args) ? args : {});
  // A read may well return a record whose status is "failed". It has failed itself only if it gives an error.
  const isRecord = failure !== undefined && 'status' in failure.fields && Object.keys(failure.fields).length > 2;
  return failure !== undefined && (isChange({ tool }) || (ok === undefined && !isRecord));
}

/** A slice would keep the whole text in memory, so the ends are copied. */
const kept = (text: string): string =>
  text.length > 2 * END_CHARS ? structuredClone(bothEnds(text, END_CHARS)) : text;

function shortened(value: Json): Json {
  if (typeof value === 'string') return kept(value);
  if (Array.isArray(value)) return value.slice(0, MAX_CALLS).map(shortened);
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, shortened(item)]))
    : value;
}
