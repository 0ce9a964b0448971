// The search box and the filters of the list of runs. They all combine, and they are all in the address.
import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { RunStatus } from '../../core/contracts/outcome.js';
import { now } from '../api.js';
import { onSubmit } from '../parts/basics.js';
import { Icon } from '../parts/icon.js';
import { type Query, replaceRoute, runsLink } from '../route.js';
import { named, t } from '../text/index.js';

const STATUSES: RunStatus[] = ['running', 'queued', 'waiting', 'done', 'stopped', 'failed'];
const PERIODS = ['1h', '24h', '7d', '30d'] as const;
/** These have a control of their own. Any other filter, such as one from the Overview, is shown as a chip. */
const CONTROLLED = ['q', 'status', 'reason', 'since', 'until', 'cursor', 'limit'];
const SEARCH_AFTER_MS = 300;
const WEEK_MS = 7 * 864e5;

/** Gives the address of the list's first page, with some filters changed. */
type Change = (changes: Query) => string;

export function Filters({ query, seen }: { query: URLSearchParams; seen: string[] }): VNode {
  const change: Change = (changes) => runsLink({ ...Object.fromEntries(query), cursor: undefined, ...changes });
  const [status, reason] = [query.get('status'), query.get('reason')];
  const reasons = new Set([...Object.keys(t.reasons), ...seen, ...(reason ? [reason] : [])]);
  const switches = [
    ['doubts', 'true', t.filters.doubts],
    ['unknown', 'true', t.filters.unknown],
    ['handoffs', 'true', t.filters.handoffs],
    ['feedback', 'bad', t.feedback.bad],
  ] as const;
  const chips = [...query].filter(
    ([name, value]) => !CONTROLLED.includes(name) && !switches.some(([own, on]) => own === name && on === value),
  );
  return (
    <search class="filters">
      <Search text={query.get('q') ?? ''} onSearch={(q) => replaceRoute(change({ q }))} />
      <nav class="segments" aria-label={t.runs.status}>
        {[null, ...STATUSES].map((each) => (
          <a key={each} href={change({ status: each })} aria-current={each === status}>
            {each ? t.status[each] : t.runs.all}
          </a>
        ))}
      </nav>
      <div class="narrowing">
        <select
          aria-label={t.runs.reason}
          value={reason ?? ''}
          onChange={(event) => location.assign(change({ reason: event.currentTarget.value }))}
        >
          <option value="">{t.runs.anyReason}</option>
          {[...reasons].map((code) => (
            <option key={code} value={code}>
              {named(t.reasons, code)}
            </option>
          ))}
        </select>
        <Time since={query.get('since')} until={query.get('until')} change={change} />
        {switches.map(([name, value, label]) => {
          const isOn = query.get(name) === value;
          return (
            <button
              key={name}
              type="button"
              aria-pressed={isOn}
              onClick={() => location.assign(change({ [name]: isOn ? '' : value }))}
            >
              <Icon name={isOn ? 'done' : 'open'} />
              {label}
            </button>
          );
        })}
        {chips.map(([name, value]) => (
          <a key={name} class="button chip" href={change({ [name]: '' })} title={t.filters.remove}>
            <span>{chipText(name, value)}</span>
            <Icon name="cross" />
          </a>
        ))}
      </div>
    </search>
  );
}

function chipText(name: string, value: string): string {
  if ((name === 'approvals' || name === 'decided') && value === 'true') return t.filters[name];
  if (name === 'feedback' && value === 'good') return t.feedback.good;
  const values = name === 'proof' ? t.goals.states : name === 'doubt' ? t.doubts.codes : {};
  return t.filters.chip(named(t.filters.names, name), named(values, value));
}

