// A conversation that a person has taken over: what was said, what the agent did, and the means to reply.
import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { spellHidden } from '../../core/base/hidden.js';
import { callText } from '../../core/base/text.js';
import type { ConversationMessage } from '../../core/contracts/conversation.js';
import { filesIn } from '../../core/contracts/parts.js';
import type { TurnOutcome } from '../../core/contracts/turns.js';
import { runPath } from '../api.js';
import { useOutgoing } from '../drafts.js';
import { usePolled } from '../hooks.js';
import { Failure, LongText, once, onSubmit, submitOnEnter, When } from '../parts/basics.js';
import { Files, RunId } from '../parts/files.js';
import { t } from '../text/index.js';
import type { Asker } from './cards.js';
import { DraftText, type FormProps } from './forms.js';

/** The other sections repeat the request or the changes. */
const SHOWN = ['doubts', 'done', 'notDone', 'found', 'failed'];

/** Its height is fixed, so that a new message moves no button. */
export function Briefing({ runId, seq, askedAt }: Asker & { askedAt: number }): VNode {
  const { value: history, error } = usePolled<{ messages: ConversationMessage[] }>(`${runPath(runId)}/messages`, seq);
  const { value: account } = usePolled<{ turns: TurnOutcome[] }>(`${runPath(runId)}/turns`, askedAt);
  const changes = account?.turns.flatMap((turn) => turn.changes) ?? [];
  const sections =
    account?.turns.at(-1)?.sections.filter(({ kind, lines }) => SHOWN.includes(kind) && lines.length > 0) ?? [];

  const log = useRef<HTMLElement>(null);
  const { scrollTop = 0, clientHeight = 0, scrollHeight = 0 } = log.current ?? {};
  useLayoutEffect(() => {
    if (scrollTop + clientHeight >= scrollHeight - 24) log.current?.scrollTo(0, log.current.scrollHeight);
  }, [history]);

  return (
    <div class="briefing">
      <section ref={log} role="log" aria-label={t.handoff.conversation}>
        <RunId.Provider value={runId}>
          {history?.messages.map((message) => (
            <Message key={message.id} message={message} />
          ))}
        </RunId.Provider>
        <Failure error={error} />
      </section>
      <section aria-label={t.run.account}>
        <h3>{t.handoff.changes}</h3>
        {account && changes.length === 0 && <p class="soft">{t.none}</p>}
        {changes.map((change) => (
          <p>
            <b>{t.request.calls[change.state]}</b>{' '}
            <code>{spellHidden([callText(change), ...(change.files ?? [])].join(' '))}</code>
          </p>
        ))}
        {sections.map(({ title, lines }) => [<h3>{title}</h3>, ...lines.map((line) => <p>{spellHidden(line)}</p>)])}
      </section>
    </div>
  );
}

function Message({
  message: { role, from, text, content, at, outcome, refused },
}: {
  message: ConversationMessage;
}): VNode | null {
  // This only says that the run waits.
  if (outcome?.reason.code === 'person' && !from) return null;
  const speaker = from ?? role;
  return (
    <div class={`by-${speaker}`}>
      <small>
        <b>{t.handoff.speakers[speaker]}</b> <When at={at} /> {refused && `· ${t.reasons.guardrail}`}
      </small>
      <LongText text={text} most={600} />
      {typeof content !== 'string' && <Files files={filesIn(content)} />}
    </div>
  );
}

/** Words that are still in the field are sent with a hand-back. */
export function HandoverForm({ name, disabled, draft, setDraft, reply }: FormProps & { name: string }): VNode {
  const outgoing = useOutgoing(name);
  const say = draft?.answer?.trim() || undefined;
  async function send(handBack?: true): Promise<void> {
    if (!(await reply({ say, handBack, messageId: say && outgoing.idFor(say) }))) return;
    outgoing.forget();
    setDraft(undefined);
  }
  return (
    <form class="buttons" onSubmit={onSubmit(() => say && send())}>
      <DraftText label={t.handoff.write} {...{ draft, setDraft }} readOnly={disabled} onKeyDown={submitOnEnter} />
      <button type="submit" class="primary" disabled={disabled}>
        {t.run.send}
      </button>
      <button type="button" disabled={disabled} onClick={once(() => send(true))}>
        {t.handoff.handBack}
      </button>
    </form>
  );
}
