// What a person can do to a run, apart from settling its requests.

import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { LimitOptions, Limits } from '../../core/contracts/limits.js';
import type { Outcome } from '../../core/contracts/outcome.js';
import { totalBehind } from '../../core/log/budget.js';
import { feedbackOn, type State } from '../../core/log/state.js';
import { post, runPath } from '../api.js';
import { useDraft, useOutgoing } from '../drafts.js';
import { useAction } from '../hooks.js';
import { Failure, LongText, once, onSubmit, submitOnEnter } from '../parts/basics.js';
import { Attach, contentWith } from '../parts/files.js';
import { Icon, type IconName } from '../parts/icon.js';
import type { Text } from '../text/en.js';
import { t } from '../text/index.js';
import type { Story } from './story.js';

export function Abort({ runId }: { runId: string }): VNode {
  return <Action icon="square" label={t.run.abort} send={() => post(`${runPath(runId)}/abort`)} />;
}

/** Never put it where Abort was, or a second click on Abort would undo the first. */
export function Continue({ outcome: { runId, status, reason } }: { outcome: Outcome }): VNode {
  // An interrupted run goes on with what it had left. One that met a limit needs a fresh allowance.
  const body = status === 'failed' || reason.code === 'aborted' ? {} : { limits: {} };
  return <Action icon="play" label={t.run.goOn} send={() => post(`${runPath(runId)}/resume`, body)} />;
}

/** For a run that a limit stopped. The reader may lower that limit, or raise it as far as the server allows. */
export function ContinueWithLimit({ runId, raise }: { runId: string; raise: Raise }): VNode {
  const { name, now, ofAgent, most, isWhole, isTotal } = raise;
  const [typed, setTyped] = useState(String(raise.suggested));
  const { busy, error, act } = useAction(typed);
  if (isTotal && most <= now) return <p class="raise soft">{t.run.spent}</p>;
  const isAbove = Number(typed) > ofAgent && most > ofAgent;
  const send = (): Promise<unknown> =>
    post(`${runPath(runId)}/resume`, {
      limits: raise.limitsFor(Number(typed)),
      ...(isAbove && { aboveAgent: true }),
    });
  return (
    <form class="raise" onSubmit={onSubmit(() => act(send))}>
      <label>
        {t.run.limits[name]}
        <input
          type="number"
          required
          min={isTotal ? now : Math.min(now, isWhole ? 1 : 0.001)}
          max={Number.isFinite(most) ? most : undefined}
          step={isWhole ? 1 : 'any'}
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
      </label>
      <small>{noteOn(raise)}</small>
      <button type="submit" disabled={busy}>
        <Icon name="play" />
        {t.run.goOn}
      </button>
      <Failure error={error} />
    </form>
  );
}

function noteOn({ now, ofAgent, most }: Raise): string | undefined {
  if (!Number.isFinite(ofAgent)) return undefined;
  if (most > ofAgent) return t.run.mayExceed(String(ofAgent));
  return most > now ? t.run.upTo(String(most)) : t.run.atMost;
}

function Action({ icon, label, send }: { icon: IconName; label: string; send(): Promise<unknown> }): VNode {
  const { busy, error, act } = useAction();
  return (
    <div class="action">
      <button type="button" disabled={busy} onClick={once(() => act(send))}>
        <Icon name={icon} />
        {label}
      </button>
      <Failure error={error} />
    </div>
  );
}

/** With `keepPending`, the run's approvals go on waiting. */
export function FollowUp({ story, keepPending }: { story: Story; keepPending: boolean }): VNode {
  const { runId } = story.state.header;
  const [draft = '', setDraft] = useDraft<string>(`message ${runId}`);
  const outgoing = useOutgoing(`message ${runId}`);
  const { files, triedId } = outgoing;
  const { busy, error, act } = useAction(draft, JSON.stringify(files));
  const text = draft.trim();
  function clear(): void {
    outgoing.forget();
    setDraft(undefined);
  }
  async function send(): Promise<void> {
    const [messageId, message] = [outgoing.idFor(text), await contentWith(text, files)];
    await post(`${runPath(runId)}/resume`, { message, messageId, ...(keepPending && { keepPending }) });
    clear();
  }
  // The response may have been lost, but the log shows that the message came.
  const hasCome =
    triedId !== undefined && story.events.some((event) => 'messageId' in event && event.messageId === triedId);
  useLayoutEffect(() => {
    if (hasCome) clear();
  }, [hasCome]);
  const label = keepPending ? t.run.aside : t.run.message;
  return (
    <div>
      <form class="buttons" onSubmit={onSubmit(() => (text || files.length > 0) && act(send))}>
        <textarea
          rows={keepPending ? 2 : 1}
          required={files.length === 0}
          aria-label={label}
          placeholder={label}
          value={draft}
          onInput={(event) => setDraft(event.currentTarget.value)}
          onKeyDown={submitOnEnter}
        />
        <button type="submit" disabled={busy}>
          {t.run.send}
        </button>
      </form>
      <Attach {...outgoing} />
      <Failure error={(text || files.length > 0) && error} />
    </div>
  );
}