/** It searches after a pause in the typing, but never while an input method is still composing a word. */
function Search({ text, onSearch }: { text: string; onSearch(text: string): void }): VNode {
  const input = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState<string>();
  const isComposing = useRef(false);
  const latest = useRef(onSearch);
  latest.current = onSearch;

  // The field is left alone unless the address says something else, since writing to it would end a composition.
  useLayoutEffect(() => {
    if (!input.current || input.current.value.trim() === text || isComposing.current) return;
    input.current.value = text;
    setTyped(undefined);
  }, [text]);

  useLayoutEffect(() => {
    const timer = typed === undefined ? undefined : setTimeout(search, SEARCH_AFTER_MS);
    return () => clearTimeout(timer);
  }, [typed]);

  function search(): void {
    setTyped(undefined);
    if (!isComposing.current) latest.current(input.current?.value.trim() ?? '');
  }

  // Preact cannot name these two events in the way that every browser needs.
  useEffect(() => {
    const field = input.current as HTMLInputElement;
    field.addEventListener('compositionstart', () => {
      isComposing.current = true;
    });
    field.addEventListener('compositionend', () => {
      isComposing.current = false;
      setTyped(field.value);
    });
  }, []);

  return (
    <form class="search" onSubmit={onSubmit(search)}>
      <Icon name="search" />
      <input
        ref={input}
        type="search"
        aria-label={t.filters.search}
        placeholder={t.filters.search}
        onInput={(event) => isComposing.current || setTyped(event.currentTarget.value)}
      />
    </form>
  );
}

/** One of the usual periods, or any two times. */
function Time({ since, until, change }: { since: string | null; until: string | null; change: Change }): VNode {
  const isCustom = until !== null || (since !== null && parseTime(since) !== undefined);
  const periods = new Set<string>([...PERIODS, ...(since && !isCustom ? [since] : [])]);
  function choose(period: string): void {
    const weekAgo = new Date(now() - WEEK_MS).setHours(0, 0, 0, 0);
    location.assign(change({ since: period === 'custom' ? weekAgo : period, until: '' }));
  }
  return (
    <>
      <select
        aria-label={t.filters.time}
        value={isCustom ? 'custom' : (since ?? '')}
        onChange={(event) => choose(event.currentTarget.value)}
      >
        <option value="">{t.filters.anyTime}</option>
        {[...periods].map((period) => (
          <option key={period} value={period}>
            {named(t.periods, period)}
          </option>
        ))}
        <option value="custom">{t.filters.custom}</option>
      </select>
      {isCustom && (
        <Moment label={t.filters.since} value={since} onChange={(at) => replaceRoute(change({ since: at }))} />
      )}
      {isCustom && (
        <Moment label={t.filters.until} value={until} onChange={(at) => replaceRoute(change({ until: at }))} />
      )}
    </>
  );
}

function Moment(props: { label: string; value: string | null; onChange(at: number | undefined): void }): VNode {
  const input = useRef<HTMLInputElement>(null);
  const at = parseTime(props.value ?? '');
  const shown =
    at === undefined ? '' : new Date(at - new Date(at).getTimezoneOffset() * 6e4).toISOString().slice(0, 16);
  useLayoutEffect(() => {
    if (input.current && input.current.value !== shown) input.current.value = shown;
  }, [shown]);
  function read({ value, validity }: HTMLInputElement): void {
    // A date that is only half typed, such as the year 0020, is not taken yet.
    if (validity.valid) props.onChange(value ? new Date(value).getTime() : undefined);
  }
  return (
    <label class="moment">
      {props.label}
      <input
        ref={input}
        type="datetime-local"
        min="2000-01-01T00:00"
        max="9999-01-01T00:00"
        onChange={(event) => read(event.currentTarget)}
      />
    </label>
  );
}

/** The address holds a time as epoch milliseconds or as a date. A duration such as `7d` is no fixed time. */
function parseTime(text: string): number | undefined {
  const at = /^\d{1,14}$/.test(text) ? Number(text) : /^\d{4}-/.test(text) ? Date.parse(text) : Number.NaN;
  return Number.isNaN(at) ? undefined : at;
}
