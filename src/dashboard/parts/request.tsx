import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { isObject, type Json } from '../../core/base/json.js';
import type { Pending } from '../../core/contracts/outcome.js';
import { post, runPath } from '../api.js';
import { dateTime, relative, unmasked } from '../format.js';
import { useAction } from '../hooks.js';
import { t } from '../text/index.js';
import { onFields, Problem, submitOnEnter } from './basics.js';
import { Icon } from './icon.js';

interface FormProps {
  busy: boolean;
  reply(fields: { approved?: boolean; reason?: string; answer?: string }): void;
}

/**
 * By call, the impact that was approved on this page. A call whose impact has changed is asked about again, and without
 * a word of why, that would look like a click that did nothing.
 */
const approvedImpacts = new Map<string, string>();

/** An approval or a question, with the means to settle it. Nothing of what is to be approved is cut short. */
export function Request({ runId, request, canAct }: { runId: string; request: Pending; canAct: boolean }): VNode {
  const { busy, error, act } = useAction();
  const call = request.kind === 'approval' ? JSON.stringify([runId, request.tool, request.args]) : '';
  const impact = request.kind === 'approval' ? shown(request.impact) : '';
  const hasChanged = (approvedImpacts.get(call) ?? impact) !== impact;
  const reply: FormProps['reply'] = (fields) =>
    void act(async () => {
      await post(`${runPath(runId)}/resume`, { replies: [{ id: request.id, ...fields }] });
      if (fields.approved) approvedImpacts.set(call, impact);
    });
  return (
    <div class="request">
      <p class="kind">
        <b>{t.request[request.kind]}</b>
        {request.kind === 'approval' && <code>{request.tool}</code>}
        {request.kind === 'approval' && request.expiresAt !== undefined && (
          <time title={dateTime(request.expiresAt)}>{t.request.expires(relative(request.expiresAt))}</time>
        )}
      </p>
      <Problem>{hasChanged && t.request.changed}</Problem>
      {request.kind === 'question' ? <p class="text ask">{request.question}</p> : <Impact impact={request.impact} />}
      {request.kind === 'approval' && <Fields value={request.args} code />}
      {canAct && (request.kind === 'question' ? <Answer {...{ busy, reply }} /> : <Decide {...{ busy, reply }} />)}
      <Problem>{error}</Problem>
    </div>
  );
}

const shown = (value: unknown): string => unmasked(typeof value === 'string' ? value : JSON.stringify(value, null, 2));

function Impact({ impact }: { impact: Json }): VNode {
  if (isObject(impact)) return <Fields value={impact} />;
  const text = shown(impact);
  if (!text.includes('\n')) return <p class="text ask">{text}</p>;
  const isDiff = /^@@ /m.test(text);
  const tone = (line: string): string | undefined => (isDiff ? { '+': 'added', '-': 'removed' }[line[0] ?? ''] : '');
  return (
    <div class="text code">
      {text.split('\n').map((line) => (
        <span class={tone(line)}>{`${line}\n`}</span>
      ))}
    </div>
  );
}

function Fields({ value, code = false }: { value: object; code?: boolean }): VNode {
  return (
    <dl class={code ? 'fields mono' : 'fields'}>
      {Object.entries(value).map(([name, field]) => (
        <div key={name}>
          <dt>{unmasked(name)}</dt>
          <dd class="text">{shown(field)}</dd>
        </div>
      ))}
    </dl>
  );
}

function Decide({ busy, reply }: FormProps): VNode {
  /** Undefined until the reader has touched it, so that a new request takes nobody's focus. */
  const [isRejecting, setRejecting] = useState<boolean>();
  const reason = useRef<HTMLInputElement>(null);
  const reject = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => {
    if (isRejecting !== undefined) (isRejecting ? reason : reject).current?.focus();
  }, [isRejecting]);
  // The second half of a double click would land on the request that has moved into this one's place.
  function approve({ detail }: MouseEvent): void {
    if (detail <= 1) reply({ approved: true });
  }
  if (isRejecting) {
    return (
      <form
        class="buttons"
        onKeyDown={({ key, isComposing }) => key === 'Escape' && !isComposing && setRejecting(false)}
        onSubmit={onFields((field) => reply({ approved: false, reason: field('why') || undefined }))}
      >
        <input ref={reason} name="why" aria-label={t.request.why} placeholder={t.request.why} autocomplete="off" />
        <button type="submit" class="danger" disabled={busy}>
          {t.request.confirmReject}
        </button>
        <button type="button" onClick={() => setRejecting(false)}>
          {t.cancel}
        </button>
      </form>
    );
  }
  return (
    <div class="buttons">
      <button type="button" class="primary" disabled={busy} onClick={approve}>
        <Icon name="check" />
        {t.request.approve}
      </button>
      <button ref={reject} type="button" disabled={busy} onClick={() => setRejecting(true)}>
        {t.request.reject}
      </button>
    </div>
  );
}

function Answer({ busy, reply }: FormProps): VNode {
  const label = t.request.answer;
  return (
    <form class="buttons" onSubmit={onFields((field) => field('answer') && reply({ answer: field('answer') }))}>
      <textarea name="answer" rows={1} required aria-label={label} placeholder={label} onKeyDown={submitOnEnter} />
      <button type="submit" class="primary" disabled={busy}>
        {t.request.send}
      </button>
    </form>
  );
}
