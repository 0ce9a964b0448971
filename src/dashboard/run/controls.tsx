// What a person can do to a run, apart from settling its requests.

import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { LimitOptions, Limits } from '../../core/contracts/limits.js';
import type { Outcome } from '../../core/contracts/outcome.js';
import { totalBehind } from '../../core/log/budget.js';
import type { State } from '../../core/log/state.js';
import { post, runPath } from '../api.js';
import { useDraft, useRequestId } from '../drafts.js';
import { useAction } from '../hooks.js';
import { once, onSubmit, Problem, submitOnEnter } from '../parts/basics.js';
import { Attach, contentWith, marksOf } from '../parts/files.js';
import { Icon, type IconName } from '../parts/icon.js';
import type { Text } from '../text/en.js';
import { t } from '../text/index.js';

export function Abort({ runId }: { runId: string }): VNode {
  return <Action icon="square" label={t.run.abort} send={() => post(`${runPath(runId)}/abort`)} />;
}

/** Never put it where Abort was, or a second click on Abort would undo the first. */
export function Continue({ outcome: { runId, status, reason } }: { outcome: Outcome }): VNode {
  // An interrupted run goes on with what it had left. One that met a limit needs a fresh allowance.
  const body = status === 'failed' || reason.code === 'aborted' ? {} : { limits: {} };
  return <Action icon="play" label={t.run.goOn} send={() => post(`${runPath(runId)}/resume`, body)} />;
}

/** For a run that a limit stopped. The reader may raise that limit, as far as the server allows. */
export function ContinueWithLimit({ runId, raise }: { runId: string; raise: Raise }): VNode {
  const { name, now, ofAgent, most, isWhole, isTotal } = raise;
  const { busy, error, act } = useAction();
  const [typed, setTyped] = useState(String(raise.suggested));
  const canRaise = most > now;
  if (!canRaise && isTotal) return <p class="raise soft">{t.run.spent}</p>;
  const isAbove = canRaise && Number(typed) > ofAgent && most > ofAgent;
  const send = (): Promise<unknown> =>
    post(`${runPath(runId)}/resume`, {
      limits: canRaise ? raise.limitsFor(Number(typed)) : {},
      ...(isAbove && { aboveAgent: true }),
    });
  return (
    <form class="raise" onSubmit={onSubmit(() => act(send))}>
      {canRaise && (
        <label>
          {t.run.limits[name]}
          <input
            type="number"
            required
            min={now}
            max={Number.isFinite(most) ? most : undefined}
            step={isWhole ? 1 : 'any'}
            value={typed}
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
        </label>
      )}
      <small>{noteOn(raise)}</small>
      <button type="submit" disabled={busy}>
        <Icon name="play" />
        {t.run.goOn}
      </button>
      <Problem>{error}</Problem>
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
      <Problem>{error}</Problem>
    </div>
  );
}

/** With `keepPending`, the run's approvals go on waiting. */
export function FollowUp({ runId, keepPending }: { runId: string; keepPending: boolean }): VNode {
  const { busy, error, act } = useAction();
  const [draft = '', setDraft] = useDraft<string>(`message ${runId}`);
  const { idFor, forget } = useRequestId(`message ${runId}`);
  const [files, setFiles] = useState<File[]>([]);
  const text = draft.trim();
  async function send(): Promise<void> {
    const [messageId, message] = [idFor([text, ...marksOf(files)]), await contentWith(text, files)];
    await post(`${runPath(runId)}/resume`, { message, messageId, ...(keepPending && { keepPending }) });
    setFiles([]);
    forget();
    setDraft(undefined);
  }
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
      <Attach files={files} onChange={setFiles} />
      <Problem>{error}</Problem>
    </div>
  );
}

// The limit that stopped a run, and how far the server lets the reader raise it.

export interface Raise {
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
    suggested: now,
    isWhole,
    isTotal: false,
    limitsFor: (value) => ({ [name]: name === 'time' ? Math.round(value * unit) : value }),
  };
}
