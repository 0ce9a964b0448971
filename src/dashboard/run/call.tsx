import type { VNode } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { spellHidden } from '../../core/base/hidden.js';
import { percent } from '../../core/base/numbers.js';
import { inlineArgs, oneLine } from '../../core/base/text.js';
import type { CallResult, EventOf } from '../../core/contracts/events.js';
import { parseFailure } from '../../core/contracts/tool.js';
import { locateQuote } from '../../features/endings/quotes.js';
import { duration, pretty } from '../format.js';
import { Bar, LongText } from '../parts/basics.js';
import { Files } from '../parts/files.js';
import { Icon, type IconName } from '../parts/icon.js';
import { describeEdits } from '../requests/values.js';
import { runLink } from '../route.js';
import { t } from '../text/index.js';
import type { CallEntry } from './story.js';

/** A call that the reader asked to see, and the words to mark in its result. */
export interface Quoted {
  call: string;
  quote?: string;
}

interface Props {
  entry: CallEntry;
  isRunning: boolean;
  /** An owner cannot open a sub-agent's run. */
  isOperator: boolean;
  quoted?: Quoted;
}

export function Call({ entry, isRunning, isOperator, quoted }: Props): VNode {
  const { call, result, input, findings } = entry;
  const [isOpen, setOpen] = useState(false);
  const box = useRef<HTMLDetailsElement>(null);
  const shownFor = useRef<Quoted | undefined>(undefined);
  useEffect(() => {
    if (!quoted || shownFor.current === quoted) return;
    if (!isOpen) return setOpen(true);
    shownFor.current = quoted;
    box.current?.querySelector('summary')?.focus({ preventScroll: true });
    (box.current?.querySelector('mark') ?? box.current)?.scrollIntoView({ block: 'center' });
  }, [quoted, isOpen]);

  const [icon, tone] = chooseLook(entry, isRunning);
  return (
    <div class="call">
      <details ref={box} open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          <span class={`sign ${tone}`}>
            <Icon name={icon} />
          </span>
          <code>
            <b>{call.tool}</b> {oneLine(inlineArgs(call.args), 160)}
          </code>
          {result?.gain !== undefined && (
            <small>
              <span title={t.timeline.call(entry.index ?? 0)}>#{entry.index}</span>
              <span>{t.timeline.gain(percent(result.gain))}</span>
              <Bar share={result.gain} />
            </small>
          )}
          {result && !isOpen && isTelling(result) && (
            <samp class={result.ok ? undefined : tone}>{preview(result)}</samp>
          )}
        </summary>
        {isOpen && <Detail entry={entry} quote={quoted?.quote} />}
      </details>
      <Files files={result?.files} />
      {result?.changed && (
        <p class="flag">
          <Icon name="file" />
          <code>{result.changed.map(spellHidden).join(', ')}</code>
        </p>
      )}
      {isOperator && entry.child !== undefined && (
        <p class="flag">
          <a class="family" href={runLink(entry.child)}>
            {t.family.child}
          </a>
        </p>
      )}
      {input && (
        <p class={`flag ${input.approved === false || input.error ? 'failed' : 'waiting'}`}>
          <Icon name="user" />
          <span>
            <b>{decision(input)}</b>{' '}
            {[input.args && describeEdits(input.args), input.reason].filter(Boolean).join(' · ')}
          </span>
        </p>
      )}
      {result?.type === 'call_corrected' && (
        <p class="flag waiting">
          <Icon name="queued" />
          <span>{t.job.late}</span>
        </p>
      )}
      {findings.map(({ level, message }) => (
        <p class="flag stopped">
          <Icon name={level === 'warn' ? 'warning' : 'stopped'} />
          <span>
            <b>{t.timeline.levels[level]}</b> {message}
          </span>
        </p>
      ))}
    </div>
  );
}

function Detail({ entry: { call, index, result }, quote }: { entry: CallEntry; quote: string | undefined }): VNode {
  const text = useMemo(() => pretty(result?.content ?? ''), [result]);
  const mark = useMemo(() => (quote ? locateQuote(text, quote) : undefined), [text, quote]);
  const facts = [
    result?.pending && t.timeline.pending,
    result && result.attempts > 0 && duration(result.ms),
    result && result.attempts > 1 && t.timeline.attempts(result.attempts),
  ];
  return (
    <div class="detail">
      <h3>
        {t.timeline.arguments}
        {index !== undefined && <small>{t.timeline.call(index)}</small>}
      </h3>
      <LongText text={JSON.stringify(call.args, null, 2)} code />
      {result && (
        <>
          <h3>
            {t.timeline.result}
            <small>{facts.filter(Boolean).join(' · ')}</small>
          </h3>
          <LongText text={text} mark={mark} code />
        </>
      )}
      {result?.shown !== undefined && (
        <details class="aside">
          <summary>{t.timeline.shown}</summary>
          <LongText text={result.shown} code />
        </details>
      )}
    </div>
  );
}

function chooseLook({ call, result, request, input }: CallEntry, isRunning: boolean): [icon: IconName, tone: string] {
  if (result?.refusedBy) return ['blocked', 'stopped'];
  if (result?.pending) return ['queued', 'running'];
  if (result) return result.ok ? ['check', 'done'] : ['cross', result.code === 'NOT_RUN' ? 'queued' : 'failed'];
  if (request && !input) return ['waiting', 'waiting'];
  return isRunning && call.tool !== 'finish' ? ['running', 'running'] : ['open', 'queued'];
}

/** A refusal is told by its finding, and the runtime's own tools mostly only acknowledge. */
function isTelling({ ok, index, source, refusedBy, found }: CallResult): boolean {
  return !refusedBy && (!ok || index !== undefined || found !== undefined || source === 'user');
}

function preview({ ok, content, found }: CallResult): string {
  if (found?.tools.length) return oneLine(found.tools.map(({ name }) => name).join(', '), 200);
  const failure = ok ? undefined : parseFailure(content);
  return oneLine(failure ? `${failure.error_code}: ${failure.message}` : content, 200);
}

function decision({ approved, auto, by, error }: EventOf<'input_received'>): string {
  if (auto) return t.request.automatic;
  if (error) return t.job.markedFailed(by);
  return t.request[approved === undefined ? 'answered' : approved ? 'approved' : 'rejected'](by);
}
