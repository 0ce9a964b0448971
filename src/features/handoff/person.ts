// A person takes over: the request, their replies, and what the model is told when they hand back.
import type { Cause, EventBody, EventOf } from '../../core/contracts/events.js';
import { parts } from '../../core/contracts/parts.js';
import type { State } from '../../core/log/state.js';
import { FAILURES } from '../../core/wording/results.js';
import { abandonCalls, type Result } from '../calls/results.js';
import { isKnownById } from '../mailbox/messages.js';
import { badReply, type GivenReply } from '../mailbox/replies.js';

export const HANDED_OVER = 'A person from staff has been asked to take over.';
export const STAFF_WROTE = 'Staff wrote to the user: ';
const HANDED_BACK =
  'Staff have handed the conversation back to you. What they wrote of is done already. Reply to the user.';

/** What follows a result that asks for a person. In a sub-agent the run then stops, and its parent asks in its turn. */
export function handOverEvents({ calls }: State, { handoff: reason }: Result): EventBody[] {
  if (reason === undefined || calls.person) return [];
  return [{ type: 'input_requested', call: '', request: { id: `p${calls.requests + 1}`, kind: 'person', reason } }];
}

export function causeToWaitForPerson({ header }: State, { reason }: { reason: string }): Cause {
  return header.parent === undefined ? { code: 'person' } : { code: 'handoff', detail: reason };
}

/** The events of a reply to the request `id`. One that was sent twice gives none. */
export function personEvents(state: State, reply: GivenReply, messageId: string | undefined): EventBody[] {
  const { id, say, handBack = false, by } = reply;
  const hasWords = typeof say === 'string' && say.trim() !== '';
  if (typeof handBack !== 'boolean' || (say === undefined ? !handBack : !hasWords))
    throw badReply(`"${id}" asks for a person: reply with { id, say } and some text, or with { id, handBack: true }.`);
  const isNew = hasWords && !isKnownById(state, parts(say), messageId);
  if (state.calls.person?.id !== id) {
    if (isNew) throw badReply(`The hand-over "${id}" has ended, so the user would not get these words.`);
    return [];
  }
  return [
    ...(isNew ? [{ type: 'person_said', id, text: say, by, messageId } as const] : []),
    ...(handBack ? [{ type: 'input_received', id, handBack, by } as const] : []),
  ];
}

/** Tells the model what staff wrote, or that they have handed back. Only a `finish` can still be open. */
export function staffEvents(state: State, event: EventOf<'person_said' | 'input_received'>): EventBody[] {
  const text = event.type === 'person_said' ? STAFF_WROTE + event.text : HANDED_BACK;
  // The log does not show what staff have done, so the model could do it a second time.
  const holds = event.type !== 'person_said' && state.turn.staffSaid.length > 0 && { holdsChanges: true as const };
  return [...abandonCalls(state, FAILURES.ending()), { type: 'notice', kind: 'staff', text, ...holds }];
}
