import type { VNode } from 'preact';
import { spentIn, usedOf } from '../../core/log/budget.js';
import type { State } from '../../core/log/state.js';
import { promptTokens } from '../../core/log/transcript.js';
import { windowOf } from '../../features/context/compaction.js';
import { compact, duration, money, whole } from '../format.js';
import { useNow } from '../hooks.js';
import { Bar } from '../parts/basics.js';
import { t } from '../text/index.js';
import { OfTurn } from './turn-heading.js';

type Gauge = [label: string, used: number, limit: number | undefined, show: (value: number) => string];

/** What the current allowance has used of each limit. */
export function Budget({ state, isLive = false }: { state: State; isLive?: boolean }): VNode {
  const now = useNow(isLive && state.status === 'running');
  const used = usedOf(state, isLive ? now : state.at);
  const { limits } = state.config;
  const gauges: Gauge[] = [
    [t.budget.steps, used.steps, limits.steps, whole],
    [t.budget.toolCalls, used.toolCalls, limits.toolCalls, whole],
    [t.budget.time, used.time, limits.time, duration],
    [t.budget.context, promptTokens(state.transcript), windowOf(state), compact],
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
