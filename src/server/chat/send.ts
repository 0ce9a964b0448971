// Stores what a chat client has sent. It goes through the same actions, and so the same checks, as any other request.

import { findLast } from '../../core/base/chain.js';
import { codeOf, type ErrorCode } from '../../core/base/errors.js';
import type { Json } from '../../core/base/json.js';
import type { Content, InputPart, Part } from '../../core/contracts/model.js';
import { filesIn, parts } from '../../core/contracts/parts.js';
import { visibleError } from '../../core/conversation/visible.js';
import type { State } from '../../core/log/state.js';
import { openCall } from '../../core/log/state.js';
import { listPending } from '../../core/log/waiting.js';
import { hashOfMessage } from '../../features/mailbox/messages.js';
import { contentOf as takeContent } from '../../runtime/files/intake.js';
import { type Driver, enqueueRun, type Resumption, resumeRun } from '../actions.js';
import { Refusal } from '../errors.js';
import { needed } from '../route.js';
import { type Chat, catchUp, mayDecide } from './chat.js';

export type ChatReply = NonNullable<Resumption['replies']>[number];

export interface ChatMessage {
  id: string;
  content: Content;
}

/** What is new in a client's request. */
export interface Submission {
  message?: ChatMessage;
  replies: ChatReply[];
  keepPending?: boolean;
  /** The client asks again for the answer of a run that failed. */
  recovers?: boolean;
}

/** Whether the message is new. Throws if it has the id of an earlier message, and other words or files. */
export function isNewMessage(chat: Chat, message: ChatMessage): boolean {
  const { conversation } = chat;
  const earlier = conversation.entries[conversation.placeOf(message.id)];
  if (!earlier) return true;
  if (earlier.role === 'user' && isSameMessage(chat, earlier.content, message)) return false;
  throw new Refusal(
    'CONFLICT',
    'A message cannot be edited, since the agent may have acted on it. Send the correction as a new message.',
  );
}

/** A page holds a message as it sent it, or as the history gave it: as it was stored, with an address for each file. */
function isSameMessage({ conversation, driver }: Chat, stored: readonly Part[], { id, content }: ChatMessage): boolean {
  const { sent } = findLast(conversation.state.header.messages, (message) => message.id === id) ?? {};
  const take = (part: InputPart, redact?: (text: string) => string): Part[] => {
    const known = filesIn(stored).find(
      ({ digest }) => part.type === 'file' && String(part.data).endsWith(`/${digest}`),
    );
    return known ? [known] : takeContent({ redact }, [part]);
  };
  try {
    const given = typeof content === 'string' ? parts(content) : content;
    return [undefined, driver?.agent.options.redact]
      .map((redact) => hashOfMessage(given.flatMap((part) => take(part, redact))))
      .some((hash) => hash === sent || hash === hashOfMessage(stored));
  } catch (error) {
    // A file that cannot be taken is not the one that was.
    if (codeOf(error) === 'CONFIG') return false;
    throw error;
  }
}

/**
 * The replies for the results that a page has sent, by the ids of their calls. A page holds the results of finished
 * calls too, and those are passed over. A late result is taken, but no late error: that may be the server's own.
 */
export function repliesForResults(
  { conversation }: Chat,
  results: ReadonlyMap<unknown, { result: Json } | { error: string }>,
): ChatReply[] {
  const { pageCalls, givenUp } = conversation.work;
  return [...pageCalls, ...givenUp.values()].flatMap(({ id, pageJob = '' }) => {
    const given = results.get(id);
    return given && ('result' in given || !givenUp.has(pageJob)) ? { id: pageJob, ...given } : [];
  });
}

/** Throws if a client has made up the result of a call that the server is to run. */
export function checkRunsInPage({ conversation }: Chat, callId: unknown): void {
  const call = conversation.work.open.get(String(callId));
  const { parked, jobReply } = openCall(conversation.state, String(callId)) ?? {};
  const hasReply = jobReply !== undefined || (parked?.inputs.length ?? 0) > 0;
  if (!call || call.pageJob || hasReply) return;
  throw new Refusal(
    'BAD_REQUEST',
    `The result of ${call.tool} cannot be sent: tools run on the server, unless they return suspend(info, { ownerMayReply: true }).`,
  );
}

/** Keeps the decisions that the run still waits for, and that this caller may make. */
export async function stillWanted(chat: Chat, decisions: readonly ChatReply[]): Promise<ChatReply[]> {
  const wanted = [];
  for (const request of listPending(chat.conversation.state)) {
    const decision = decisions.find(({ id }) => id === request.id);
    if (decision && (await mayDecide(chat, request))) wanted.push(decision);
  }
  return wanted;
}

