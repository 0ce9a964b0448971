import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { spellHidden } from '../../core/base/hidden.js';
import { inlineArgs, oneLine } from '../../core/base/text.js';
import type { Change, ChangeState } from '../../core/contracts/outcome.js';
import { Icon, type IconName } from '../parts/icon.js';
import { t } from '../text/index.js';

const LOOKS: Record<ChangeState, [icon: IconName, tone: string]> = {
  made: ['done', 'done'],
  failed: ['failed', 'failed'],
  rejected: ['blocked', 'failed'],
  unknown: ['warning', 'stopped'],
  pending: ['waiting', 'waiting'],
  not_run: ['open', 'queued'],
};

/** How many of the changes that were made are listed at first. Any other change is always listed. */
const MOST_MADE = 8;

export function Changes({ changes, onCall }: { changes: Change[]; onCall(call: string): void }): VNode | null {
  const [isWhole, setWhole] = useState(false);
  if (changes.length === 0) return null;
  const folded = new Set(isWhole ? [] : changes.filter(({ state }) => state === 'made').slice(MOST_MADE));
  return (
    <section class="changes" aria-label={t.changes.title}>
      <h3>{t.changes.title}</h3>
      {changes
        .filter((change) => !folded.has(change))
        .map(({ call, tool, args, state }) => (
          <button key={call} type="button" class="quiet" title={t.changes.show} onClick={() => onCall(call)}>
            <code>
              <b>{tool}</b> {spellHidden(oneLine(inlineArgs(args), 160))}
            </code>
            <span class={`pill ${LOOKS[state][1]}`}>
              <Icon name={LOOKS[state][0]} />
              {t.changes.states[state]}
            </span>
          </button>
        ))}
      {folded.size > 0 && (
        <button type="button" class="link" onClick={() => setWhole(true)}>
          {t.changes.more(folded.size)}
        </button>
      )}
    </section>
  );
}
