// What a request does to a run that exists, and when the model hears a message.

import { findLast, keysOfChain } from '../../core/base/chain.js';
import { HaltwiseError } from '../../core/base/errors.js';
import type { EventBody, EventOf, GoalRecord, RunConfig } from '../../core/contracts/events.js';
import type { Part } from '../../core/contracts/model.js';
import { filesIn, taskOf, textOf, wordsOf } from '../../core/contracts/parts.js';
import { isProven, openGoal } from '../../core/log/goal-records.js';
import type { KnownMessage, OpenCall } from '../../core/log/state.js';
import { hasTools, type State } from '../../core/log/state.js';
import { awaitedQuestion, awaitedRequests, hasReply, nextWakeTime, waitingOn } from '../../core/log/waiting.js';
import { FAILURES } from '../../core/wording/results.js';
import { hashText } from '../../guards/hash.js';
import { abandonCalls } from '../calls/results.js';
import { PLAN_FIRST } from '../endings/wording.js';
import { goalsListed, goOn, MESSAGE_CROSSED, QUESTION_IS_OPEN } from './wording.js';

const idsIn = keysOfChain<{ id: string }>(({ id }) => [id]);

/** What the caller passed to `resume`. */
export interface ResumeRequest {
  message?: 'new' | 'known';
  /** The message has goals of its own. */
  hasGoals: boolean;
  /** How many replies it holds, and how many of them the run has not had yet. */
  replies: { given: number; new: number };
  keepPending: boolean;
  /** The message arrived before the run made the requests that it now waits for. */
  isEarly?: boolean;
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
export function planResumption(state: State, request: ResumeRequest, now: number): Resumption | undefined {
  const { status } = state;
  const isDue = status === 'queued' || status === 'running' || now >= (nextWakeTime(state) ?? Number.POSITIVE_INFINITY);
  if (request.onlyIfDue && !isDue) return undefined;

  const awaitsReply = status === 'waiting' && (state.calls.question ?? state.calls.person) !== undefined;
  if (request.message === 'new') {
    if (request.isEarly && status === 'waiting') return { message: 'join', fresh: false };
    if (awaitedQuestion(state) && !request.hasGoals) return { message: 'reply', fresh: awaitsReply };
    return { message: joinsTurn(state, request.keepPending, now) ? 'join' : 'turn', fresh: false };
  }
  if (request.replies.new > 0) return { fresh: awaitsReply };
  // A request that was sent twice must not restart a run that someone has stopped since.
  const isRetry = request.message !== undefined || request.replies.given > 0;
  if (request.hasLimits && !isRetry && !state.turn.isRefused && (status === 'stopped' || status === 'failed'))
    return { fresh: true };
  const isInterrupted = status === 'failed' || (state.halt?.reason.code === 'aborted' && !isRetry);
  return isDue || isInterrupted ? { fresh: false } : undefined;
}

/** Throws unless a request under a known id says what the first one said. */
export function checkSameContent(what: string, first: KnownMessage, again: readonly Part[]): void {
  if (
    first.sent === undefined ? toPlainText(first.content) === toPlainText(again) : first.sent === hashOfMessage(again)
  )
    return;
  throw new HaltwiseError('CONFLICT', `${what} has been used for other content. Give this one an id of its own.`);
}

export function hashOfMessage(content: readonly Part[]): number {
  return hashText(toPlainText(content));
}

function toPlainText(content: readonly Part[]): string {
  return `${wordsOf(content)} ${filesIn(content).map(({ digest }) => digest)}`;
}

/** Whether the run has a message with this id. One without an id is never known. */
export function isKnownById(state: State, message: readonly Part[], messageId: string | undefined): boolean {
  return messageId !== undefined && !isNewMessage(state, { message, messageId });
}

/**
 * False if the message was sent twice. That is so if its id is known. A message without an id counts as sent twice if
 * it equals the user's last words and the run has not replied to them yet.
 */
export function isNewMessage(
  state: State,
  { message: content, messageId }: { message: readonly Part[]; messageId?: string },
): boolean {
  if (messageId !== undefined) {
    const { messages } = state.header;
    const known = idsIn(messages).has(messageId) && findLast(messages, ({ id }) => id === messageId);
    if (known) checkSameContent(`The messageId "${messageId}"`, known, content);
    return !known;
  }
  const message = textOf(content);
  const hasReplied = state.status === 'done' || state.status === 'stopped' || state.halt?.reason.code === 'question';
  if (hasReplied || state.calls.person) return true;
  const input = state.calls.inputs?.last;
  const lastReply = input && input.seq > (state.step?.reply.seq ?? 0) ? input.answer : undefined;
  const lastMessage =
    textOf(state.inbox.findLast((one) => one.type === 'message_queued')?.content ?? []) || state.turn.lastMessage;
  return message !== lastMessage && message !== lastReply;
}

/** After a stop, a fresh allowance reopens the blocked goals and tells the model to carry on. */
export function goOnEvents(state: State): EventBody[] {
  const { allowance, calls, step, turn } = state;
  const isMidStep = calls.open.length > 0 || step?.answering || calls.question || calls.person;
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

// A message that comes while a turn is unfinished must not discard what the run has accepted. So it joins that turn:
// it is stored at once, and the model hears it when the calls of its latest reply have their results.

/** Whether a new message joins the turn, and does not begin the next one. */
export function joinsTurn(state: State, keepPending: boolean, now: number): boolean {
  const { status, calls, turn } = state;
  if (
    isAtWork(state) ||
    state.inbox.length > 0 ||
    calls.open.some(outlastsMessage) ||
    (keepPending && canKeepWaiting(state, now))
  )
    return true;
  if (status !== 'waiting') return false;
  return turn.goals.some((goal) => goal.check !== undefined && !isProven(goal) && goal.state !== 'blocked');
}

/** Unless they are kept, a message cancels the calls that no person has replied to. */
export function cancelledByJoin(state: State, keepPending: boolean, now: number): OpenCall[] {
  return isAtWork(state) || (keepPending && canKeepWaiting(state, now))
    ? []
    : state.calls.open.filter((open) => !outlastsMessage(open));
}

/** Whoever writes to such a run has not seen it wait, and cannot know whether its writer is alive. */
function isAtWork({ status }: State): boolean {
  return status === 'queued' || status === 'running';
}

/** A message undoes no reply, and gives up no job that is at work. */
function outlastsMessage(open: OpenCall): boolean {
  return (
    hasReply(open) || waitingOn(open).some((request) => request.kind === 'job' && (!request.again || request.begun))
  );
}

/** Gives a stored message to the model. Only a `finish` can still be open, and its answer is now out of date. */
export function deliveryEvents(state: State, { content, goals, seq }: EventOf<'message_queued'>): EventBody[] {
  const reply = state.step?.reply;
  const hasAsked = reply && reply.seq > seq && reply.calls.some(({ tool }) => tool === 'ask_user');
  const before = state.turn.goals;
  const added = goals
    .filter((goal) => !before.some(({ text, check }) => text === goal.text && check === goal.check))
    .map((goal, place) => ({ ...goal, id: openGoal(before.length + place + 1, goal.text).id }));
  return [
    ...abandonCalls(state, FAILURES.cancelled()),
    ...(hasAsked && !state.calls.question ? [CROSSED] : []),
    { type: 'user_message', content, goals: [...before, ...added], joins: true },
    // A small model takes an early "yes" for its answer whatever it is told.
    ...(state.calls.question
      ? [{ type: 'notice', kind: 'crossed', text: QUESTION_IS_OPEN, holdsChanges: true } as const]
      : []),
    ...(added.length > 0
      ? [{ type: 'notice', kind: 'goals', text: goalsListed([...before, ...added], hasTools(state)) } as const]
      : []),
  ];
}

const CROSSED: EventBody = { type: 'notice', kind: 'crossed', text: MESSAGE_CROSSED };

/**
 * What follows a halt in the same commit, if a message is still unheard: the run goes on with it. It waits longer only
 * behind an open call, an abort or a failure.
 */
export function eventsAfterHalt(state: State): EventBody[] {
  const { halt, inbox, calls, config } = state;
  const [next] = inbox;
  if (
    !halt ||
    next?.type !== 'message_queued' ||
    calls.open.length > 0 ||
    calls.person ||
    halt.status === 'failed' ||
    halt.reason.code === 'aborted'
  )
    return [];
  if (halt.status === 'waiting') return [{ type: 'resumed' }];
  return [
    { type: 'resumed' },
    CROSSED,
    ...turnEvents(config, { content: next.content, goals: next.goals, wasQueued: true }),
  ];
}

/** Begins a turn. Without listed goals, the task is its one goal. */
export function turnEvents(
  config: RunConfig,
  message: Omit<Extract<EventBody, { type: 'user_message' }>, 'type'>,
): EventBody[] {
  const { content, goals } = message;
  const hasTools = config.tools.length > 0;
  if (goals.length > 0)
    return [
      { type: 'user_message', ...message },
      { type: 'notice', kind: 'goals', text: goalsListed(goals, hasTools) },
    ];
  const turn: EventBody = {
    type: 'user_message',
    ...message,
    goals: [{ ...openGoal(1, taskOf(content)), bare: true }],
  };
  return hasTools && config.planning === 'upfront'
    ? [turn, { type: 'notice', kind: 'plan', text: PLAN_FIRST }]
    : [turn];
}

function canKeepWaiting(state: State, now: number): boolean {
  return awaitedRequests(state, now).some(({ kind }) => kind !== 'question');
}
