import { isToolUIPart } from 'ai';
import { Fragment, memo, type ReactNode } from 'react';
import Markdown, { type Options } from 'react-markdown';
import remarkCjkFriendly from 'remark-cjk-friendly/parseOnly';
import remarkGfm from 'remark-gfm';
import type { ChatMessage } from './api.js';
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

export const Message = memo(({ message }: { message: ChatMessage }): ReactNode => {
  const { role, parts, metadata } = message;
  const hidden = findWaitingText(message);
  return (
    <article className={role} data-status={metadata?.status}>
      {[...parts.entries()].map(([place, part]) => (
        <Fragment key={place}>{part !== hidden && show(part, role)}</Fragment>
      ))}
    </article>
  );
});

const isByStaff = (part: Part): boolean => part.type === 'text' && part.providerMetadata?.haltwise?.from === 'person';

/** While the run waits for staff, its last text says so. This page has its own words for that. */
function findWaitingText({ parts, metadata }: ChatMessage): Part | undefined {
  if (metadata?.status !== 'waiting' || metadata.reason?.code === 'question') return undefined;
  const last = parts.findLast((part) => part.type === 'text' || isToolUIPart(part));
  return last && !isByStaff(last) ? last : undefined;
}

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
