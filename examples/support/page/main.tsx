import { createRoot } from 'react-dom/client';
import { Chat } from './chat.js';
import type { ChatMessage } from './message.js';

interface Session {
  customer: string;
  customers: [id: string, name: string][];
}

async function get<Body>(path: string): Promise<Body> {
  const response = await fetch(path);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// The chat's id is in the address, so a reload comes back to it. Each customer has ids of their own.
const id = new URLSearchParams(location.search).get('chat') || 'first';
const [{ customer, customers }, { messages }] = await Promise.all([
  get<Session>('/session'),
  get<{ messages: ChatMessage[] }>(`/agent/v1/chat/${encodeURIComponent(id)}/messages`),
]);

createRoot(document.body).render(
  <>
    <header>
      <h1>Support</h1>
      <nav aria-label="Customer">
        {customers.map(([each, name]) => (
          <a key={each} href={`/as/${each}`} aria-current={each === customer}>
            {name}
          </a>
        ))}
      </nav>
      <a href={`/?chat=${crypto.randomUUID()}`}>New chat</a>
    </header>
    <Chat id={id} history={messages} />
  </>,
);
