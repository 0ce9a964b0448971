// What is shown of a turn in several places: its goals, its budget and its heading.
import type { VNode } from 'preact';
import { compact, money, whole } from '../../core/base/numbers.js';
import { oneLine } from '../../core/base/text.js';
import type { Evidence, GoalState, Usage } from '../../core/contracts/outcome.js';
import type { TurnOutcome } from '../../core/contracts/turns.js';
import { countUsed, spentIn } from '../../core/log/budget.js';
import type { State } from '../../core/log/state.js';
import { summarise } from '../../core/log/summary.js';
import { promptTokens } from '../../core/log/transcript.js';
import { getWindow } from '../../features/context/compaction.js';
import { costText, duration } from '../format.js';
import { useNow } from '../hooks.js';
import { Bar } from '../parts/basics.js';
import { Icon, type IconName } from '../parts/icon.js';
import { t } from '../text/index.js';

const LOOKS: Record<GoalState, [icon: IconName, tone: string]> = {
  open: ['open', 'queued'],
  blocked: ['blocked', 'stopped'],
  claimed: ['claimed', 'running'],
  supported: ['done', 'done'],
  verified: ['verified', 'done'],
};

export function Goals({ state, onQuote }: { state: State; onQuote(evidence: Evidence): void }): VNode {
  const { goalsMet, goalsTotal } = summarise(state);
  return (
    <section class="card panel" aria-label={t.goals.title}>
      <h2>
        {t.goals.title}
        <OfTurn state={state} />
        <small>
          {goalsMet} / {goalsTotal}
        </small>
      </h2>
      <ul class="goals">
        {state.turn.goals.map((goal) => (
          <li key={goal.id} class={LOOKS[goal.state][1]}>
            <Icon name={LOOKS[goal.state][0]} />
            <p>{oneLine(goal.text, 300)}</p>
            <small>{t.goals.states[goal.state]}</small>
            {goal.note && <p class="remark">{oneLine(goal.note, 400)}</p>}
            {goal.evidence.map((evidence) => (
              <button type="button" class="quote" onClick={() => onQuote(evidence)}>
                <q>{oneLine(evidence.quote, 160)}</q>
                <code>{evidence.tool}</code>
              </button>
            ))}
          </li>
        ))}
      </ul>
    </section>
  );
}

type Gauge = [label: string, used: number, limit: number | undefined, show: (value: number) => string];

/** What the current allowance has used of each limit. */
export function Budget({ state, isLive = false }: { state: State; isLive?: boolean }): VNode {
  const now = useNow(isLive && state.status === 'running');
  const used = countUsed(state, isLive ? now : state.at);
  const { limits } = state.config;
  const gauges: Gauge[] = [
    [t.budget.steps, used.steps, limits.steps, whole],
    [t.budget.toolCalls, used.toolCalls, limits.toolCalls, whole],
    [t.budget.time, used.time, limits.time, duration],
    [t.budget.context, promptTokens(state.transcript), getWindow(state), compact],
    [t.budget.tokens, used.tokens, limits.tokens, compact],
  ];
  if ((state.usage.costUsd ?? limits.costUsd) !== undefined) {
    gauges.push([t.budget.costUsd, used.costUsd, limits.costUsd, money]);
  }
  const spent = spentIn(state.usage);
  const { tokens, costUsd } = limits.total ?? {};
  if (tokens !== undefined) gauges.push([t.budget.totalTokens, spent.tokens, tokens, compact]);
  if (costUsd !== undefined) gauges.push([t.budget.totalCostUsd, spent.costUsd, costUsd, money]);
  return (
    <section class="card panel" aria-label={t.budget.title}>
      <h2>
        {t.budget.title}
        <OfTurn state={state} />
      </h2>
      <dl class="gauges">
        {gauges.map(([label, value, limit, show]) => {
          const share = limit ? value / limit : 0;
          return (
            <div key={label} class={share >= 0.75 ? 'stopped' : undefined}>
              <dt>{label}</dt>
              <dd>
                {show(value)}
                {limit !== undefined && <span class="soft"> / {show(limit)}</span>}
                {limit !== undefined && <Bar share={share} />}
              </dd>
            </div>
          );
        })}
      </dl>
    </section>
  );
}

export const usageText = ({ steps, inputTokens, outputTokens, costUsd }: Usage): string =>
  `${t.timeline.steps(steps)} · ${costText({ costUsd, tokens: inputTokens + outputTokens })}`;

export function TurnHeading({ turn, task, usage }: Pick<TurnOutcome, 'turn' | 'task' | 'usage'>): VNode {
  return (
    <span class="turn-heading">
      <small>{t.turns.turn(turn)}</small>
      <b>{oneLine(task, 200)}</b>
      <small>{usageText(usage)}</small>
    </span>
  );
}

/** From the second turn on, a panel says which turn it is about. */
export function OfTurn({ state: { tally } }: { state: State }): VNode | null {
  return tally.turn > 1 ? <span class="which">{t.turns.turn(tally.turn)}</span> : null;
}
