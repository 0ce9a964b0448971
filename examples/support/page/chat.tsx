import { useChat } from '@ai-sdk/react';
import { DefaultChatTransport } from 'ai';
import { type ReactNode, type SubmitEvent, useEffect } from 'react';
import { type ChatMessage, Message } from './message.js';

// With this header the stream stays open while staff decide, so the answer arrives by itself.
const transport = new DefaultChatTransport({ api: '/agent/v1/chat', headers: { 'Haltwise-Wait': 'others' } });

export function Chat({ id, history }: { id: string; history: ChatMessage[] }): ReactNode {
  const chat = useChat({ id, messages: history, transport, resume: true });
  const { messages, sendMessage, resumeStream, status, error } = chat;
  useEffect(() => {
    if (messages.length > 0 || error) scrollTo(0, document.body.scrollHeight);
  }, [messages, error]);

  function send(event: SubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const form = event.currentTarget;
    const text = form.words.value.trim();
    // The files are read after the form has been cleared, so they are copied first.
    const chosen = new DataTransfer();
    for (const file of form.screenshot.files) chosen.items.add(file);
    if (text === '' && chosen.files.length === 0) return;
    void sendMessage(text ? { text, files: chosen.files } : { files: chosen.files });
    form.reset();
  }

  const last = messages.at(-1);
  const isWorking = !error && (status === 'submitted' || last?.metadata?.status === 'running');
  // A message with no answer may not have been stored. It keeps its id, so sending it again is safe.
  const retry = () => (last?.role === 'user' ? sendMessage() : resumeStream());
  return (
    <>
      <main role="log">
        {messages.length === 0 && <p className="note">Try: “My order A100 arrived broken. Please refund it.”</p>}
        {messages.map((message) => (
          <Message key={message.id} message={message} />
        ))}
        {isWorking && <p className="note">Working…</p>}
        {error && (
          <p role="alert">
            {reasonIn(error)}{' '}
            <button type="button" onClick={retry}>
              Try again
            </button>
          </p>
        )}
      </main>
      <form onSubmit={send}>
        <input name="words" aria-label="Message" placeholder="Write a message" autoComplete="off" />
        <button type="submit" disabled={isWorking}>
          Send
        </button>
        <input name="screenshot" aria-label="Screenshot" type="file" accept="image/*,application/pdf" />
      </form>
    </>
  );
}

/** When the server refuses a request, `useChat` gives the whole body as the error's message. */
function reasonIn({ message }: Error): string {
  try {
    return JSON.parse(message).error.message;
  } catch {
    return message;
  }
}