/** Stores what is new, whatever the run is doing. Gives the number of the first event that can belong to the response. */
export async function send(chat: Chat, submission: Submission): Promise<number> {
  const { conversation, caller, store, runId } = chat;
  const { message, replies, recovers } = submission;
  const driver = needed(chat.driver);
  if (!message && replies.length === 0 && !recovers) return conversation.state.seq;
  if (conversation.state.seq === 0 && (await begin(chat, driver, message))) return 1;
  const { state, isBusy } = conversation;
  const requests = message ? await requestsFor(chat, message, submission) : [{ replies }];
  const storeAll = async (): Promise<void> => {
    for (const request of requests) await resumeRun(driver, caller, state, request, requests.length === 1);
  };
  const isAnswer = requests.some((request) => request.messageId && !request.message);
  if (!message || !isAnswer) await storeAll();
  else if (!(await storeAnswer(chat, message, storeAll))) return await send(chat, submission);
  // The response to a message begins with that message. A halt before the last request was stored does not answer it.
  return message && !isBusy && requests.length === 1 ? state.seq : ((await store.summary(runId))?.seq ?? state.seq);
}

/** False if someone else has answered the question first. The message must then be sent in its own right. */
async function storeAnswer(chat: Chat, message: ChatMessage, store: () => Promise<void>): Promise<boolean> {
  const { seq } = chat.conversation.state;
  const refusal = await catchOnly('BAD_REPLY', store());
  if (await isStored(chat, message)) return true;
  if (chat.conversation.state.seq > seq) return false;
  throw refusal ?? new Refusal('CONFLICT', visibleError('CONFLICT'));
}

/** False if another message has begun the run first. */
async function begin(chat: Chat, driver: Driver, message: ChatMessage | undefined): Promise<boolean> {
  if (!message) throw new Refusal('RUN_NOT_FOUND', 'This chat has no run yet. Begin it with a message from the user.');
  const { id: messageId, content: task } = message;
  const conflict = await catchOnly('CONFLICT', enqueueRun(driver, chat.caller, { task, id: chat.id, messageId }, true));
  if (!conflict) return await isStored(chat, message);
  await catchUp(chat);
  return false;
}

/** Looks in the events that are new. If the message is not there, the chat is brought up to date for another try. */
async function isStored(chat: Chat, { id }: ChatMessage): Promise<boolean> {
  const events = await chat.store.read(chat.runId, chat.conversation.state.seq);
  if (events.some((event) => 'messageId' in event && event.messageId === id)) return true;
  await catchUp(chat);
  return false;
}

/** Gives the error, if the work throws one with this code. */
async function catchOnly(code: ErrorCode, work: Promise<unknown>): Promise<unknown> {
  try {
    await work;
    return undefined;
  } catch (error) {
    if (codeOf(error) !== code) throw error;
    return error;
  }
}

/**
 * A message answers the questions that wait. It withdraws an approval that is the sender's own to give, and leaves
 * alone whatever waits for someone else, a job, and all that a busy run may yet ask for.
 */
async function requestsFor(chat: Chat, message: ChatMessage, submission: Submission): Promise<Resumption[]> {
  const { id: messageId, content } = message;
  const { replies, keepPending } = submission;
  const { state, isBusy, work } = chat.conversation;
  const isOpen = (id: string | undefined): boolean => !replies.some((reply) => reply.id === id);
  const pending =
    state.status === 'waiting' && !state.calls.question ? listPending(state).filter(({ id }) => isOpen(id)) : [];
  const questions = pending.filter(({ kind }) => kind === 'question');
  if (questions.length > 0 && typeof content === 'string')
    return [{ messageId, replies: [...replies, ...questions.map(({ id }) => ({ id, answer: content }))] }];
  const left = keepPending === false ? work.pageCalls.filter(({ pageJob }) => isOpen(pageJob)) : [];
  const all = [...replies, ...left.map(({ id, pageJob = '' }) => ({ id: pageJob, error: abandoned(state, id) }))];
  const areOwn = await Promise.all(pending.map((request) => request.kind === 'question' || mayDecide(chat, request)));
  const keeps = all.length > 0 || (keepPending ?? (isBusy || areOwn.includes(false)));
  const speak = { messageId, message: content, keepPending: keeps };
  if (all.length === 0) return [speak];
  // The message is stored before the decisions that came with it, so that the model hears it before it answers.
  return all.some((reply) => 'answer' in reply) ? [{ replies: all }, speak] : [speak, { replies: all }];
}

/** The page may have made its change before the user left it. */
function abandoned(state: State, call: string): { code: string; message: string } {
  const code = openCall(state, call)?.effect === 'read' ? 'CANCELLED' : 'OUTCOME_UNKNOWN';
  return { code, message: "The user's page gave no result, and the user sent a new message." };
}
