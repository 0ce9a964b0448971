import { headAndTail } from '../../core/base/text.js';
import type { CallResult, EventBody } from '../../core/contracts/events.js';
import type { Finding } from '../../core/contracts/guard.js';
import type { Failure } from '../../core/contracts/tool.js';
import type { OpenCall, State } from '../../core/log/state.js';
import { fileNotShown } from '../../core/wording/files.js';
import { FAILURES, INTERRUPTED } from '../../core/wording/results.js';
import { APPROVAL_FAILURES } from '../approval/wording.js';
import { filesFit, resultRoom } from '../context/compaction.js';
import { gap, gapInResult } from '../context/wording.js';

/** A call's result, without the fields that say which call it belongs to. */
export type Result = Omit<CallResult, 'call' | 'tool' | 'index' | 'shown' | 'gain'>;
export type CallFinished = Extract<EventBody, { type: 'call_finished' }>;

/** The most of one result that the log keeps, in tokens: about four million characters of English. */
const LOG_ROOM = 1_100_000;

/** The runtime's own answer to a call. */
export function runtimeResult(content: string): Result {
  return { ok: true, content, source: 'runtime', attempts: 0, ms: 0 };
}

export function failed(failure: Failure, more?: Partial<Result>): Result {
  const { error_code: code, retryable } = failure;
  return { ...runtimeResult(JSON.stringify(failure)), ok: false, code, ...(retryable && { retryable }), ...more };
}

export function finished(state: State, { call, index, note }: OpenCall, result: Result): CallFinished {
  const event: CallFinished = { type: 'call_finished', call: call.id, tool: call.tool, ...result };
  if (index === undefined) return event;
  event.index = index;
  if (note) event.note = note;
  event.content = headAndTail(result.content, LOG_ROOM, gap);
  const shown = headAndTail(event.content, resultRoom(state), (from, to) => gapInResult(call.id, from, to));
  if (shown !== event.content) event.shown = shown;
  if (result.files && !filesFit(state, result.files)) {
    event.filesHidden = true;
    event.shown = [shown, ...result.files.map((file) => fileNotShown(file, 'size'))].join('\n');
  }
  return event;
}

/** The result of a change that was begun and cannot be followed to its end. */
export function unknownOutcome({ started }: OpenCall): Result {
  return failed(FAILURES.outcomeUnknown(INTERRUPTED), { attempts: 1, key: started?.key });
}

/** Gives open calls their results without running them. What a person has answered or rejected stays their result. */
export function abandonCalls(state: State, failure: Failure, calls = state.calls.open): CallFinished[] {
  return calls.map((open) => {
    const { input } = open;
    if (input?.answer !== undefined) return finished(state, open, { ...runtimeResult(input.answer), source: 'user' });
    if (input?.approved === false) return finished(state, open, failed(APPROVAL_FAILURES.rejected(input.reason)));
    if (open.started?.child !== undefined) return finished(state, open, abandonedChild(open, failure));
    const begun = open.started && open.started.effect !== 'read';
    if (begun) return finished(state, open, unknownOutcome(open));
    return finished(state, open, failed(failure, open.parked && { attempts: open.parked.attempts }));
  });
}

/**
 * What an abort does to the open calls. A sub-agent's call stays open, so that a resume goes on with the same child. So
 * does a job whose result has come and has not been read yet.
 */
export function abortCalls(state: State): CallFinished[] {
  const stays = ({ started, parked }: OpenCall): boolean =>
    started?.child !== undefined || (parked?.inputs.length ?? 0) > 0;
  return abandonCalls(
    state,
    FAILURES.aborted(),
    state.calls.open.filter((open) => !stays(open)),
  );
}

/** The child has been stopped and reported on. The model must know what it changed before that. */
function abandonedChild({ child, started }: OpenCall, failure: Failure): Result {
  const changes = (child?.changes ?? []).map(({ tool, args, state }) => ({ tool, args, state }));
  return failed({ ...failure, ...(changes.length > 0 && { changes }) }, { attempts: 1, key: started?.key });
}

/** What the model gets in place of the tool's result, and the guard's finding if that is the cause. */
export interface Refusal {
  result: Result;
  finding?: Finding;
}

export function refusal(failure: Failure): Refusal {
  return { result: failed(failure) };
}