/** The limit that stopped a run, and how far the server lets the reader raise it. */
interface Raise {
  name: keyof Text['run']['limits'];
  /** These four are in the field's unit, which for time is seconds. */
  now: number;
  ofAgent: number;
  /** The highest that this reader may set. */
  most: number;
  suggested: number;
  isWhole: boolean;
  /** Continuing with the same limit would do nothing, since no new allowance resets it. */
  isTotal: boolean;
  limitsFor(value: number): LimitOptions;
}

const LIMIT_OF_REASON = new Map<string, 'steps' | 'toolCalls' | 'time' | 'tokens' | 'costUsd'>([
  ['steps', 'steps'],
  ['tool_calls', 'toolCalls'],
  ['time', 'time'],
  ['tokens', 'tokens'],
  ['cost', 'costUsd'],
]);

export function raiseFor(state: State, agent: Limits, isOperator: boolean): Raise | undefined {
  const reason = state.halt?.reason.code ?? '';
  const name = LIMIT_OF_REASON.get(reason);
  if (!name) return undefined;
  const { limits } = state.config;
  const isWhole = name !== 'costUsd' && name !== 'time';
  const total = totalBehind(state, reason);
  if (total) {
    const now = limits.total?.[total] ?? 0;
    return {
      name: total === 'tokens' ? 'totalTokens' : 'totalCostUsd',
      now,
      ofAgent: agent.total?.[total] ?? Infinity,
      most: isOperator ? Infinity : now,
      suggested: 2 * now,
      isWhole,
      isTotal: true,
      limitsFor: (value) => ({ total: { [total]: value } }),
    };
  }
  const unit = name === 'time' ? 1000 : 1;
  const now = (limits[name] ?? Infinity) / unit;
  const ofAgent = (agent[name] ?? Infinity) / unit;
  return {
    name,
    now,
    ofAgent,
    most: isOperator ? Infinity : ofAgent,
    suggested: Math.min(now, isOperator ? Infinity : ofAgent),
    isWhole,
    isTotal: false,
    limitsFor: (value) => ({ [name]: name === 'time' ? Math.round(value * unit) : value }),
  };
}

/** What was thought of a turn, and the buttons to say so. */
export function Rating({ state, turn, canRate }: { state: State; turn: number; canRate: boolean }): VNode | null {
  const { runId } = state.header;
  const given = feedbackOn(state, turn);
  const [note, setNote] = useDraft<string>(`note ${runId} ${turn}`);
  const { busy, error, act } = useAction(given?.good, note);
  if (!given && !canRate) return null;
  const rate = (good: boolean, note?: string): Promise<boolean> =>
    act(() => post(`${runPath(runId)}/feedback`, { turn, good, note }));
  const word = /^\w[\w.~-]*$/.test(runId) ? runId : `'${runId.replaceAll("'", "'\\''")}'`;
  return (
    <div class={`rating ${given?.good === false ? 'failed' : 'done'}`}>
      <div class="buttons">
        {canRate &&
          (['like', 'dislike'] as const).map((name) => {
            const isGiven = given?.good === (name === 'like');
            return (
              <button
                key={name}
                type="button"
                class="quiet square"
                aria-label={t.feedback[name]}
                title={t.feedback[name]}
                aria-pressed={isGiven}
                disabled={busy}
                onClick={() => isGiven || rate(name === 'like')}
              >
                <Icon name={name} />
              </button>
            );
          })}
        {given && (
          <p>
            <b>{t.feedback.given(given.good ? t.feedback.good : t.feedback.bad, given.by)}</b> {given.note}
          </p>
        )}
      </div>
      {canRate && given?.good === false && !given.note && (
        <form
          class="buttons"
          onSubmit={onSubmit(async () => note?.trim() && (await rate(false, note.trim())) && setNote(undefined))}
        >
          <input
            required
            aria-label={t.feedback.note}
            placeholder={t.feedback.note}
            value={note ?? ''}
            onInput={(event) => setNote(event.currentTarget.value)}
          />
          <button type="submit" disabled={busy}>
            {t.feedback.save}
          </button>
        </form>
      )}
      {given?.good === false && (
        <details class="aside">
          <summary>{t.feedback.toCase}</summary>
          <LongText text={`haltwise case ${word} cases.yaml`} code />
        </details>
      )}
      <Failure error={error} />
    </div>
  );
}
