// A message that comes while a turn is unfinished must not discard what the run has accepted. So it joins that turn:
// it is stored at once, and the model hears it when the calls of its latest reply have their results.

import { abandonCalls } from './calls/results.js';
import type { EventBody, EventOf } from './contracts/events.js';
import type { OpenCall } from './log/calls.js';
import { isProven, openGoal } from './log/goal-records.js';
import type { State } from './log/state.js';
import { hasTools } from './log/state.js';
import { awaitedRequests, hasReply } from './log/waiting.js';
import { FAILURES } from './wording/results.js';
import { goalsListed } from './wording/to-model.js';

type Queued = Extract<EventBody, { type: 'message_queued' }>;

/** Whether a new message joins the turn, and does not begin the next one. */
export function joinsTurn(state: State, keepPending: boolean, now: number): boolean {
  const { status, calls, turn } = state;
  if (state.inbox.length > 0 || calls.open.some(hasReply) || (keepPending && canKeepWaiting(state, now))) return true;
  if (status !== 'queued' && status !== 'running' && status !== 'waiting') return false;
  const latest = calls.observations?.last;
  const hasUnheardAnswer = latest?.result.source === 'user' && latest.step === state.replies && status !== 'waiting';
  const unmet = turn.goals.filter((goal) => !goal.bare && !isProven(goal) && goal.state !== 'blocked');
  return hasUnheardAnswer || unmet.some((goal) => goal.check !== undefined || status === 'queued');
}

/** Stores the message. Unless they are kept, it cancels the calls that no person has replied to. */
export function joinEvents(state: State, message: Queued, keepPending: boolean, now: number): EventBody[] {
  return [...abandonCalls(state, FAILURES.cancelled(), cancelledByJoin(state, keepPending, now)), message];
}

export function cancelledByJoin(state: State, keepPending: boolean, now: number): OpenCall[] {
  return keepPending && canKeepWaiting(state, now) ? [] : state.calls.open.filter((open) => !hasReply(open));
}

/** Gives a stored message to the model. Only a `finish` can still be open, and its answer is now out of date. */
export function deliveryEvents(state: State, { content, goals }: EventOf<'message_queued'>): EventBody[] {
  const before = state.turn.goals;
  const added = goals
    .filter((goal) => !before.some(({ text, check }) => text === goal.text && check === goal.check))
    .map((goal, place) => ({ ...goal, id: openGoal(before.length + place + 1, goal.text).id }));
  return [
    ...abandonCalls(state, FAILURES.cancelled()),
    { type: 'user_message', content, goals: [...before, ...added], joins: true },
    ...(added.length > 0
      ? [{ type: 'notice', kind: 'goals', text: goalsListed([...before, ...added], hasTools(state)) } as const]
      : []),
  ];
}

function canKeepWaiting(state: State, now: number): boolean {
  return awaitedRequests(state, now).some(({ kind }) => kind !== 'question');
}
