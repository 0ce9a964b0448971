// Follows a run of another loop, and keeps what the facts and a reader need of its last turn.
import { isObject, type Json, type JsonObject } from '../core/base/json.js';
import { bothEnds } from '../core/base/text.js';
import type { TraceCall, TraceResult } from '../core/contracts/guard.js';
import type { ChangeState } from '../core/contracts/outcome.js';
import { stateOfResult } from '../features/endings/facts/result-state.js';
import { isChangeCall } from '../features/endings/facts/settling.js';
import type { TurnCall } from '../features/endings/facts/turn-facts.js';
import type { ReaderCase } from '../features/endings/reader.js';

// How much of a run is kept, so that memory does not grow with the run.
const MAX_CALLS = 200;
const MAX_MESSAGES = 60;
const END_CHARS = 2000;

/** Frameworks such as ReAct, OpenHands, smolagents, Cline and AgentScope have the model give its answer as a call. */
const ANSWER_TOOL = /^(finish|final_?answer|attempt_completion|generate_response)$/i;

type Call = Pick<TraceCall, 'tool' | 'args' | 'step' | 'effect'>;
/** `rejected` says that a person refused the call. */
type Result = TraceResult & { rejected?: boolean };

/** A run's last turn. Calls that are recorded later do not change it. */
export interface LastTurn extends ReaderCase {
  /** The user spoke again after the answer, and got no reply. */
  userReplied?: boolean;
}

/** The calls of a run, for a caller that knows the request and the answer itself. */
export interface CallRecord {
  add(id: string, call: Call, result: Result | undefined): void;
  nextTurn(): void;
  /** `background` is the instructions and the earlier messages. */
  lastTurn(request: string, answer: string, background?: readonly string[]): LastTurn;
}

/** The calls and the messages of a run. */
export interface EndingTracker {
  /** Instructions, or a harness's message. */
  context(text: string): void;
  user(text: string): void;
  /** A whole reply. */
  reply(answer: string | undefined): void;
  call: CallRecord['add'];
  /** Undefined if the last reply was, since the user has then been told nothing. */
  lastTurn(): LastTurn | undefined;
}

/** Most calls are never looked at again, so each is read only when a turn is asked for. */
type KeptCall = () => TurnCall;

function keepCall(id: string, call: Call, result: Result | undefined): KeptCall {
  const { tool, args, step, effect } = call;
  const text = result?.text ?? '';
  // A long result is not kept whole, and its state needs the whole.
  const state = text.length > 2 * END_CHARS ? decideState(call, result) : undefined;
  const short = state && result ? { ...result, text: kept(text) } : result;
  return readLater(id, { tool, args, step, effect }, short, state);
}

function readLater(id: string, call: Call, result: Result | undefined, state: ChangeState | undefined): KeptCall {
  return () => ({
    call: id,
    ...call,
    args: shortened(isObject(call.args) ? call.args : { input: call.args }) as JsonObject,
    state: state ?? decideState(call, result),
    result: result?.text ?? '',
    // Our own loop gives this code to a tool that throws.
    code: result?.ok === false ? 'TOOL_ERROR' : undefined,
  });
}

export function startCalls(): CallRecord {
  const calls: KeptCall[] = [];
  /** The calls of earlier turns, and the first calls of a turn that has too many. */
  const before: KeptCall[] = [];

  function setAside(count: number): void {
    if (count > 0 && before.push(...calls.splice(0, count)) > MAX_CALLS) before.splice(0, before.length - MAX_CALLS);
  }

  return {
    add(id, call, result) {
      // A read that a guard held back did not fail: the run has its result already, or is ending.
      if (result?.skipped && !isChangeCall(call)) return;
      if (calls.push(keepCall(id, call, result)) > MAX_CALLS) setAside(1);
    },
    nextTurn: () => setAside(calls.length),
    lastTurn(request, answer, background = []) {
      const [texts, past] = [[...background], [...before]];
      const given = (): string =>
        [...texts, ...past.slice(-MAX_MESSAGES).map((read) => read().result), request].join('\n');
      return {
        request,
        answer,
        goals: [],
        facts: { calls: calls.map((read) => read()), given },
        // A call of unknown effect may have been a change.
        get earlier() {
          return past.map((read) => ({ ...read(), earlier: true as const })).filter(({ effect }) => effect !== 'read');
        },
        madeUpFor: [],
      };
    },
  };
}

export function startEnding(): EndingTracker {
  const calls = startCalls();
  const background: string[] = [];
  let request = '';
  let answer: string | undefined;
  /** What the user has said since the last reply. It begins a turn only if the model replies to it. */
  let unanswered: string | undefined;

  function remember(text: string | undefined): void {
    // The first text stays, since it is usually the instructions.
    if (text && background.push(kept(text)) > MAX_MESSAGES) background.splice(1, 1);
  }

  function beginTurn(): void {
    if (unanswered === undefined) return;
    remember(request);
    calls.nextTurn();
    request = unanswered;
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
    lastTurn() {
      if (answer === undefined) return undefined;
      const turn = calls.lastTurn(kept(request), kept(answer), background);
      turn.userReplied = unanswered !== undefined;
      return turn;
    },
  };
}

function answerIn(args: Json): string | undefined {
  const values = isObject(args) ? [args.answer, args.message, args.result, ...Object.values(args)] : [args];
  return values.find((value) => typeof value === 'string');
}

function decideState(call: Call, result: Result | undefined): ChangeState {
  // A result that a trace lacks is no sign that the call failed.
  if (!result) return 'made';
  if (result.rejected) return 'rejected';
  if (result.skipped) return 'not_run';
  if (result.pending) return 'pending';
  return result.ok === false ? 'failed' : stateOfResult(result.text, call.args, !isChangeCall(call));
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
