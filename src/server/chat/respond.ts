// A chat response: store what is new, and then stream what follows as server-sent events.

import type { Protocol } from '../../adapters/chat/protocol.js';
import type { LiveReply } from '../../core/contracts/conversation.js';
import type { Store } from '../../core/contracts/store.js';
import { type SubAgentProgress, visibleProgress } from '../../core/conversation/visible.js';
import { listPending } from '../../core/log/waiting.js';
import { keep } from '../../runtime/run/kept-conversations.js';
import { getLiveChannel } from '../../stores/live.js';
import { Refusal, refusalFor } from '../errors.js';
import { EVENT_STREAM_HEADERS, KEEP_ALIVE_MS, type Streams, textStream } from '../streams.js';
import { type Chat, learnWhoDecides, mayDecide, newEvents } from './chat.js';
import { type Submission, send } from './send.js';

export interface Exchange extends Omit<Following, 'feed'> {
  request: Request;
  /** Absent if the client only follows the run. */
  submission?: Submission;
  headers?: Record<string, string>;
  /** The data of an event that ends the stream. */
  last?: string;
}

/** The status 200 says that the submission is stored. */
export async function respond(exchange: Exchange): Promise<Response> {
  const { chat, request, submission } = exchange;
  const init = { headers: { ...EVENT_STREAM_HEADERS, ...exchange.headers } };
  if (request.method === 'HEAD') return new Response(null, init);
  // The feed is opened first, so that it hears the run's first deltas.
  const feed = new Feed(chat.store, chat.streams, chat.runId);
  try {
    const texts = streamTexts(
      { ...exchange, feed },
      submission ? await send(chat, submission) : chat.conversation.state.seq,
    );
    const next = async (): Promise<string | undefined> => (await texts.next()).value;
    return new Response(textStream({ next, end: () => feed.close() }, request.signal), init);
  } catch (error) {
    feed.close();
    throw error;
  }
}

