import type { VNode } from 'preact';
import { oneLine } from '../../core/base/text.js';
import type { Evidence, GoalState } from '../../core/contracts/outcome.js';
import type { State } from '../../core/log/state.js';
import { summarise } from '../../core/log/summary.js';
import { Icon, type IconName } from '../parts/icon.js';
import { t } from '../text/index.js';
import { OfTurn } from './turn-heading.js';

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
