import type { VNode } from 'preact';
import { onSubmit } from '../parts/basics.js';
import { t } from '../text/index.js';
import type { FormProps } from './forms.js';

/** Ends a job by hand, for when its callback will not come. */
export function JobForm({ disabled, draft, setDraft, reply }: FormProps): VNode {
  const text = draft?.answer?.trim();
  return (
    <form class="buttons" onSubmit={onSubmit(() => text && reply({ result: resultIn(text) }))}>
      <textarea
        rows={1}
        required
        aria-label={t.job.text}
        placeholder={t.job.text}
        value={draft?.answer ?? ''}
        onInput={(event) => setDraft({ answer: event.currentTarget.value })}
      />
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

/** An object or a list is read as JSON. Anything else stays as it was typed, so that a long number keeps its digits. */
function resultIn(text: string): unknown {
  try {
    return /^[[{]/.test(text) ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}