async function* streamTexts(exchange: Exchange & Following, from: number): AsyncGenerator<string, undefined> {
  const { chat, protocol, last } = exchange;
  const data = (chunks: Iterable<object>): string =>
    Array.from(chunks, (chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join('');
  try {
    for await (const chunks of follow(exchange, from)) {
      if (chunks?.length !== 0) yield chunks ? data(chunks) : ': keep-alive\n\n';
    }
    keep(chat.store, chat.conversation);
  } catch (error) {
    yield data(protocol.fail(refusalFor(error, chat.view, chat.streams.report)));
  }
  if (last) yield `data: ${last}\n\n`;
}

interface Following {
  chat: Chat;
  feed: Feed;
  protocol: Protocol;
  /** The user's message that the response answers, if there is one. */
  messageId?: string;
  /** Which waits the stream stays open through: those for other people, or all but questions. */
  wait?: 'others' | 'all';
}

const PAGE = 64;

/** Gives the chunks of each change from event `from` on, and `undefined` for a keep-alive. It reads only when asked. */
async function* follow(following: Following, from: number): AsyncGenerator<object[] | undefined> {
  const { chat, feed, protocol, messageId } = following;
  const { conversation } = chat;
  let live: LiveReply | undefined;
  const hasBegun = (): boolean =>
    conversation.state.seq >= from && (messageId === undefined || conversation.placeOf(messageId) >= 0);
  /** Whether the client has been sent all that follows from the events that have been read. */
  let isShown = false;
  function show(): object[] {
    isShown = hasBegun();
    return isShown ? [...protocol.show(conversation, live)] : [];
  }
  const isOver = async (): Promise<boolean> => hasBegun() && (await hasAnswered(following));
  const finish = (): object[] => [...show(), ...protocol.finish(conversation)];
  const hasReply = (): boolean => feed.replies[0] !== undefined && feed.replies[0].seq <= conversation.state.seq;

  /** A reply that is ahead of the log stays in the feed until its events have been read. */
  function showReplies(): object[] {
    const chunks: object[] = [];
    while (hasReply()) {
      live = feed.replies.shift() as LiveReply;
      if (isShown) chunks.push(...protocol.showLive(conversation, live));
      else chunks.push(...show());
    }
    return chunks;
  }

  await learnWhoDecides(chat);
  if (await isOver()) return yield finish();
  for (const { started } of conversation.state.calls.open)
    if (started?.child) feed.followChild(started.child, started.call);
  while (!feed.isClosed) {
    if (feed.hasEvents) {
      feed.hasEvents = false;
      const events = await newEvents(chat, PAGE);
      for (const event of events) {
        if (hasReply()) yield showReplies();
        conversation.add(event);
        isShown = false;
        if (event.type === 'call_started' && event.child) feed.followChild(event.child, event.call);
        if (event.type !== 'halted' && event.type !== 'message_queued') continue;
        await learnWhoDecides(chat);
        if (await isOver()) return yield finish();
      }
      if (events.length >= PAGE) feed.hasEvents = true;
      // The response may begin only after the halt, at an event such as feedback.
      else if (events.length > 0 && (await isOver())) return yield finish();
    }
    yield [...showReplies(), ...(isShown ? [] : show())];
    if (feed.hasProgress && isShown)
      yield (await feed.readProgress()).map((progress) => protocol.showProgress(progress));
    if (feed.hasEvents || hasReply() || (feed.hasProgress && isShown)) continue;
    if (chat.streams.isClosing()) throw new Refusal('DRAINING', 'The server is shutting down. Resume the stream.');
    if (!(await feed.news())) yield undefined;
  }
}

async function hasAnswered({ chat, messageId, wait }: Following): Promise<boolean> {
  const { conversation } = chat;
  const { state } = conversation;
  const answer = messageId === undefined ? undefined : conversation.answerTo(messageId);
  const isPast = answer !== undefined && answer !== conversation.answer;
  if (isPast && answer.outcome) return true;
  if (conversation.isBusy) return false;
  // What comes next goes under a later message, except for the results of this answer's own calls.
  if (isPast && answer.steps.every(({ calls }) => calls.every(({ result }) => result))) return true;
  if (!wait || state.status !== 'waiting') return true;
  for (const request of listPending(state)) {
    const isOwn = async (): Promise<boolean> =>
      request.kind === 'job' ? !!request.ownerMayReply : mayDecide(chat, request);
    if (request.kind === 'question' || (wait === 'others' && (await isOwn()))) return true;
  }
  return false;
}

/** For a reader that is further behind, replies are merged. */
const MOST_REPLIES = 64;

/** Tells one reader that a run has news. It takes one of the server's streams until it is closed. */
class Feed {
  /** The live replies that have not been read yet, oldest first. */
  readonly replies: LiveReply[] = [];
  /** The log may have grown. The reader clears this before it reads. */
  hasEvents = true;
  isClosed = false;
  private onWake = (): void => {};
  private readonly stops: (() => void)[];

  /** By run: the sub-agents that are followed, each with its call and the last event that was read. */
  private readonly children = new Map<string, { call: string; seq: number }>();
  private readonly changed = new Set<string>();

  constructor(
    private readonly store: Store,
    streams: Streams,
    runId: string,
  ) {
    const onAppend = (): void => {
      this.hasEvents = true;
      this.onWake();
    };
    const onReply = (reply: LiveReply): void => {
      const before = this.replies.length >= MOST_REPLIES && this.replies.pop();
      this.replies.push(before ? mergeReplies(before, reply) : reply);
      this.onWake();
    };
    this.stops = [streams.reserve(onAppend), store.watch(runId, onAppend), getLiveChannel(store).watch(runId, onReply)];
  }

  get hasProgress(): boolean {
    return this.changed.size > 0;
  }

  followChild(runId: string, call: string): void {
    if (this.isClosed || this.children.has(runId)) return;
    this.children.set(runId, { call, seq: 0 });
    this.changed.add(runId);
    this.stops.push(
      this.store.watch(runId, () => {
        this.changed.add(runId);
        this.onWake();
      }),
    );
  }

  async readProgress(): Promise<SubAgentProgress[]> {
    const progress = [];
    for (const [runId, child] of this.children) {
      if (!this.changed.delete(runId)) continue;
      for (const event of await this.store.read(runId, child.seq)) {
        child.seq = event.seq;
        if (event.type === 'call_started' && event.child) this.followChild(event.child, `${child.call}.${event.call}`);
        progress.push(...visibleProgress(child.call, event));
      }
    }
    return progress;
  }

  /** False if nothing came before a keep-alive fell due. */
  async news(): Promise<boolean> {
    if (this.hasEvents || this.isClosed) return true;
    let timer: NodeJS.Timeout | undefined;
    const hasNews = await new Promise<boolean>((resolve) => {
      this.onWake = () => resolve(true);
      timer = setTimeout(resolve, KEEP_ALIVE_MS, false);
    });
    clearTimeout(timer);
    return hasNews;
  }

  close(): void {
    this.isClosed = true;
    this.replies.length = 0;
    for (const stop of this.stops.splice(0)) stop();
    this.onWake();
  }
}

/** Each live reply holds the whole text so far, so the later one can stand for both. */
function mergeReplies(before: LiveReply, reply: LiveReply): LiveReply {
  const { added } = reply;
  const goesOn = added && before.seq === reply.seq && before.added?.kind === added.kind;
  return { ...reply, added: goesOn ? { kind: added.kind, text: before.added?.text + added.text } : undefined };
}
