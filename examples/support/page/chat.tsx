import { convertFileListToFileUIParts } from 'ai';
import { type ReactNode, type SubmitEvent, useLayoutEffect, useRef, useState } from 'react';
import { type ChatMessage, post } from './api.js';
import { Message } from './message.js';
import { type Unsent, useSupportChat, waitsForStaff } from './use-support-chat.js';
import { words } from './words.js';

export function Chat({ id, history }: { id: string; history: ChatMessage[] }): ReactNode {
  const { messages, unsent, problem, isWorking, send, discard, retry } = useSupportChat(id, history);
  const last = messages.at(-1);
  // Where the server has said what the chat waits for, or staff have written, no note is needed.
  const wait = last?.parts.at(-1)?.type === 'text' ? undefined : waitsForStaff(last);
  const [fileName, setFileName] = useState<string>();
  const followEnd = useFollowEnd();

  async function submit(event: SubmitEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault();
    const form = event.currentTarget;
    const text: string = form.words.value.trim();
    const files = convertFileListToFileUIParts(form.attachment.files);
    form.reset();
    setFileName(undefined);
    const parts = [...(await files), ...(text ? [{ type: 'text' as const, text }] : [])];
    if (parts.length === 0) return;
    followEnd();
    await send({ id: crypto.randomUUID(), role: 'user', parts });
  }

  function offer({ message, problem }: Unsent): ReactNode {
    const parts = message.parts.filter(({ type }) => type !== 'file');
    if (problem === 'offline') return <Link label={words.retry} onClick={() => send(message)} />;
    if (problem === 'signedOut' || parts.length === 0 || parts.length === message.parts.length) return undefined;
    return <Link label={words.withoutFile} onClick={() => send({ ...message, parts })} />;
  }

  return (
    <>
      <main role="log">
        {messages.length + unsent.length === 0 && <p className="note">{words.hint}</p>}
        {messages.map((message) => (
          <Message key={message.id} chat={id} message={message} />
        ))}
        {wait && <p className="note">{words[wait]}</p>}
        {isWorking && (
          <p className="note">
            {words.working} <Link label={words.stop} onClick={() => post(id, 'abort').catch(() => {})} />
          </p>
        )}
        {last?.metadata?.status === 'failed' && last.metadata.reason?.recoverable && (
          <p className="note">
            <Link label={words.retry} onClick={retry} />
          </p>
        )}
        {last?.metadata?.reason?.code === 'tokens' && (
          <p className="note">
            {words.full} <a href={`/?chat=${crypto.randomUUID()}`}>{words.newChat}</a>
          </p>
        )}
        {unsent.map((each) => (
          <div key={each.message.id} className="unsent">
            <Message chat={id} message={each.message} />
            <p role="alert">
              {words.notSent} {words.problems[each.problem]} {!isWorking && offer(each)}{' '}
              <Link label={words.remove} onClick={() => discard(each.message)} />
            </p>
          </div>
        ))}
        {problem && unsent.length === 0 && (
          <p role="alert">{problem === 'offline' ? words.reconnecting : words.problems[problem]}</p>
        )}
      </main>
      <form onSubmit={submit}>
        <input name="words" aria-label={words.message} placeholder={words.message} autoComplete="off" />
        <button type="submit" disabled={isWorking}>
          {words.send}
        </button>
        <label className="note">
          <input
            name="attachment"
            type="file"
            accept="image/*,application/pdf"
            onChange={({ target }) => setFileName(target.files?.[0]?.name)}
          />
          ＋ {fileName ?? words.attach}
        </label>
      </form>
    </>
  );
}

function Link({ label, onClick }: { label: string; onClick(): unknown }): ReactNode {
  return (
    <button type="button" className="link" onClick={onClick}>
      {label}
    </button>
  );
}

/** Keeps the end of the page in view, unless the reader has scrolled up. The result brings them back there. */
function useFollowEnd(): () => void {
  const isForced = useRef(true);
  // This is measured before the page changes.
  const isAtEnd = scrollY + innerHeight >= document.documentElement.scrollHeight - 24;
  useLayoutEffect(() => {
    if (isAtEnd || isForced.current) scrollTo(0, document.documentElement.scrollHeight);
    isForced.current = false;
  });
  return () => {
    isForced.current = true;
  };
}
