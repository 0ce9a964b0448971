// Stores what a chat client has sent. It goes through the same actions, and so the same checks, as any other request.
import { codeOf } from '../../core/base/errors.js';
import type { Content } from '../../core/contracts/model.js';
import { pendingOf } from '../../core/log/waiting.js';
import { type Driver, type Resumption, resumeRun, startRun } from '../actions.js';
import { Refusal } from '../errors.js';
import { type Chat, catchUp, isBusy, mayDecide } from './chat.js';
import { wordsIn } from './content.js';
import { Feed } from './feed.js';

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

type Step = () => Promise<Resumption | undefined>;

/** Whether the message is new. Throws if it has the id of an earlier message and other words. */
export function isNewMessage({ conversation, driver }: Chat, { id, content }: ChatMessage): boolean {
  const earlier = conversation.entries[conversation.placeOf(id)];
  if (!earlier) return true;
  const stored = earlier.role === 'user' ? wordsIn(earlier.content) : undefined;
  const given = wordsIn(content);
  if (stored === given || stored === (driver?.agent.options.redact?.(given) ?? given)) return false;
  throw new Refusal(
    'BAD_REQUEST',
    'A message cannot be edited, since the agent may have acted on it. Send the correction as a new message.',
  );
}

/** Keeps the decisions that the run still waits for, and that this caller may make. */
export async function stillWanted(chat: Chat, decisions: readonly ChatReply[]): Promise<ChatReply[]> {
  const wanted = [];
  for (const request of pendingOf(chat.conversation.state)) {
    const decision = decisions.find(({ id }) => id === request.id);
    if (decision && (await mayDecide(chat, request))) wanted.push(decision);
  }
  return wanted;
}

/**
 * Gives the number of the first event that can belong to the response. If the run is busy, it calls `onHeld` and waits
 * until the run halts, whether or not the client stays.
 */
export async function send(chat: Chat, driver: Driver, submission: Submission, onHeld: () => void): Promise<number> {
  const { conversation, streams, runId } = chat;
  const steps = stepsOf(chat, submission);
  if (steps.length === 0) return conversation.state.seq;
  if (conversation.state.seq === 0 && !submission.message) {
    throw new Refusal('RUN_NOT_FOUND', 'This chat has no run yet. Begin it with a message from the user.');
  }
  // A request that is held takes a stream of its own, so the server's limit also bounds those whose senders have left.
  let feed: Feed | undefined;
  const hold = (): Feed => {
    feed ??= new Feed(chat.store, streams, runId);
    onHeld();
    return feed;
  };
  if (isBusy(conversation.state)) hold();
  try {
    return await streams.inOrder(runId, async () => {
      if (conversation.state.seq === 0 && (await begin(chat, driver, submission.message as ChatMessage))) return 1;
      let from = 0;
      for (const step of steps) from = await sendWhenIdle(chat, driver, step, hold);
      return from;
    });
  } finally {
    feed?.close();
  }
}

/** A message is stored before the decisions that came with it, so that the model hears it before it answers. */
function stepsOf(chat: Chat, submission: Submission): Step[] {
  const { message, replies, recovers } = submission;
  const reply: Step[] = replies.length > 0 ? [async () => ({ replies })] : [];
  if (!message) return recovers ? [async () => ({})] : reply;
  const keepPending = replies.length > 0 || submission.keepPending;
  const speak: Step = () => requestFor(chat, message, keepPending);
  return replies.some((given) => 'answer' in given) ? [...reply, speak] : [speak, ...reply];
}

/** False if another request has begun the run first. */
async function begin(chat: Chat, driver: Driver, { id: messageId, content }: ChatMessage): Promise<boolean> {
  await startRun(driver, chat.caller, { task: content, id: chat.id, messageId });
  const log = await chat.store.read(chat.runId);
  return log.some((event) => 'messageId' in event && event.messageId === messageId);
}

async function sendWhenIdle(chat: Chat, driver: Driver, step: Step, hold: () => Feed): Promise<number> {
  for (;;) {
    await catchUp(chat);
    const { state } = chat.conversation;
    // A server that is closing cannot wait, and has left its runs queued. A queued run takes a message.
    if (isBusy(state) && !chat.streams.isClosing()) {
      const feed = hold();
      while (!feed.hasEvents && (await feed.news()));
      feed.hasEvents = false;
      continue;
    }
    const request = await step();
    if (!request) return state.seq;
    try {
      const { status } = await resumeRun(driver, chat.caller, chat.runId, request);
      return status === 'queued' || status === 'running' ? state.seq + 1 : state.seq;
    } catch (error) {
      if (codeOf(error) !== 'RUN_BUSY' || chat.streams.isClosing()) throw error;
      hold();
    }
  }
}

/**
 * A message answers the questions that wait. It withdraws an approval that is the sender's own to give, and leaves
 * alone whatever waits for someone else.
 */
async function requestFor(
  chat: Chat,
  message: ChatMessage,
  keep: boolean | undefined,
): Promise<Resumption | undefined> {
  if (!isNewMessage(chat, message)) return undefined;
  const { id: messageId, content } = message;
  const { state } = chat.conversation;
  const pending = state.status === 'waiting' && !state.calls.question ? pendingOf(state) : [];
  const questions = pending.filter(({ kind }) => kind === 'question');
  if (questions.length > 0 && typeof content === 'string')
    return { messageId, replies: questions.map(({ id }) => ({ id, answer: content })) };
  const areOwn = await Promise.all(pending.map((request) => request.kind === 'question' || mayDecide(chat, request)));
  return { messageId, message: content, keepPending: keep ?? areOwn.includes(false) };
}
