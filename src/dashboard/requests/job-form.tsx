import type { VNode } from 'preact';
import { jsonOrText } from '../../core/base/json.js';
import { onSubmit } from '../parts/basics.js';
import { t } from '../text/index.js';
import { DraftText, type FormProps } from './forms.js';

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
