// What each plot of the Overview shows.

import type { VNode } from 'preact';
import { compact, decimal, money, whole } from '../../core/base/numbers.js';
import type { Figures, Stats, StatsPoint, WaitFigures } from '../../core/contracts/stats.js';
import { duration } from '../format.js';
import { Plot, type Scale } from '../parts/plot.js';
import type { Query } from '../route.js';
import { named, t } from '../text/index.js';
import { per } from './compare.js';
import type { LinkTo } from './periods.js';

interface Series {
  label: string;
  /** A colour and a pattern, as classes. Without it the figure is only listed under the plot. */
  look?: string;
  filter?: Query;
  read(figures: Figures): number | undefined;
  /** Where its unit is not the plot's. */
  show?(value: number): string;
}

type PlotSpec = Scale & { title: string; series: Series[] };

const HOUR_MS = 36e5;

/** Each series has a pattern of its own as well as a colour. */
const STATUS_LOOKS = {
  done: 'done',
  stopped: 'stopped hatched',
  failed: 'failed crossed',
  waiting: 'waiting dotted',
  running: 'running lined',
  queued: 'queued hollow',
};
const PROOF_LOOKS = { verified: 'done', supported: 'done hatched', claimed: 'running dotted' };
/** For the most frequent reasons. The rest share one look. */
const REASON_LOOKS = ['stopped', 'waiting hatched', 'failed crossed', 'running dotted', 'lined'];
const DECLINED_LOOK = 'queued dotted';
const OTHER_LOOK = 'queued hollow';

const entries = <Table extends object>(table: Table) => Object.entries(table) as [keyof Table & string, string][];

export function Plots({ stats, linkTo }: { stats: Stats; linkTo: LinkTo }): VNode[] {
  return describePlots(stats).map(({ series, ...plot }) => {
    const columns = stats.series.map((point) => ({
      tick: tickText(point, stats.intervalMs),
      parts: series.flatMap(({ label, look, filter, read }) => {
        const value = read(point);
        if (!look || !value) return [];
        const words = `${spanText(point, stats.intervalMs)} · ${label}: ${plot.show(value)}`;
        return { value, look, words, href: linkTo(point, filter) };
      }),
    }));
    return (
      <Plot key={plot.title} {...plot} columns={columns}>
        {series.map(({ label, look, filter, read, show = plot.show }) => {
          const value = read(stats);
          if (!value) return null;
          return (
            <li key={label}>
              <a href={linkTo(stats, filter)}>
                {look && <i class={`fill ${look}`} />}
                {label} <b>{show(value)}</b>
              </a>
            </li>
          );
        })}
      </Plot>
    );
  });
}

