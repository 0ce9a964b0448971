import type { EventOf, RunEvent } from '../contracts/events.js';

/** The messages that were stored for the running turn and that the model has not been given yet, oldest first. */
export type Inbox = readonly EventOf<'message_queued'>[];

export function inboxAfter(inbox: Inbox, event: RunEvent): Inbox {
  if (event.type === 'message_queued') return [...inbox, event];
  return event.type === 'user_message' && (event.joins || event.wasQueued) ? inbox.slice(1) : inbox;
}
