import type { VNode } from 'preact';
import { oneLine } from '../../core/base/text.js';
import type { Usage } from '../../core/contracts/outcome.js';
import type { TurnOutcome } from '../../core/contracts/turns.js';
import type { State } from '../../core/log/state.js';
import { costText } from '../format.js';
import { t } from '../text/index.js';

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
