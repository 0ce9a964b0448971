// One request's view of a chat: who asks, which run it is, and that run's conversation.

import type { RunEvent } from '../../core/contracts/events.js';
import type { Pending } from '../../core/contracts/outcome.js';
import type { Store } from '../../core/contracts/store.js';
import { Conversation } from '../../core/conversation/conversation.js';
import type { PageViewer } from '../../core/conversation/live.js';
import { listPending } from '../../core/log/waiting.js';
import { takeKept } from '../../runtime/run/kept-conversations.js';
import type { Caller, View } from '../access.js';
import { findRun, scopedId } from '../access.js';
import type { Driver } from '../actions.js';
import { takesReply } from '../asked.js';
import { Refusal } from '../errors.js';
import { ownId, parse } from '../requests.js';
import type { Streams } from '../streams.js';

export interface ChatServices {
  store: Store;
  streams: Streams;
  driver: Driver | undefined;
  caller: Caller<unknown>;
  view: View;
}

export interface Chat extends ChatServices {
  /** As the client wrote it. */
  id: string;
  runId: string;
  /** It is empty while the chat has no run. */
  conversation: Conversation;
  viewer: PageViewer & { decides: Set<string> };
}

/** An id that the caller has no run for is a new chat. Only a full `runId` cannot be one. */
export async function openChat({ store, streams, driver, caller, view }: ChatServices, id: string): Promise<Chat> {
  const run = await findRun(store, caller, id);
  if (!run && id.includes('~')) throw notFound();
  if (!run) parse(ownId, { id });
  const runId = run?.runId ?? scopedId(caller, id);
  const conversation = (run && (await takeKept(store, run))) ?? new Conversation();
  const viewer = { ...view.viewer, decides: new Set<string>() };
  const chat = { store, streams, driver, caller, view, id, runId, conversation, viewer };
  if (run) await catchUp(chat);
  return chat;
}

export async function catchUp(chat: Chat): Promise<void> {
  for (const event of await newEvents(chat)) chat.conversation.add(event);
}

/** Throws if the run was deleted, since its id may by now belong to another. */
export async function newEvents({ store, caller, runId, conversation }: Chat, limit?: number): Promise<RunEvent[]> {
  const { seq, header } = conversation.state;
  const run = await store.summary(runId);
  if (seq > 0 && (run?.createdAt !== header.createdAt || run.owner !== header.owner)) throw notFound();
  if (run && !caller.operator && run.owner !== caller.owner) throw notFound();
  return run && run.seq > seq ? await store.read(runId, seq, limit) : [];
}

/** Whether the request is an approval that this caller may decide now. */
export async function mayDecide({ driver, caller, runId }: Chat, { id, kind }: Pending): Promise<boolean> {
  if (!driver || kind !== 'approval') return false;
  return await takesReply(driver.agent, runId, { id, by: caller.by });
}

/** Notes which of the waiting approvals are the caller's to decide, since a page is offered those first. */
export async function learnWhoDecides(chat: Chat): Promise<void> {
  for (const request of listPending(chat.conversation.state))
    if (await mayDecide(chat, request)) chat.viewer.decides.add(request.id);
}

function notFound(): Refusal {
  return new Refusal('RUN_NOT_FOUND', 'There is no such run. Check its id.');
}
