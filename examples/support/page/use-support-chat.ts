// `useChat`, with the two things that a real page adds: it reconnects, and it knows which messages were not stored.
import { useChat } from '@ai-sdk/react';
import { DefaultChatTransport } from 'ai';
import { useEffect, useRef, useState } from 'react';
import { type ChatMessage, loadHistory, readProblem, request, session } from './api.js';
import type { Problem } from './words.js';

const RECONNECT_MS = 1000;

export interface Unsent {
  message: ChatMessage;
  problem: Problem;
}

export function useSupportChat(id: string, history: ChatMessage[]) {
  const [unsent, setUnsent] = useUnsent(id, history);
  /** Why the last try to reconnect failed. It is a new object each time, which starts the next try. */
  const [outage, setOutage] = useState<{ problem: Problem }>();
  /** The message that is on its way. The server answers 200 once it has stored it. */
  const sending = useRef<ChatMessage>(undefined);
  const [transport] = useState(
    () =>
      new DefaultChatTransport<ChatMessage>({
        api: '/agent/v1/chat',
        // The stream stays open while staff decide or write, so their answer arrives by itself.
        headers: { 'Haltwise-Wait': 'others' },
        // The server has the history.
        prepareSendMessagesRequest: ({ id, trigger, messageId, messages }) => ({
          body: { id, trigger, messageId, messages: messages.slice(-1) },
        }),
        async fetch(url, init) {
          const response = await request(url, init);
          if (init?.method === 'POST') sending.current = undefined;
          setOutage(undefined);
          return response;
        },
      }),
  );
  const chat = useChat<ChatMessage>({ id, messages: history, transport, resume: true, onError: markUnsent });
  const { messages, status, setMessages, resumeStream, clearError } = chat;
  const discard = (gone: ChatMessage): void => setUnsent((all) => all.filter(({ message }) => message.id !== gone.id));

  function markUnsent(error: Error): void {
    const message = sending.current;
    if (!message) return;
    sending.current = undefined;
    const problem = readProblem(error);
    const hasFile = message.parts.some(({ type }) => type === 'file');
    setMessages((all) => all.filter((other) => other.id !== message.id));
    setUnsent((all) => [...all, { message, problem: problem === 'closed' && hasFile ? 'file' : problem }]);
  }

  /** A message keeps its id, so sending it again is safe. */
  async function send(message: ChatMessage): Promise<void> {
    await chat.stop();
    discard(message);
    sending.current = message;
    await chat.sendMessage(message);
  }

  const last = messages.at(-1);
  const isOpen = last?.role === 'user' || last?.metadata?.status === 'running' || waitsForStaff(last) !== undefined;
  const isCut = status === 'error' || (status === 'ready' && isOpen);
  useEffect(() => {
    if (!isCut) return;
    let isWanted = true;
    const timer = setTimeout(async () => {
      try {
        const stored = await loadHistory(id);
        if (!isWanted) return;
        setMessages(stored);
        setUnsent((all) => dropStored(all, stored));
        setOutage(undefined);
        clearError();
        await resumeStream();
        if (isWanted) setOutage({ problem: 'offline' });
      } catch (error) {
        if (isWanted) setOutage({ problem: readProblem(error) });
      }
    }, RECONNECT_MS);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [id, isCut, outage]);

  return {
    messages,
    unsent,
    problem: isCut ? outage?.problem : undefined,
    isWorking: !isCut && (sending.current !== undefined || last?.metadata?.status === 'running'),
    send,
    discard,
    retry: () => chat.regenerate(),
  };
}

/** They outlast a reload of the tab, unless their files are too large for the browser to keep. */
function useUnsent(chat: string, history: ChatMessage[]) {
  const key = `unsent ${session.customer} ${chat}`;
  const state = useState(() => dropStored(JSON.parse(sessionStorage.getItem(key) ?? '[]'), history));
  const [unsent] = state;
  useEffect(() => {
    try {
      sessionStorage.setItem(key, JSON.stringify(unsent));
    } catch {}
  }, [key, unsent]);
  return state;
}

/** A message may have been stored although its response was lost. */
function dropStored(unsent: Unsent[], stored: ChatMessage[]): Unsent[] {
  return unsent.filter(({ message }) => !stored.some(({ id }) => id === message.id));
}

export function waitsForStaff(message: ChatMessage | undefined): 'approval' | 'person' | undefined {
  const kinds: string[] = message?.metadata?.pending?.map(({ kind }) => kind) ?? [];
  return (['person', 'approval'] as const).find((kind) => kinds.includes(kind));
}
