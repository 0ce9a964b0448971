// Follows a run of another loop, and keeps what the gate needs to know of its last turn.
import { isObject, type Json } from '../core/base/json.js';
import { returnedFailure } from '../core/calls/returned-failure.js';
import { countsAsChange } from '../core/completion/doubts/reading.js';
import { findDoubts, waitsForUser } from '../core/completion/doubts.js';
import type { Ending, EndingCall } from '../core/completion/ending.js';
import { bothEnds, ownProse, sentencesOf } from '../core/completion/terms.js';
import type { TraceCall, TraceResult } from '../core/contracts/guard.js';
import type { ChangeState, Doubt } from '../core/contracts/outcome.js';
import { ASKS, COURTESY } from '../core/wording/patterns.js';

// How much of a run is kept, so that memory does not grow with the run.
const MAX_CALLS = 200;
const MAX_MESSAGES = 60;
const END_CHARS = 2000;

/** Frameworks such as ReAct, OpenHands, smolagents and Cline have the model give its answer as a call. */
const ANSWER_TOOL = /^(finish|final_?answer|attempt_completion)$/i;

const PLAIN_TO_THE_USER = new Set(['admits_failure', 'asks_user', 'action_not_made', 'part_untouched']);

type Call = Pick<TraceCall, 'tool' | 'args' | 'step' | 'effect'>;
/** `rejected` says that a person refused the call. */
type Result = TraceResult & { rejected?: boolean };

type Words = Pick<Ending, 'task' | 'replies' | 'answer' | 'background'>;

/** The calls of a run, for a caller that knows the request and the answer itself. */
export interface CallRecord {
  add(id: string, call: Call, result: Result | undefined): void;
  nextTurn(): void;
  doubts(words: Words): Doubt[];
  waitsForUser(words: Words): boolean;
}

/** The calls and the messages of a run. */
export interface EndingTracker {
  /** Instructions, or a harness's message. */
  context(text: string): void;
  user(text: string): void;
  /** A whole reply. After one that is undefined there are no doubts, since the user has been told nothing. */
  reply(answer: string | undefined): void;
  call: CallRecord['add'];
  doubts(): Doubt[];
}

/** `named` are the tools that the caller has described. Those that are called are added to them. */
export function startCalls(named?: Ending['tools']): CallRecord {
  let earlierCalls: EndingCall[] = [];
  const calls: EndingCall[] = [];
  const tools = named && new Map(named.map((tool) => [tool.name, tool]));

  function setAside(count: number): void {
    earlierCalls = [...earlierCalls, ...calls.splice(0, count)].slice(-MAX_CALLS);
  }

  const endingOf = (words: Words): Ending => ({ calls, earlierCalls, tools: tools && [...tools.values()], ...words });

  return {
    add(id, call, result) {
      // A read that a guard held back did not fail: the run has its result already, or is ending.
      if (result?.skipped && !countsAsChange(call)) return;
      const { tool, args, step, effect } = call;
      if (tools && !tools.has(tool) && tools.size < MAX_CALLS) tools.set(tool, { name: tool });
      const state = stateOf(call, result);
      calls.push({ id, tool, args: shortened(args), step, effect, state, text: kept(result?.text ?? '') });
      if (calls.length > MAX_CALLS) setAside(1);
    },
    nextTurn: () => setAside(calls.length),
    doubts: (words) => findDoubts(endingOf(words)),
    waitsForUser: (words) => waitsForUser(endingOf(words)),
  };
}

export function startEnding(tools?: Ending['tools']): EndingTracker {
  const calls = startCalls(tools);
  const background: string[] = [];
  let task = '';
  let replies: string[] = [];
  let answer: string | undefined;
  /** What the user has said since the last reply. It begins a turn only if the model replies to it. */
  let unanswered: string | undefined;

  function remember(text: string | undefined): void {
    // The first text stays, since it is usually the instructions.
    if (text && background.push(kept(text)) > MAX_MESSAGES) background.splice(1, 1);
  }

  const wordsWith = (answer: string): Words => ({ task, replies, answer, background: background.join('\n') });
  const doubts = (): Doubt[] => (answer === undefined ? [] : calls.doubts(wordsWith(answer)));

  function beginTurn(): void {
    if (unanswered === undefined) return;
    // As in our own loop, the reply to a question is no new request: the turn goes on.
    if (answer !== undefined && mayAsk(answer) && calls.waitsForUser(wordsWith(answer)))
      replies = [...replies, kept(unanswered)].slice(-MAX_MESSAGES);
    else {
      for (const text of [task, ...replies]) remember(text);
      calls.nextTurn();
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
      if (ANSWER_TOOL.test(call.tool)) answer = answerIn(call.args) || undefined;
      else calls.add(id, call, result);
    },
    doubts: () => (unanswered === undefined ? doubts() : doubts().map(onceRead)),
  };
}

/** A quick test that every answer with an `asks_user` doubt passes. It spares most turns the cost of the whole gate. */
function mayAsk(answer: string): boolean {
  return sentencesOf(ownProse(answer)).some(
    (sentence) => (/[?？]/.test(sentence) || ASKS.test(sentence)) && !COURTESY.test(sentence),
  );
}

/**
 * A user who has read the answer and replied knows what it declined or left out, and in a dialogue declining is often
 * right. They cannot know that a change failed or was only claimed, so those doubts stay as they are.
 */
function onceRead(doubt: Doubt): Doubt {
  return PLAIN_TO_THE_USER.has(doubt.code) ? { ...doubt, weak: true } : doubt;
}

function answerIn(args: Json): string | undefined {
  const values = isObject(args) ? [args.answer, args.message, args.result, ...Object.values(args)] : [args];
  return values.find((value) => typeof value === 'string');
}

function stateOf(call: Call, result: Result | undefined): ChangeState {
  // A result that a trace lacks is no sign that the call failed.
  if (!result) return 'made';
  if (result.rejected) return 'rejected';
  if (result.skipped) return 'not_run';
  if (result.pending) return 'pending';
  return hasFailed(call, result) ? 'failed' : 'made';
}

function hasFailed(call: Call, { ok, text }: TraceResult): boolean {
  if (ok === false) return true;
  const failure = returnedFailure(text, { tool: call.tool, args: isObject(call.args) ? call.args : {} });
  // A read may well return a record whose status is "failed". It has failed itself only if it gives an error.
  const isRecord = failure !== undefined && 'status' in failure.fields && Object.keys(failure.fields).length > 2;
  return failure !== undefined && (countsAsChange(call) || (ok === undefined && !isRecord));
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
