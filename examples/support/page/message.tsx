import { getToolName, isToolUIPart, type UIMessage } from 'ai';
import type { ChatMetadata } from 'haltwise/ai-sdk';
import { Fragment, type ReactNode } from 'react';

export type ChatMessage = UIMessage<ChatMetadata>;

const CALL_STATES: Record<string, string> = {
  'approval-requested': 'waiting for our staff',
  'output-available': 'done',
  'output-error': 'failed',
  'output-denied': 'not approved',
};

export function Message({ message: { role, parts, metadata } }: { message: ChatMessage }): ReactNode {
  return (
    <article className={role} data-status={metadata?.status}>
      {[...parts.entries()].map(([place, part]) => (
        <Fragment key={place}>{show(part)}</Fragment>
      ))}
    </article>
  );
}

function show(part: ChatMessage['parts'][number]): ReactNode {
  if (part.type === 'text') return <p>{part.text}</p>;
  if (part.type === 'file') {
    const name = part.filename ?? 'File';
    return part.mediaType.startsWith('image/') ? <img src={part.url} alt={name} /> : <a href={part.url}>{name}</a>;
  }
  if (!isToolUIPart(part)) return undefined;
  return (
    <p className="note">
      {getToolName(part)}: {CALL_STATES[part.state] ?? 'running'}
    </p>
  );
}
