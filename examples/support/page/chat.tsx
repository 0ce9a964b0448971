import { useChat } from '@ai-sdk/react';
import { DefaultChatTransport } from 'ai';
import { type ReactNode, type SubmitEvent, useEffect } from 'react';
import { type ChatMessage, Message } from './message.js';

// With this header the stream stays open while staff decide, so the answer arrives by itself.
const transport = new DefaultChatTransport({ api: '/agent/v1/chat', headers: { 'Haltwise-Wait': 'others' } });

export function Chat({ id, history }: { id: string; history: ChatMessage[] }): ReactNode {
  const { messages, sendMessage, status, error } = useChat({ id, messages: history, transport, resume: true });
  useEffect(() => {
    if (messages.length > 0) scrollTo(0, document.body.scrollHeight);
  }, [messages]);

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

  const isWorking = status === 'submitted' || messages.at(-1)?.metadata?.status === 'running';
  return (
    <>
      <main role="log">
        {messages.length === 0 && <p className="note">Try: “My order A100 arrived broken. Please refund it.”</p>}
        {messages.map((message) => (
          <Message key={message.id} message={message} />
        ))}
        {isWorking && !error && <p className="note">Working…</p>}
        {error && <p role="alert">{reasonIn(error)}</p>}
      </main>
      <form onSubmit={send}>
        <input name="words" aria-label="Message" placeholder="Write a message" autoComplete="off" />
        <button type="submit">Send</button>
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
