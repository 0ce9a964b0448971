// The top of the Overview: was this period better than the one before?
import type { VNode } from 'preact';
import { compact, decimal, money, percent, whole } from '../../core/base/numbers.js';
import type { Figures } from '../../core/contracts/stats.js';
import { duration } from '../format.js';
import { Status } from '../parts/basics.js';
import { Icon, type IconName } from '../parts/icon.js';
import type { Query } from '../route.js';
import { t } from '../text/index.js';
import { comparePeriods, compareShares, type Measure, measureShare, per, type Verdict } from './compare.js';
import type { Comparison, LinkTo } from './periods.js';

interface Tile {
  label: string;
  filter?: Query;
  measure(figures: Figures): Measure | undefined;
  show(value: number): string;
  /** It is a share of the turns, and less is better. */
  isShare?: boolean;
  /** Says what the figure is taken over. */
  note?(measure: Measure): string;
}

const LOOKS: Record<Verdict | 'mixed', [icon: IconName, tone: string]> = {
  mixed: ['warning', 'stopped'],
  better: ['done', 'done'],
  worse: ['warning', 'failed'],
  same: ['claimed', 'queued'],
  unclear: ['open', 'queued'],
};

const STATUSES = ['done', 'stopped', 'failed', 'waiting', 'running', 'queued'] as const;

function listTiles(): Tile[] {
  const { tiles } = t.overview;
  const share = { show: percent, isShare: true };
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
    {
      label: t.feedback.disliked,
      filter: { status: 'done', feedback: 'bad' },
      measure: ({ feedback }) => feedback && per(feedback.done.bad, feedback.done.good + feedback.done.bad),
      note: ({ value, sample }) => t.feedback.rated(value * sample, sample),
      ...share,
    },
    {
      label: t.filters.handoffs,
      filter: { handoffs: 'true' },
      measure: ({ handoffs, turns }) => per(handoffs?.turns, turns),
      show: percent,
    },
    { label: tiles.cost, measure: ({ costUsd, turns }) => per(costUsd, turns), show: money },
    { label: tiles.tokens, measure: ({ tokens, turns }) => per(tokens, turns), show: compact },
    { label: tiles.steps, measure: ({ steps, turns }) => per(steps, turns), show: decimal },
    {
      label: tiles.wait,
      filter: { decided: 'true' },
      measure: ({ approvals: { medianMs, decided } }) =>
        medianMs === undefined ? undefined : { value: medianMs, sample: decided },
      show: duration,
    },
    {
      label: t.handoff.wait,
      filter: { handoffs: 'true' },
      measure: ({ handoffs }) =>
        handoffs?.medianMs === undefined ? undefined : { value: handoffs.medianMs, sample: handoffs.answered },
      show: duration,
    },
  ];
}

export function Summary({ period, current, before, linkTo }: Comparison & { linkTo: LinkTo }): VNode {
  const { overview } = t;
  const [now, then] = [measureShare(current, 'done'), measureShare(before, 'done')];
  const verdict = comparePeriods(current, before);
  const [icon, tone] = LOOKS[verdict ?? 'unclear'];
  const earlier = overview.before[period];
  const done = { status: 'done' };
  const { declined } = current.byReason;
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
                : overview[current.turns === 0 ? 'empty' : declined ? 'onlyDeclined' : 'nothingEnded']}
          </h2>
          <p class="soft">
            {now && (
              <a href={linkTo(current, done)}>
                {overview.doneNow(percent(now.value), current.byStatus.done ?? 0, now.sample)}
              </a>
            )}{' '}
            {then && (
              <a href={linkTo(before, done)}>
                {overview.doneBefore(percent(then.value), before.byStatus.done ?? 0, then.sample)}
              </a>
            )}{' '}
            {declined && <a href={linkTo(current, { reason: 'declined' })}>{overview.declined(declined)}</a>}
          </p>
        </div>
      </header>
      <dl class="tiles statuses">
        {STATUSES.map((status) => {
          const count = ({ byStatus }: Figures): string => whole(byStatus[status] ?? 0);
          const [now, then] = [current, before].map((figures) =>
            status === 'stopped' || status === 'failed' ? measureShare(figures, status) : undefined,
          );
          return (
            <div key={status}>
              <dt>
                <Status status={status} />
              </dt>
              <dd class="figure">
                <a href={linkTo(current, { status })}>{count(current)}</a>
              </dd>
              <dd class="was">
                <a href={linkTo(before, { status })}>{overview.was(count(before))}</a>
                {now && then && <Change now={now} then={then} isShare />}
              </dd>
            </div>
          );
        })}
      </dl>
      <dl class="tiles">
        {listTiles().map(({ label, filter, measure, show, isShare, note }) => {
          const [now, then] = [measure(current), measure(before)];
          return (
            <div key={label}>
              <dt>{label}</dt>
              <dd class="figure">{now ? <a href={linkTo(current, filter)}>{show(now.value)}</a> : '–'}</dd>
              {now && note && <dd class="was">{note(now)}</dd>}
              {then && (
                <dd class="was">
                  <a href={linkTo(before, filter)}>{overview.was(show(then.value))}</a>
                  {now && <Change now={now} then={then} isShare={isShare} />}
                </dd>
              )}
            </div>
          );
        })}
      </dl>
    </section>
  );
}

/** A share is judged, if chance cannot explain its change. The spread of an amount is not known, so it is not judged. */
function Change({ now, then, isShare }: { now: Measure; then: Measure; isShare: boolean | undefined }): VNode | null {
  const arrow = <Icon name={now.value < then.value ? 'down' : 'up'} />;
  if (isShare) {
    const verdict = compareShares(now, then, 'down');
    if (verdict !== 'better' && verdict !== 'worse') return null;
    return (
      <span class={`pill ${LOOKS[verdict][1]}`}>
        {arrow}
        {t.overview[verdict]}
      </span>
    );
  }
  const change = Math.round((100 * (now.value - then.value)) / then.value);
  if (change === 0 || !Number.isFinite(change)) return null;
  return (
    <span class="pill queued">
      {arrow}
      {`${change < 0 ? '−' : '+'}${whole(Math.abs(change))}%`}
    </span>
  );
}
