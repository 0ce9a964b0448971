import type { EventOf, RunEvent } from '../contracts/events.js';

/** What has been stored for the model and not given to it yet, oldest first: messages, staff's words and their hand-back. */
export type Inbox = readonly EventOf<'message_queued' | 'person_said' | 'input_received'>[];

export function inboxAfter(inbox: Inbox, event: RunEvent): Inbox {
  switch (event.type) {
    case 'message_queued':
      return event.refused === undefined ? [...inbox, event] : inbox;
    case 'person_said':
      return [...inbox, event];
    case 'input_received':
      return event.handBack ? [...inbox, event] : inbox;
    case 'user_message':
      return event.joins || event.wasQueued ? inbox.slice(1) : inbox;
    case 'notice':
      return event.kind === 'staff' ? inbox.slice(1) : inbox;
    default:
      return inbox;
  }
}
