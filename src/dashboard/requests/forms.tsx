// The means to settle a request.
import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { spellHidden } from '../../core/base/hidden.js';
import { isObject, type Json, type JsonObject, jsonOrText } from '../../core/base/json.js';
import { diffArguments } from '../../features/approval/edits.js';
import { once, onSubmit, Problem, submitOnEnter } from '../parts/basics.js';
import { Icon } from '../parts/icon.js';
import { t } from '../text/index.js';
import type { Decision } from './cards.js';
import { Fields, plain } from './values.js';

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
  /** Whether the server took it. */
  reply(decision: Decision): Promise<boolean>;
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
  const [isTried, setTried] = useState(false);
  const typed = new Map(Object.entries(draft?.edits ?? {}));
  const values = [...typed]
    .filter(([name, text]) => text !== plain(args[name]))
    .map(([name, text]) => [name, readEdit(args[name], text)] as const);
  const [unreadable] = values.find(([, value]) => value === undefined) ?? [];
  const edits = diffArguments(
    args,
    Object.fromEntries(values.filter(([, value]) => value !== undefined)) as JsonObject,
  );

  function submit(): void {
    setTried(true);
    if (unreadable === undefined && edits) reply({ approved: true, args: edits });
  }

  function onKeyDown(event: KeyboardEvent, isOneLine: boolean): void {
    if (isOneLine && event.key === 'Enter' && !event.shiftKey && !event.isComposing) event.preventDefault();
    submitOnEnter(event);
  }

  return (
    <form class="edit" onKeyDown={onEscape(onCancel)} onSubmit={onSubmit(submit)}>
      {Object.entries(args).map(([name, value]) => (
        <label key={name} class="mono">
          {spellHidden(name)}
          <textarea
            rows={Math.min(12, (typed.get(name) ?? plain(value)).split('\n').length)}
            spellcheck={false}
            value={typed.get(name) ?? plain(value)}
            onInput={(event) => setDraft({ edits: { ...draft?.edits, [name]: event.currentTarget.value } })}
            onKeyDown={(event) => onKeyDown(event, !plain(value).includes('\n'))}
          />
        </label>
      ))}
      {edits && (
        <Fields value={Object.fromEntries(Object.keys(edits).map((name) => [name, args[name]]))} edits={edits} code />
      )}
      <Problem tone="stopped">{edits && removes(edits) && t.request.removedHelp}</Problem>
      <small>{t.request.editHelp}</small>
      <Problem>{isTried && unreadable !== undefined && t.request.notJson(unreadable)}</Problem>
      <div class="buttons">
        <button type="submit" class="primary" disabled={disabled || (!edits && unreadable === undefined)}>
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
function readEdit(before: Json | undefined, text: string): Json | undefined {
  // A line that is pasted often brings its line break along.
  if (typeof before === 'string') return before.includes('\n') ? text : text.replace(/^\n+|\n+$/g, '');
  try {
    return keepsNumbers(text) ? markRemovals(before, JSON.parse(text.trim() || 'null')) : undefined;
  } catch {
    return undefined;
  }
}

/** The server merges objects, so a field that was deleted from one must be named. */
function markRemovals(before: Json | undefined, after: Json): Json {
  if (!isObject(before) || !isObject(after)) return after;
  const kept = Object.keys(before).map((name) => [name, markRemovals(before[name], after[name] ?? null)]);
  return { ...after, ...Object.fromEntries(kept) };
}

const removes = (edit: unknown): boolean => edit === null || (isObject(edit) && Object.values(edit).some(removes));

/** Whether each number in this JSON is still the same number once it has been parsed. */
function keepsNumbers(json: string): boolean {
  const digits = (number: string): string => number.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '');
  const numbers = json.replace(/"(?:[^"\\]|\\.)*"/g, '').match(/\d[\d.]*(?:e[+-]?\d+)?/gi) ?? [];
  return numbers.every(
    (text) => Number(text) <= Number.MAX_SAFE_INTEGER && digits(String(Number(text))) === digits(text),
  );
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
  readOnly?: boolean;
  onKeyDown?: (event: KeyboardEvent) => void;
}

/** The field for an answer, for words to a customer, or for what came of a job. */
export function DraftText({ label, draft, setDraft, ...rest }: DraftTextProps): VNode {
  return (
    <textarea
      rows={1}
      required
      aria-label={label}
      placeholder={label}
      value={draft?.answer ?? ''}
      onInput={(event) => setDraft({ answer: event.currentTarget.value })}
      {...rest}
    />
  );
}

/** Ends a job by hand, for when its callback will not come. */
export function JobForm({ disabled, draft, setDraft, reply }: FormProps): VNode {
  const text = draft?.answer?.trim() ?? '';
  const result = jsonOrText(text);
  const isExact = result === text || keepsNumbers(text);
  return (
    <form class="buttons" onSubmit={onSubmit(() => text && isExact && reply({ result }))}>
      <DraftText label={t.job.text} draft={draft} setDraft={setDraft} />
      <button type="submit" class="primary" disabled={disabled || !isExact}>
        {t.job.succeeded}
      </button>
      <button
        type="button"
        disabled={disabled}
        onClick={(event) => event.currentTarget.form?.reportValidity() && text && reply({ error: text })}
      >
        {t.job.failed}
      </button>
      <Problem>{!isExact && t.job.inexact}</Problem>
    </form>
  );
}
