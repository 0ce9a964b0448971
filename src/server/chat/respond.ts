// A chat response: store what is new, and then stream what follows as server-sent events.

import { messageOf } from '../../core/base/errors.js';
import { keep } from '../../runtime/run/kept-conversations.js';
import { visibleChat } from '../access.js';
import { refusalFor } from '../errors.js';
import { needed } from '../route.js';
import { EVENT_STREAM_HEADERS, KEEP_ALIVE_MS, textStream } from '../streams.js';
import { Feed } from './feed.js';
import { type Following, follow } from './follow.js';
import { type Submission, send } from './send.js';

export interface Exchange extends Omit<Following, 'feed'> {
  request: Request;
  /** Absent if the client only follows the run. */
  submission?: Submission;
  headers?: Record<string, string>;
  /** The data of an event that ends the stream. */
  last?: string;
}

/** A refusal is an HTTP error, unless the request first had to wait for a busy run. Then it ends the stream. */
export async function respond(exchange: Exchange): Promise<Response> {
  const { chat, request, submission } = exchange;
  const init = { headers: { ...EVENT_STREAM_HEADERS, ...exchange.headers } };
  if (request.method === 'HEAD') return new Response(null, init);
  // The feed is opened first, so that it hears the run's first deltas.
  const feed = new Feed(chat.store, chat.streams, chat.runId);
  let sending = Promise.resolve(chat.conversation.state.seq);
  try {
    if (submission) {
      await new Promise((onAccepted, onRefused) => {
        sending = send(chat, needed(chat.driver), submission, () => onAccepted(undefined));
        sending.then(onAccepted, onRefused);
      });
    }
  } catch (error) {
    feed.close();
    throw error;
  }
  sending.catch((cause: unknown) => {
    const lost = `A request to run ${JSON.stringify(chat.runId)} was refused after its sender had left: ${messageOf(cause)}`;
    if (feed.isClosed) chat.streams.report(new Error(lost, { cause }));
  });
  const texts = textsOf({ ...exchange, feed }, sending);
  const next = async (): Promise<string | undefined> => (await texts.next()).value;
  return new Response(textStream({ next, end: () => feed.close() }, request.signal), init);
}

async function* textsOf(exchange: Exchange & Following, sending: Promise<number>): AsyncGenerator<string, undefined> {
  const { chat, protocol, last } = exchange;
  const data = (chunks: Iterable<object>): string =>
    Array.from(chunks, (chunk) => `data: ${visibleChat(chat.caller, chunk)}\n\n`).join('');
  try {
    let from = await within(sending);
    for (; from === undefined; from = await within(sending)) yield ': keep-alive\n\n';
    for await (const chunks of follow(exchange, from)) {
      if (chunks?.length !== 0) yield chunks ? data(chunks) : ': keep-alive\n\n';
    }
    keep(chat.store, chat.conversation);
  } catch (error) {
    yield data(protocol.fail(refusalFor(error, chat.streams.report)));
  }
  if (last) yield `data: ${last}\n\n`;
}

/** Undefined if a keep-alive falls due first. */
function within<Value>(work: Promise<Value>): Promise<Value | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, KEEP_ALIVE_MS, undefined);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
