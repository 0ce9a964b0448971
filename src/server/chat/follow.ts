// Follows a run's events and live replies for one client. It reads only when the client asks for more.
import type { Protocol } from '../../adapters/chat/protocol.js';
import type { LiveReply } from '../../core/contracts/conversation.js';
import { pendingOf } from '../../core/log/waiting.js';
import { Refusal } from '../errors.js';
import { type Chat, isBusy, mayDecide, newEvents } from './chat.js';
import type { Feed } from './feed.js';

export interface Following {
  chat: Chat;
  feed: Feed;
  protocol: Protocol;
  /** The user's message that the response answers, if there is one. */
  messageId?: string;
  /** Which waits the stream stays open through: those for other people, or all but questions. */
  wait?: 'others' | 'all';
}

const PAGE = 64;

/** Gives the chunks of each change from event `from` on, and `undefined` when a keep-alive is due. */
export async function* follow(following: Following, from: number): AsyncGenerator<object[] | undefined> {
  const { chat, feed, protocol, messageId } = following;
  const { conversation } = chat;
  let live: LiveReply | undefined;
  const hasBegun = (): boolean =>
    conversation.state.seq >= from && (messageId === undefined || conversation.placeOf(messageId) >= 0);
  const show = (): object[] => (hasBegun() ? [...protocol.show(conversation, live)] : []);
  const isOver = async (): Promise<boolean> => hasBegun() && (await hasAnswered(following));
  const finish = (): object[] => [...show(), ...protocol.finish(conversation)];

  /** A reply that is ahead of the log stays in the feed until its events have been read. */
  function* showReplies(): Generator<object[]> {
    while (feed.replies[0] && feed.replies[0].seq <= conversation.state.seq) {
      live = feed.replies.shift();
      yield show();
    }
  }

  if (await isOver()) return yield finish();
  while (!feed.isClosed) {
    const mustRead = feed.hasEvents;
    feed.hasEvents = false;
    const events = mustRead ? await newEvents(chat, PAGE) : [];
    for (const event of events) {
      yield* showReplies();
      conversation.add(event);
      if (event.type === 'halted' && (await isOver())) return yield finish();
    }
    yield* showReplies();
    yield show();
    if (events.length >= PAGE) feed.hasEvents = true;
    if (feed.hasEvents || (feed.replies[0] && feed.replies[0].seq <= conversation.state.seq)) continue;
    if (chat.streams.isClosing()) throw new Refusal('DRAINING', 'The server is shutting down. Resume the stream.');
    if (!(await feed.news())) yield undefined;
  }
}

async function hasAnswered({ chat, messageId, wait }: Following): Promise<boolean> {
  const { conversation } = chat;
  const { state, entries } = conversation;
  // A message that was sent twice may have been answered long ago.
  const answer = messageId === undefined ? undefined : entries[conversation.placeOf(messageId) + 1];
  if (answer?.role === 'assistant' && answer !== conversation.answer && answer.outcome) return true;
  if (isBusy(state)) return false;
  if (!wait || state.status !== 'waiting') return true;
  for (const request of pendingOf(state)) {
    const isOwn = async (): Promise<boolean> =>
      request.kind === 'job' ? !!request.ownerMayReply : mayDecide(chat, request);
    if (request.kind === 'question' || (wait === 'others' && (await isOwn()))) return true;
  }
  return false;
}
