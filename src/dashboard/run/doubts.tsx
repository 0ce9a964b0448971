import type { VNode } from 'preact';
import type { Doubt } from '../../core/contracts/outcome.js';
import { Icon } from '../parts/icon.js';
import { t } from '../text/index.js';

/** What the gate holds against an answer. With `onCall`, a doubt leads to the last call that it concerns. */
export function Doubts({
  doubts,
  onCall,
}: {
  doubts: readonly Doubt[];
  onCall?: (call: string) => void;
}): VNode | null {
  if (doubts.length === 0) return null;
  return (
    <ul class="doubts" aria-label={t.doubts.title}>
      {doubts.map(({ message, calls, weak }) => {
        const call = calls.at(-1);
        return (
          <li class={weak ? 'queued' : 'stopped'}>
            <Icon name="warning" />
            <span>
              <b title={weak && t.doubts.weakHelp}>{weak ? t.doubts.weak : t.doubts.standing}</b> {message}
            </span>
            {onCall && call !== undefined && (
              <button type="button" class="link" onClick={() => onCall(call)}>
                {t.run.showCall}
              </button>
            )}
          </li>
        );
      })}
    </ul>
  );
}
