// Whether and how a run goes on when it is resumed. Pure.
import { findLast, keysOfChain } from './base/chain.js';
import { abandonCalls } from './calls/results.js';
import type { EventBody, GoalRecord } from './contracts/events.js';
import { textOf } from './contracts/parts.js';
import { isProven } from './log/goal-records.js';
import type { State } from './log/state.js';
import { awaitedQuestion, wakeAtOf } from './log/waiting.js';
import { joinsTurn } from './messages.js';
import { FAILURES } from './wording/results.js';
import { goOn } from './wording/to-model.js';

const idsIn = keysOfChain<string>((id) => [id]);

/** What the caller passed to `resume`. */
export interface ResumeRequest {
  /** Already redacted. */
  message?: string;
  messageId?: string;
  /** The message has goals of its own. */
  hasGoals: boolean;
  /** How many replies it holds, and how many of them the run has not had yet. */
  replies: { given: number; new: number };
  keepPending: boolean;
  hasLimits: boolean;
  onlyIfDue: boolean;
}

export interface Resumption {
  /** The message begins a turn, joins the unfinished one, or is the reply to a question. Absent if there is none that is new. */
  message?: 'turn' | 'join' | 'reply';
  /** The turn goes on with a new allowance. */
  fresh: boolean;
}

/** Undefined if the request leaves the run as it is. */
export function resumptionOf(state: State, request: ResumeRequest, now: number): Resumption | undefined {
  const { status } = state;
  const isDue = status === 'queued' || status === 'running' || now >= (wakeAtOf(state) ?? Number.POSITIVE_INFINITY);
  if (request.onlyIfDue && !isDue) return undefined;

  const awaitsReply = status === 'waiting' && state.calls.question !== undefined;
  if (isNewMessage(state, request)) {
    if (awaitedQuestion(state) && !request.hasGoals) return { message: 'reply', fresh: awaitsReply };
    return { message: joinsTurn(state, request.keepPending, now) ? 'join' : 'turn', fresh: false };
  }
  if (request.replies.new > 0) return { fresh: awaitsReply };
  // A request that was sent twice must not restart a run that someone has stopped since.
  const isRetry = request.message !== undefined || request.replies.given > 0;
  if (request.hasLimits && !isRetry && (status === 'stopped' || status === 'failed')) return { fresh: true };
  const isInterrupted = status === 'failed' || (state.halt?.reason.code === 'aborted' && !isRetry);
  return isDue || isInterrupted ? { fresh: false } : undefined;
}

/**
 * False if the message was sent twice. That is so if its id is known. A message without an id counts as sent twice if
 * it equals the user's last words and the run has not replied to them yet.
 */
function isNewMessage(state: State, { message, messageId }: ResumeRequest): boolean {
  if (message === undefined) return false;
  if (messageId !== undefined) return !idsIn(state.header.messageIds).has(messageId);
  const hasReplied = state.status === 'done' || state.status === 'stopped' || state.halt?.reason.code === 'question';
  if (hasReplied) return true;
  const lastReply = findLast(state.calls.inputs, ({ answer }) => answer !== undefined)?.answer;
  const lastMessage = textOf(state.inbox.at(-1)?.content ?? []) || state.turn.lastMessage;
  return message !== lastMessage && message !== lastReply;
}

/** After a stop, a fresh allowance reopens the blocked goals and tells the model to carry on. */
export function goOnEvents(state: State): EventBody[] {
  const { allowance, calls, step, turn } = state;
  const isMidStep = calls.open.length > 0 || step?.answering || calls.question;
  if (isMidStep && !allowance.wrapUp) return [];
  const blocked = turn.goals.filter((goal) => goal.state === 'blocked');
  const reopened = blocked.map(({ note: _note, ...goal }): GoalRecord => ({ ...goal, state: 'open' }));
  const goals = turn.goals.map((goal) => reopened.find(({ id }) => id === goal.id) ?? goal);
  const text = goOn(goals.every(isProven) ? goals : goals.filter((goal) => !isProven(goal)));
  return [
    ...abandonCalls(state, FAILURES.ending()),
    ...(reopened.length > 0 ? [{ type: 'goals_changed' as const, goals: reopened }] : []),
    { type: 'notice', kind: 'go_on', text },
  ];
}
