import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { cut } from '../../core/base/text.js';
import { t } from '../text/index.js';

interface Props {
  text: string;
  /** Set in the fixed-width face, on a tint. */
  code?: boolean;
  /** How many characters are shown before the reader asks for all. */
  most?: number;
  mark?: [from: number, to: number];
}

/** Text of any length that someone else wrote. */
export function LongText({ text, code = false, most = 4000, mark }: Props): VNode {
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
