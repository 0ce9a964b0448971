import { type ReactNode, useState } from 'react';
import { createRoot } from 'react-dom/client';
import { loadChats, loadHistory, session } from './api.js';
import { Chat } from './chat.js';
import { words } from './words.js';

// The chat's id is in the address, so a reload comes back to it. Each customer has ids of their own.
const chats = await loadChats();
const id = new URLSearchParams(location.search).get('chat') || chats[0]?.runId || crypto.randomUUID();
const linkTo = (chat: string): string => `/?${new URLSearchParams({ chat })}`;
const messages = await loadHistory(id).catch(() => undefined);
// The address names a chat of another customer.
if (!messages) location.replace(linkTo(crypto.randomUUID()));
else history.replaceState(null, '', linkTo(id));

function Header(): ReactNode {
  const [listed, setListed] = useState(chats);
  function changeLanguage(): void {
    localStorage.setItem('lang', words.other.lang);
    location.reload();
  }
  return (
    <header>
      <h1>{words.title}</h1>
      <nav aria-label={words.customer}>
        {session.customers.map(([each, name]) => (
          <a key={each} href={`/as/${each}`} aria-current={each === session.customer}>
            {name}
          </a>
        ))}
      </nav>
      <button type="button" className="link" lang={words.other.lang} onClick={changeLanguage}>
        {words.other.name}
      </button>
      <details onToggle={() => loadChats().then(setListed, () => {})}>
        <summary>{words.chats}</summary>
        <nav aria-label={words.chats}>
          <a href={linkTo(crypto.randomUUID())}>＋ {words.newChat}</a>
          {listed.map(({ runId, task, createdAt }) => (
            <a key={runId} href={linkTo(runId)}>
              <span>{task}</span>
              <time>{new Date(createdAt).toLocaleDateString(words.lang, { dateStyle: 'medium' })}</time>
            </a>
          ))}
        </nav>
      </details>
    </header>
  );
}

document.title = words.title;
document.documentElement.lang = words.lang;
createRoot(document.body).render(
  <>
    <Header />
    {messages && <Chat id={id} history={messages} />}
  </>,
);
