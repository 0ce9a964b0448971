import type { ChatMetadata } from 'haltwise/ai-sdk';
import { Fragment, memo, type ReactNode, useState } from 'react';
import Markdown, { type Options } from 'react-markdown';
import remarkCjkFriendly from 'remark-cjk-friendly/parseOnly';
import remarkGfm from 'remark-gfm';
import { type ChatMessage, post } from './api.js';
import { words } from './words.js';

type Part = ChatMessage['parts'][number];

// It shows HTML as text and drops script links. A picture would be fetched with no click, so none is shown.
const MARKDOWN: Options = {
  remarkPlugins: [remarkGfm, remarkCjkFriendly],
  disallowedElements: ['img'],
  components: {
    a: ({ href, children }) =>
      href ? (
        <a href={href} target="_blank" rel="noreferrer">
          {children}
        </a>
      ) : (
        children
      ),
  },
};

export const Message = memo(({ chat, message }: { chat: string; message: ChatMessage }): ReactNode => {
  const { role, parts, metadata } = message;
  return (
    <article className={role} data-status={metadata?.status}>
      {[...parts.entries()].map(([place, part]) => (
        <Fragment key={place}>{show(part, role)}</Fragment>
      ))}
      {metadata && ['done', 'stopped'].includes(metadata.status) && <Rating chat={chat} metadata={metadata} />}
    </article>
  );
});

function Rating({ chat, metadata: { turn, feedback } }: { chat: string; metadata: ChatMetadata }): ReactNode {
  const [given, setGiven] = useState(feedback?.good);
  // A thumb lights up only once the server has stored it.
  const rate = (good: boolean) =>
    post(chat, 'feedback', { turn, good }).then(
      () => setGiven(good),
      () => {},
    );
  return (
    <footer>
      {[true, false].map((good) => (
        <button
          key={String(good)}
          type="button"
          className="link"
          aria-label={good ? words.good : words.bad}
          title={good ? words.good : words.bad}
          aria-pressed={given === good}
          onClick={() => rate(good)}
        >
          <svg viewBox="0 0 16 16" aria-hidden="true" style={{ scale: good ? 1 : '1 -1' }}>
            <path d="M5 7.2L7.8 2c1.2 0 1.8.9 1.6 2L9 6.5h3.6c.9 0 1.5.8 1.3 1.7l-1 4.3c-.2.6-.7 1-1.3 1H5zM5 7.2H2v6.3h3" />
          </svg>
        </button>
      ))}
    </footer>
  );
}

const isByStaff = (part: Part): boolean => part.type === 'text' && part.providerMetadata?.haltwise?.from === 'person';

/** Calls are not shown: their names mean nothing to a customer. */
function show(part: Part, role: ChatMessage['role']): ReactNode {
  if (part.type === 'file') {
    const name = part.filename ?? words.file;
    return part.mediaType.startsWith('image/') ? <img src={part.url} alt={name} /> : <a href={part.url}>{name}</a>;
  }
  if (part.type !== 'text') return undefined;
  if (role === 'user') return <p>{part.text}</p>;
  if (!isByStaff(part)) return <Markdown {...MARKDOWN}>{part.text}</Markdown>;
  return (
    <div className="staff">
      <b>{words.staff}</b>
      <p>{part.text}</p>
    </div>
  );
}
