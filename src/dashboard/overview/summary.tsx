// The top of the Overview: was this period better than the one before?
import type { VNode } from 'preact';
import type { Figures } from '../../core/contracts/stats.js';
import { compact, decimal, duration, money, rate, whole } from '../format.js';
import { Icon, type IconName } from '../parts/icon.js';
import type { Query } from '../route.js';
import { t } from '../text/index.js';
import { compareAmounts, compareShares, endedIn, type Measure, per, type Verdict } from './compare.js';
import type { LinkTo } from './links.js';
import type { Comparison } from './periods.js';

interface Tile {
  label: string;
  filter?: Query;
  measure(figures: Figures): Measure | undefined;
  show(value: number): string;
  /** Absent where neither more nor less is better. */
  compare?: typeof compareShares;
}

const LOOKS: Record<Verdict, [icon: IconName, tone: string]> = {
  better: ['done', 'done'],
  worse: ['warning', 'failed'],
  same: ['claimed', 'queued'],
  unclear: ['open', 'queued'],
};

const doneShare = (figures: Figures): Measure | undefined => per(figures.byStatus.done ?? 0, endedIn(figures));

/** In each of these that is compared, less is better. */
function tilesFor(hasPrice: boolean): Tile[] {
  const { tiles } = t.overview;
  const share = { show: rate, compare: compareShares };
  const compare = compareAmounts;
  return [
    { label: tiles.turns, measure: ({ turns }) => ({ value: turns, sample: turns }), show: whole },
    {
      label: tiles.doubts,
      filter: { doubts: 'true' },
      measure: ({ doubts, turns }) => per(doubts.turns, turns),
      ...share,
    },
    {
      label: tiles.unknown,
      filter: { unknown: 'true' },
      measure: ({ unknownChanges, turns }) => per(unknownChanges, turns),
      ...share,
    },
    hasPrice
      ? { label: tiles.cost, measure: ({ costUsd, turns }) => per(costUsd, turns), show: money, compare }
      : { label: tiles.tokens, measure: ({ tokens, turns }) => per(tokens, turns), show: compact, compare },
    { label: tiles.steps, measure: ({ steps, turns }) => per(steps, turns), show: decimal, compare },
    {
      label: tiles.wait,
      filter: { approvals: 'true' },
      measure: ({ approvals: { medianMs, decided } }) =>
        medianMs === undefined ? undefined : { value: medianMs, sample: decided },
      show: duration,
      compare,
    },
  ];
}

export function Summary({ period, current, before, linkTo }: Comparison & { linkTo: LinkTo }): VNode {
  const { overview } = t;
  const [now, then] = [doneShare(current), doneShare(before)];
  const verdict = now && then && compareShares(now, then, 'up');
  const [icon, tone] = LOOKS[verdict ?? 'unclear'];
  const earlier = overview.before[period];
  const done = { status: 'done' };
  return (
    <section class={`card summary ${tone}`} aria-label={overview.summary}>
      <header>
        <span class="badge">
          <Icon name={icon} />
        </span>
        <div>
          <h2>
            {verdict
              ? overview.headlines[verdict](earlier)
              : now
                ? overview.nothingBefore(earlier)
                : overview.nothingEnded}
          </h2>
          <p class="soft">
            {now && (
              <a href={linkTo(current, done)}>
                {overview.doneNow(rate(now.value), current.byStatus.done ?? 0, now.sample)}
              </a>
            )}{' '}
            {then && (
              <a href={linkTo(before, done)}>
                {overview.doneBefore(rate(then.value), before.byStatus.done ?? 0, then.sample)}
              </a>
            )}
          </p>
        </div>
      </header>
      <dl class="tiles">
        {tilesFor(current.costUsd !== undefined).map(({ label, filter, measure, show, compare }) => {
          const [now, then] = [measure(current), measure(before)];
          const verdict = now && then && compare?.(now, then, 'down');
          return (
            <div key={label}>
              <dt>{label}</dt>
              <dd class="figure">{now ? <a href={linkTo(current, filter)}>{show(now.value)}</a> : '–'}</dd>
              {then && (
                <dd class="was">
                  <a href={linkTo(before, filter)}>{overview.was(show(then.value))}</a>
                  {(verdict === 'better' || verdict === 'worse') && (
                    <span class={`pill ${LOOKS[verdict][1]}`}>
                      <Icon name={verdict === 'better' ? 'down' : 'up'} />
                      {overview[verdict]}
                    </span>
                  )}
                </dd>
              )}
            </div>
          );
        })}
      </dl>
    </section>
  );
}