function describePlots(stats: Stats): PlotSpec[] {
  const { plots, each, tiles } = t.overview;
  const interval = stats.intervalMs <= 36e5 ? each.hour : stats.intervalMs <= 864e5 ? each.day : each.week;
  const turns = { unit: interval(tiles.turns), show: whole, isCount: true } as const;
  const reasons = Object.keys(stats.byReason).filter((reason) => reason !== 'complete');
  const others = reasons.filter((reason) => reason !== 'declined');
  const [asked, decided, handed] = [{ approvals: 'true' }, { decided: 'true' }, { handoffs: 'true' }];
  const tokens: Series = { label: t.budget.tokens, read: (figures) => figures.tokens, show: compact };
  return [
    {
      ...turns,
      title: plots.status,
      series: entries(STATUS_LOOKS).map(([status, look]) => ({
        label: t.status[status],
        look,
        filter: { status },
        read: ({ byStatus }) => byStatus[status],
      })),
    },
    {
      ...turns,
      title: plots.reasons,
      series: reasons.map((reason) => ({
        label: named(t.reasons, reason),
        look: reason === 'declined' ? DECLINED_LOOK : (REASON_LOOKS[others.indexOf(reason)] ?? OTHER_LOOK),
        filter: { reason },
        read: ({ byReason }) => byReason[reason],
      })),
    },
    {
      ...turns,
      title: plots.proof,
      series: entries(PROOF_LOOKS).map(([proof, look]) => ({
        label: t.goals.states[proof],
        look,
        filter: { proof },
        read: ({ done }) => done[proof],
      })),
    },
    {
      ...turns,
      title: t.doubts.title,
      series: [
        { label: t.filters.doubts, look: 'stopped', filter: { doubts: 'true' }, read: ({ doubts }) => doubts.turns },
        ...Object.keys(stats.doubts.byCode).map(
          (doubt): Series => ({
            label: named(t.doubts.codes, doubt),
            filter: { doubt },
            read: ({ doubts }) => doubts.byCode[doubt],
          }),
        ),
      ],
    },
    stats.costUsd === undefined
      ? {
          title: t.budget.tokens,
          unit: interval(t.budget.tokens),
          show: compact,
          series: [{ ...tokens, look: 'plain' }],
        }
      : {
          title: t.budget.costUsd,
          unit: interval(plots.dollars),
          show: money,
          series: [{ label: t.budget.costUsd, look: 'plain', read: ({ costUsd }) => costUsd }, tokens],
        },
    {
      title: t.budget.steps,
      unit: plots.stepsUnit,
      show: decimal,
      series: [
        { label: tiles.steps, look: 'plain', read: ({ steps, turns }) => per(steps, turns)?.value },
        { label: t.budget.steps, read: ({ steps }) => steps, show: whole },
        { label: t.budget.toolCalls, read: ({ toolCalls }) => toolCalls, show: whole },
      ],
    },
    {
      title: plots.waits,
      unit: plots.waitsUnit,
      ...describeWaits(({ approvals }) => approvals, decided, [
        { label: plots.asked, filter: asked, read: ({ approvals }) => approvals.asked },
        { label: plots.decided, filter: decided, read: ({ approvals }) => approvals.decided },
      ]),
    },
    {
      title: t.handoff.waits,
      unit: t.handoff.waitsUnit,
      ...describeWaits(({ handoffs }) => handoffs, handed, [
        { label: t.handoff.asked, filter: handed, read: ({ handoffs }) => handoffs?.asked },
        { label: t.handoff.answered, filter: handed, read: ({ handoffs }) => handoffs?.answered },
      ]),
    },
    {
      ...turns,
      title: t.feedback.title,
      series: [
        { label: t.feedback.good, look: 'done', filter: { feedback: 'good' }, read: ({ feedback }) => feedback?.good },
        {
          label: t.feedback.bad,
          look: 'failed crossed',
          filter: { feedback: 'bad' },
          read: ({ feedback }) => feedback?.bad,
        },
      ],
    },
  ];
}

function describeWaits(
  pick: (figures: Figures) => WaitFigures | undefined,
  filter: Query,
  counts: Series[],
): Omit<PlotSpec, 'title' | 'unit'> {
  const { plots } = t.overview;
  return {
    show: duration,
    sizeFor: (highest) => [HOUR_MS, 6e4, 1e3].find((size) => highest >= size) ?? 1,
    series: [
      { label: plots.median, look: 'waiting', filter, read: (figures) => pick(figures)?.medianMs },
      { label: plots.p90, filter, read: (figures) => pick(figures)?.p90Ms },
      { label: plots.longest, filter, read: (figures) => pick(figures)?.maxMs },
      ...counts.map((count) => ({ ...count, show: whole })),
    ],
  };
}

const DAY = { month: 'short', day: 'numeric' } as const;
const TIME = { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;

/** The middle of a day has the right date even where summer time has moved its start. */
const middleOf = ({ since, until }: StatsPoint): number => (since + until) / 2;

function tickText(point: StatsPoint, intervalMs: number): string {
  if (intervalMs <= HOUR_MS) return new Date(point.since).toLocaleTimeString(t.code, TIME);
  return new Date(intervalMs > 24 * HOUR_MS ? point.since : middleOf(point)).toLocaleDateString(t.code, DAY);
}

function spanText(point: StatsPoint, intervalMs: number): string {
  const { since, until } = point;
  if (intervalMs <= HOUR_MS) return new Date(since).toLocaleString(t.code, { ...DAY, ...TIME });
  if (intervalMs > 24 * HOUR_MS) return new Intl.DateTimeFormat(t.code, DAY).formatRange(since, until - 1);
  return tickText(point, intervalMs);
}
