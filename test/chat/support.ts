import { HttpAgent } from '@ag-ui/client';
import { AbstractChat, DefaultChatTransport, lastAssistantMessageIsCompleteWithApprovalResponses } from 'ai';
import { vi } from 'vitest';

/** Like React's, it keeps copies of the messages that it is given. */
class Page extends AbstractChat {
  constructor({ messages = [], ...init }) {
    const state = {
      status: 'ready',
      error: undefined,
      messages,
      pushMessage: (message) => state.messages.push(structuredClone(message)),
      popMessage: () => state.messages.pop(),
      replaceMessage: (place, message) => state.messages.splice(place, 1, structuredClone(message)),
      snapshot: structuredClone,
    };
    super({ ...init, state: Object.assign(state, { snapshot: (value) => structuredClone(value) }) });
  }
}

const through = (handler) => (url, init) => handler.fetch(new Request(url, init));

export function pageWith(transport, init = {}) {
  const sendAutomaticallyWhen = lastAssistantMessageIsCompleteWithApprovalResponses;
  return new Page({ id: 'chat', transport: new DefaultChatTransport(transport), sendAutomaticallyWhen, ...init });
}

/** The AI SDK's own client. */
export function pageOn({ handler }, { user = 'alice', headers = {}, ...init } = {}) {
  const api = 'http://localhost/v1/chat';
  return pageWith({ api, fetch: through(handler), headers: { authorization: `Bearer ${user}`, ...headers } }, init);
}

export async function reload(server, init = {}) {
  return pageOn(server, { messages: await historyOf(server), ...init });
}

export const historyOf = async ({ alice }) => (await alice.get('/v1/chat/chat/messages')).body.messages;

/** AG-UI's own client. `events` has all that it was sent. */
export function threadOn({ handler }, { user = 'alice', headers = {}, ...init } = {}) {
  const thread = new HttpAgent({
    url: 'http://localhost/v1/ag-ui',
    threadId: 'chat',
    fetch: through(handler),
    headers: { authorization: `Bearer ${user}`, ...headers },
    ...init,
  });
  const events = [];
  thread.subscribe({ onEvent: ({ event }) => void events.push(event) });
  const say = (content, parameters = {}) => {
    thread.addMessage({ id: crypto.randomUUID(), role: 'user', content });
    return thread.runAgent(parameters);
  };
  return Object.assign(thread, { events, say });
}

/** One line for each part that a page would show. */
export function linesOf(messages) {
  return messages.flatMap(({ role, parts }) =>
    parts.flatMap((part) => {
      if (part.type === 'step-start') return [];
      if (part.type === 'text') return `${role}: ${part.text}`;
      return part.type === 'reasoning' ? `(${part.text})` : `${part.type} ${part.state ?? part.mediaType}`;
    }),
  );
}

export function threadLines({ messages }) {
  return messages.flatMap(({ role, content, toolCalls }) => {
    if (toolCalls) return toolCalls.map((call) => `call ${call.function.name} ${call.function.arguments}`);
    return role === 'reasoning' ? (content ? `(${content})` : []) : `${role}: ${content}`;
  });
}

/** Without the ids of reasoning parts, which last only for a stream. */
export const plain = (messages) =>
  JSON.parse(JSON.stringify(messages)).map((message) => ({
    ...message,
    parts: message.parts.map(({ id: _id, ...part }) => part),
  }));

export const until = (condition) => vi.waitUntil(condition, { timeout: 20_000, interval: 2 });
export const shows = (page, line) => until(() => linesOf(page.messages).includes(line));

/** A reply that is streamed in pieces. A piece that is a promise is waited for. */
export async function streamed({ onDelta }, pieces, more = {}) {
  for (const piece of pieces) {
    if (typeof piece === 'string') onDelta('text', piece);
    else await piece;
  }
  return { text: pieces.filter((piece) => typeof piece === 'string').join(''), ...more };
}

export function pause() {
  let end = (_value?) => {};
  const promise = new Promise((resolve) => {
    end = resolve;
  });
  return Object.assign(promise, { end });
}

/** A script from replies, each of which may be a function of the request. */
export const inTurn =
  (...replies) =>
  (step, request) =>
    typeof replies[step - 1] === 'function' ? replies[step - 1](request) : replies[step - 1];
