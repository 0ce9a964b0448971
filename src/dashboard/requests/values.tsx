// What is to be approved. None of it is cut short.
import type { VNode } from 'preact';
import { spellHidden } from '../../core/base/hidden.js';
import { isObject, type Json, type JsonObject } from '../../core/base/json.js';
import { inlineArgs } from '../../core/base/text.js';
import { edited } from '../../features/approval/edits.js';
import { t } from '../text/index.js';

export const plain = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value, null, 2));
const shown = (value: unknown): string => spellHidden(plain(value));

export function Impact({ impact }: { impact: Json }): VNode {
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

/** A field that an approver has changed shows both values. */
export function Fields({ value, edits = {}, code }: { value: object; edits?: JsonObject; code?: true }): VNode {
  const before = new Map(Object.entries(value));
  const after = new Map(Object.entries(edited(value as JsonObject, edits, 'remove')));
  return (
    <dl class={code ? 'fields mono' : 'fields'}>
      {Object.keys({ ...value, ...edits }).map((name) => (
        <div key={name}>
          <dt>{spellHidden(name)}</dt>
          {Object.hasOwn(edits, name) ? (
            <dd class="text">
              {before.has(name) && <del>{shown(before.get(name))}</del>} →{' '}
              <ins>{after.has(name) ? shown(after.get(name)) || '""' : t.request.removed}</ins>
            </dd>
          ) : (
            <dd class="text">{shown(before.get(name))}</dd>
          )}
        </div>
      ))}
    </dl>
  );
}

/** An approver's changes, in a line. */
export function describeEdits(edits: JsonObject): string {
  const fields = Object.entries(edits).map(([name, value]) =>
    value === null ? `${name} ${t.request.removed}` : inlineArgs({ [name]: value }),
  );
  return t.request.edited(spellHidden(fields.join(', ')));
}
