import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { cut } from '../../core/base/text.js';
import type { RunStatus } from '../../core/contracts/outcome.js';
import type { TurnSummary } from '../../core/contracts/turns.js';
import { ApiError } from '../api.js';
import { dateTime, relative } from '../format.js';
import { t } from '../text/index.js';
import { Icon, type IconName } from './icon.js';

export function Status({ status }: { status: RunStatus }): VNode {
  return (
    <span class={`pill ${status}`}>
      <Icon name={status} />
      {t.status[status]}
    </span>
  );
}

export function When({ at }: { at: number }): VNode {
  return <time title={dateTime(at)}>{relative(at)}</time>;
}

export function Problem({ children, tone = 'failed' }: { children?: ComponentChildren; tone?: string }): VNode | null {
  if (!children) return null;
  return (
    <div class={`problem ${tone}`} role="alert">
      <Icon name="warning" />
      <div>{children}</div>
    </div>
  );
}

/** These refusals name the field that is wrong, in English. */
const DETAILED = ['BAD_REQUEST', 'BAD_REPLY'];

/** A failed request, as a sentence in the page's language. `invalid` says what a bad request means in this place. */
export function Failure({ error, invalid }: { error: unknown; invalid?: string }): VNode | null {
  if (!error) return null;
  const { code, message } = error instanceof ApiError ? error : new ApiError('', String(error));
  const sentence = (t.errors as Record<string, string>)[code];
  const isInvalid = DETAILED.includes(code);
  return (
    <Problem>
      {(isInvalid && invalid) || (sentence ?? t.errors.UNKNOWN)}
      {(isInvalid || !sentence) && (
        <details class="aside" open={code === 'BAD_REPLY'}>
          <summary>{t.details}</summary>
          <small lang="en">{message}</small>
        </details>
      )}
    </Problem>
  );
}

export function Loading(): VNode {
  return (
    <p class="loading" role="status">
      <Icon name="running" />
      {t.loading}
    </p>
  );
}

export function Empty(props: { icon: IconName; title: string; help: string; children?: ComponentChildren }): VNode {
  return (
    <div class="card empty">
      <span class="badge">
        <Icon name={props.icon} />
      </span>
      <h2>{props.title}</h2>
      <p>{props.help}</p>
      {props.children}
    </div>
  );
}

export function Bar({ share }: { share: number }): VNode {
  return (
    <span class="bar" aria-hidden="true">
      <i style={{ width: `${Math.min(1, share) * 100}%` }} />
    </span>
  );
}

/** Ctrl or ⌘ with Enter sends the form that a text area is in. */
export function submitOnEnter(event: KeyboardEvent): void {
  if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
  (event.target as HTMLTextAreaElement).form?.requestSubmit();
}

export function onSubmit(handle: () => unknown): (event: Event) => void {
  return (event) => {
    event.preventDefault();
    handle();
  };
}

/** Ignores the second half of a double click, which may land on a button that the first half brought there. */
export function once(handle: () => unknown): (event: MouseEvent) => void {
  return ({ detail }) => {
    if (detail <= 1) handle();
  };
}

/** What is remarkable about a turn, in the words of the filters that find it. */
export function Marks(turn: Pick<TurnSummary, 'doubts' | 'unknownChanges' | 'handoffs' | 'feedback'>): VNode | null {
  const marks = [
    turn.doubts?.length && t.filters.doubts,
    turn.unknownChanges && t.filters.unknown,
    turn.handoffs && t.filters.handoffs,
    turn.feedback === 'bad' && t.feedback.bad,
  ].filter(Boolean);
  return marks.length > 0 ? <small class="marks">{marks.join(' · ')}</small> : null;
}

interface LongTextProps {
  text: string;
  /** Set in the fixed-width face, on a tint. */
  code?: boolean;
  /** How many characters are shown before the reader asks for all. */
  most?: number;
  mark?: [from: number, to: number];
}

/** Text of any length that someone else wrote. */
export function LongText({ text, code = false, most = 4000, mark }: LongTextProps): VNode {
  const [isWhole, setWhole] = useState(false);
  const [markFrom, markTo] = mark ?? [0, 0];
  const from = isWhole || markTo <= most ? 0 : Math.max(0, markFrom - most / 4);
  const to = isWhole ? text.length : Math.max(from + most, markTo);
  return (
    <div class={code ? 'text code' : 'text'}>
      {from > 0 && '…'}
      {cut(text, from, markFrom)}
      {mark && <mark>{cut(text, markFrom, markTo)}</mark>}
      {cut(text, markTo, to)}
      {to < text.length && '…'}
      {(from > 0 || to < text.length) && (
        <button type="button" class="link" onClick={() => setWhole(true)}>
          {t.showAll(text.length)}
        </button>
      )}
    </div>
  );
}
