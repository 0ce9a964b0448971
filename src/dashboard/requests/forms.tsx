// The means to settle a request.
import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { spellHidden } from '../../core/base/hidden.js';
import { type JsonObject, jsonOrText } from '../../core/base/json.js';
import { once, onSubmit, Problem, submitOnEnter } from '../parts/basics.js';
import { Icon } from '../parts/icon.js';
import { t } from '../text/index.js';
import type { Decision } from './cards.js';
import { plain } from './values.js';

/** At most one field is set, and it says which form is open. */
export interface Draft {
  reason?: string;
  edits?: Record<string, string>;
  answer?: string;
}

export interface FormProps {
  disabled: boolean;
  draft: Draft | undefined;
  setDraft(draft: Draft | undefined): void;
  reply(decision: Decision): void;
}

export function Decide({ args, ...props }: FormProps & { args: JsonObject }): VNode {
  const { disabled, draft, setDraft, reply } = props;
  const box = useRef<HTMLDivElement>(null);
  /** Set only by the reader's own click, so that a new request or a restored draft takes nobody's focus. */
  const [focus, setFocus] = useState<string>();
  useLayoutEffect(() => {
    if (focus) box.current?.querySelector<HTMLElement>(focus)?.focus();
  }, [focus]);
  function show(next: Draft | undefined, selector: string): void {
    setDraft(next);
    setFocus(selector);
  }

  return (
    <div ref={box}>
      {draft?.edits && <Edit {...props} args={args} onCancel={() => show(undefined, '[name=edit]')} />}
      {draft?.reason !== undefined && <Reject {...props} onCancel={() => show(undefined, '[name=reject]')} />}
      {!draft && (
        <div class="buttons">
          <button type="button" class="primary" disabled={disabled} onClick={once(() => reply({ approved: true }))}>
            <Icon name="check" />
            {t.request.approve}
          </button>
          <button type="button" name="reject" disabled={disabled} onClick={once(() => show({ reason: '' }, 'input'))}>
            {t.request.reject}
          </button>
          {Object.keys(args).length > 0 && (
            <button type="button" name="edit" disabled={disabled} onClick={once(() => show({ edits: {} }, 'textarea'))}>
              {t.request.edit}
            </button>
          )}
        </div>
      )}
    </div>
  );
}

const onEscape =
  (handle: () => void) =>
  ({ key, isComposing }: KeyboardEvent): void => {
    if (key === 'Escape' && !isComposing) handle();
  };

function Reject({ disabled, draft, setDraft, reply, onCancel }: FormProps & { onCancel(): void }): VNode {
  return (
    <form
      class="buttons"
      onKeyDown={onEscape(onCancel)}
      onSubmit={onSubmit(() => reply({ approved: false, reason: draft?.reason?.trim() || undefined }))}
    >
      <input
        aria-label={t.request.why}
        placeholder={t.request.why}
        autocomplete="off"
        value={draft?.reason}
        onInput={(event) => setDraft({ reason: event.currentTarget.value })}
      />
      <button type="submit" class="danger" disabled={disabled}>
        {t.request.confirmReject}
      </button>
      <button type="button" onClick={onCancel}>
        {t.cancel}
      </button>
    </form>
  );
}

function Edit(props: FormProps & { args: JsonObject; onCancel(): void }): VNode {
  const { args, disabled, draft, setDraft, reply, onCancel } = props;
  const [error, setError] = useState<string>();
  const typed = new Map(Object.entries(draft?.edits ?? {}));
  const changed = [...typed].filter(([name, text]) => text !== plain(args[name]));

  function submit(): void {
    const values = changed.map(
      ([name, text]) => [name, typeof args[name] === 'string' ? text : readJson(text)] as const,
    );
    const [unreadable] = values.find(([, value]) => value === undefined) ?? [];
    setError(unreadable && t.request.notJson(unreadable));
    if (unreadable === undefined && values.length > 0) reply({ approved: true, args: Object.fromEntries(values) });
  }

  return (
    <form class="edit" onKeyDown={onEscape(onCancel)} onSubmit={onSubmit(submit)}>
      {Object.entries(args).map(([name, value]) => (
        <label key={name} class="mono">
          {spellHidden(name)}
          <textarea
            rows={Math.min(12, plain(value).split('\n').length)}
            spellcheck={false}
            value={typed.get(name) ?? plain(value)}
            onInput={(event) => setDraft({ edits: { ...draft?.edits, [name]: event.currentTarget.value } })}
            onKeyDown={submitOnEnter}
          />
        </label>
      ))}
      <small>{t.request.editHelp}</small>
      <Problem>{error}</Problem>
      <div class="buttons">
        <button type="submit" class="primary" disabled={disabled || changed.length === 0}>
          <Icon name="check" />
          {t.request.approveEdited}
        </button>
        <button type="button" onClick={onCancel}>
          {t.cancel}
        </button>
      </div>
    </form>
  );
}

/** An empty field is null, which removes the argument. Undefined if it is not JSON, or has a number too long to keep. */
function readJson(text: string): unknown {
  try {
    return JSON.parse(text.trim() || 'null', (_key, value) => {
      if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) throw new RangeError();
      return value;
    });
  } catch {
    return undefined;
  }
}

export function Answer({ disabled, draft, setDraft, reply }: FormProps): VNode {
  const answer = draft?.answer?.trim();
  return (
    <form class="buttons" onSubmit={onSubmit(() => answer && reply({ answer }))}>
      <DraftText label={t.request.answer} draft={draft} setDraft={setDraft} onKeyDown={submitOnEnter} />
      <button type="submit" class="primary" disabled={disabled}>
        {t.request.send}
      </button>
    </form>
  );
}

interface DraftTextProps extends Pick<FormProps, 'draft' | 'setDraft'> {
  label: string;
  onKeyDown?: (event: KeyboardEvent) => void;
}

/** The field for an answer, or for what came of a job. */
function DraftText({ label, draft, setDraft, onKeyDown }: DraftTextProps): VNode {
  return (
    <textarea
      rows={1}
      required
      aria-label={label}
      placeholder={label}
      value={draft?.answer ?? ''}
      onInput={(event) => setDraft({ answer: event.currentTarget.value })}
      onKeyDown={onKeyDown}
    />
  );
}

/** Ends a job by hand, for when its callback will not come. */
export function JobForm({ disabled, draft, setDraft, reply }: FormProps): VNode {
  const text = draft?.answer?.trim();
  return (
    <form class="buttons" onSubmit={onSubmit(() => text && reply({ result: jsonOrText(text) }))}>
      <DraftText label={t.job.text} draft={draft} setDraft={setDraft} />
      <button type="submit" class="primary" disabled={disabled}>
        {t.job.succeeded}
      </button>
      <button
        type="button"
        disabled={disabled}
        onClick={(event) => event.currentTarget.form?.reportValidity() && text && reply({ error: text })}
      >
        {t.job.failed}
      </button>
    </form>
  );
}
