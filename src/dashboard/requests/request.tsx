import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import { spellHidden } from '../../core/base/hidden.js';
import type { ChangeState } from '../../core/contracts/outcome.js';
import type { Asked } from '../../server/asked.js';
import type { Me } from '../../server/responses.js';
import { useDraft } from '../drafts.js';
import { dateTime, relative } from '../format.js';
import { useAction, useHasPassed } from '../hooks.js';
import { Failure, Problem } from '../parts/basics.js';
import { Icon, type IconName } from '../parts/icon.js';
import { t } from '../text/index.js';
import type { Card, Decision } from './cards.js';
import { Answer, Decide, type Draft, JobForm } from './forms.js';
import { Briefing, HandoverForm } from './handover.js';
import { describeEdits, Fields, Impact } from './values.js';

const LOOKS: Record<Asked['state'], [icon: IconName, tone: string]> = {
  waiting: ['waiting', 'waiting'],
  approved: ['queued', 'running'],
  answered: ['done', 'done'],
  rejected: ['failed', 'failed'],
  expired: ['queued', 'stopped'],
  cancelled: ['blocked', 'queued'],
};

const CALL_LOOKS: Record<ChangeState, [icon: IconName, tone: string]> = {
  made: ['done', 'done'],
  pending: ['queued', 'running'],
  failed: ['failed', 'failed'],
  rejected: ['failed', 'failed'],
  not_run: ['blocked', 'stopped'],
  unknown: ['warning', 'stopped'],
};

interface Props {
  me: Me;
  card: Card;
  reply(decision: Decision): Promise<void>;
}

/** An approval, a question, a job or a hand-over. Once it is settled, it says how, and keeps its height so that nothing below it moves. */
export function Request({ me, card, reply }: Props): VNode {
  const { request } = card;
  const [draft, setDraft] = useDraft<Draft>(card.key);
  const { busy, error, act } = useAction(draft);
  const approval = request.kind === 'approval' ? request : undefined;
  const call = 'tool' in request ? request : undefined;
  const isLate = useHasPassed(approval?.expiresAt);
  const state = request.state === 'waiting' && isLate ? 'expired' : request.state;

  const box = useRef<HTMLDivElement>(null);
  const whileOpen = useRef({ height: 0, canDecide: false }).current;
  if (state === 'waiting') Object.assign(whileOpen, { height: 0, canDecide: request.canDecide });
  else whileOpen.height ||= box.current?.getBoundingClientRect().height ?? 0;
  useEffect(() => {
    if (request.state !== 'waiting') setDraft(undefined);
  }, [request.state]);

  function controls(): VNode {
    const form = { disabled: busy, draft, setDraft, reply: (decision: Decision) => act(() => reply(decision)) };
    if (approval && state === 'expired' && whileOpen.canDecide) {
      return <Decide {...form} args={approval.args} draft={undefined} disabled />;
    }
    if (state !== 'waiting' || !request.canDecide)
      return <Result state={state} request={request} isOwn={isOwn(card, me)} />;
    if (request.kind === 'person') return <HandoverForm {...form} name={card.key} />;
    if (request.kind === 'job') return <JobForm {...form} />;
    return approval ? <Decide {...form} args={approval.args} /> : <Answer {...form} />;
  }

  return (
    <div
      ref={box}
      class={`request is-${state} ${request.edits ? 'is-edited' : ''}`}
      style={{ minHeight: `${whileOpen.height}px` }}
    >
      <p class="kind">
        <b>{t.request[request.kind]}</b>
        {call && <code>{call.tool}</code>}
        {call?.expiresAt !== undefined && (state === 'waiting' || state === 'expired') && (
          <time title={dateTime(call.expiresAt)}>
            {state === 'expired' ? t.request.expired : t.request.expires(relative(call.expiresAt, true))}
          </time>
        )}
      </p>
      {approval?.warnings?.map((warning) => (
        <Problem key={warning} tone="stopped">
          {spellHidden(warning)}
        </Problem>
      ))}
      {request.kind === 'question' && <p class="text ask">{request.question}</p>}
      {request.kind === 'approval' && <Impact impact={request.impact} />}
      {request.kind === 'job' && request.info !== null && <Impact impact={request.info} />}
      {request.kind === 'person' && <p class="text ask">{request.reason}</p>}
      {request.kind === 'person' && <Briefing {...card.run} askedAt={request.askedAt} />}
      {call && <Fields value={call.args} edits={request.edits} code />}
      {controls()}
      <Failure error={state === 'waiting' && error} />
    </div>
  );
}

/** Whether it was the reply from this page that settled the request. */
function isOwn({ request, sent }: Card, me: Me): boolean {
  if (!sent || request.by !== me.by) return false;
  return request.state === (sent.approved === undefined ? 'answered' : sent.approved ? 'approved' : 'rejected');
}

/** In the place of the buttons. It keeps to one line, unless the reader's own click led to it. */
function Result({ state, request, isOwn }: { state: Asked['state']; request: Asked; isOwn: boolean }): VNode {
  const line = useRef<HTMLParagraphElement>(null);
  // The button that had the focus is gone, and the keyboard would have to start again from the top.
  useLayoutEffect(() => {
    if (isOwn && document.activeElement === document.body) line.current?.focus({ preventScroll: true });
  }, [isOwn]);
  // An approval is only a permission. What counts is what became of the call.
  const call = state === 'approved' || state === 'answered' ? request.call : undefined;
  const [icon, tone] = request.failed ? CALL_LOOKS.failed : call ? CALL_LOOKS[call.state] : LOOKS[state];
  const fate = state === 'approved' && t.request.calls[call?.state ?? 'awaited'];
  const title = describeResult(state, request, isOwn);
  const edits = request.edits && describeEdits(request.edits);
  const detail = [call?.error, edits, request.kind !== 'person' && request.reason, request.answer]
    .filter(Boolean)
    .join(' · ');
  return (
    <p
      ref={line}
      class={`result ${tone} ${isOwn ? 'own' : ''}`}
      role="status"
      tabIndex={-1}
      title={`${title} ${detail}`.trim()}
    >
      <Icon name={icon} />
      <span>
        <b>{[fate, title].filter(Boolean).join(' · ')}</b> {detail}
      </span>
    </p>
  );
}

function describeResult(state: Asked['state'], { kind, failed, by }: Asked, isOwn: boolean): string {
  if (failed) return t.job.markedFailed(by);
  if (kind === 'job' && state === 'waiting') return t.job.waiting;
  if (kind === 'person' && state === 'answered') return t.handoff.handedBack(by);
  const isReplied = state === 'approved' || state === 'rejected' || state === 'answered';
  return isReplied ? (isOwn ? t.request : t.request.already)[state](by) : t.request[state];
}
