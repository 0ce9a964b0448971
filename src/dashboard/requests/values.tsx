// What is to be approved. None of it is cut short.
import type { VNode } from 'preact';
import { spellHidden } from '../../core/base/hidden.js';
import { isObject, type Json } from '../../core/base/json.js';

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

export function Fields({ value, code = false }: { value: object; code?: boolean }): VNode {
  return (
    <dl class={code ? 'fields mono' : 'fields'}>
      {Object.entries(value).map(([name, field]) => (
        <div key={name}>
          <dt>{spellHidden(name)}</dt>
          <dd class="text">{shown(field)}</dd>
        </div>
      ))}
    </dl>
  );
}
