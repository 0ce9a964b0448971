// Stacked columns over time. Every part of a column is a link to its runs.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Figures, Stats, StatsPoint } from '../../core/contracts/stats.js';
import type { Query } from '../route.js';
import { t } from '../text/index.js';
import type { LinkTo } from './links.js';

export interface Series {
  label: string;
  /** A colour and a pattern, as classes. Without it the figure is only listed under the plot. */
  look?: string;
  filter?: Query;
  read(figures: Figures): number | undefined;
  /** Where its unit is not the plot's. */
  show?(value: number): string;
}

export interface PlotSpec {
  title: string;
  /** What the vertical axis measures. */
  unit: string;
  series: Series[];
  show(value: number): string;
  /** The axis ends at a round number of this size, which is chosen for the highest column. Default 1. */
  sizeFor?(highest: number): number;
  isCount?: true;
}

const HOUR_MS = 36e5;
const MOST_LABELS = 5;

export function Plot({ stats, linkTo, ...spec }: PlotSpec & { stats: Stats; linkTo: LinkTo }): VNode {
  const { title, unit, series, show } = spec;
  const [reading, setReading] = useState<string>();
  const drawn = series.filter(({ look }) => look);
  const columns = stats.series.map((point) => ({
    point,
    parts: drawn.map((each) => ({ ...each, value: each.read(point) ?? 0 })).filter(({ value }) => value > 0),
  }));
  const highest = Math.max(0, ...columns.map(({ parts }) => parts.reduce((sum, { value }) => sum + value, 0)));
  const size = spec.sizeFor?.(highest) ?? 1;
  const half = roundUp(highest / size / 2, spec.isCount) * size;
  const every = Math.ceil(columns.length / MOST_LABELS);
  // The Tab key stops at one link of the plot, and the arrow keys reach the others.
  const entry = columns.findLast(({ parts }) => parts.length > 0)?.parts[0];

  return (
    <section class="card panel plot" aria-label={title}>
      <h2>{title}</h2>
      <p class="unit">
        <span>{unit}</span>
        <b>{reading}</b>
      </p>
      {highest === 0 ? (
        <p class="nothing">{t.overview.none}</p>
      ) : (
        <div class="frame">
          <div class="scale" aria-hidden="true">
            <span>{show(2 * half)}</span>
            <span>{show(half)}</span>
            <span>0</span>
          </div>
          <ol class="columns" aria-label={t.overview.keys} onKeyDown={moveFocus}>
            {columns.map(({ point, parts }, place) => (
              <li key={place}>
                {parts.map((part) => {
                  const words = `${spanText(point, stats.intervalMs)} · ${part.label}: ${show(part.value)}`;
                  return (
                    // biome-ignore lint/a11y/useAnchorContent: it is a bar, and its label says what it shows.
                    <a
                      key={part.label}
                      class={`fill ${part.look}`}
                      href={linkTo(point, part.filter)}
                      style={{ height: `${(50 * part.value) / half}%` }}
                      aria-label={words}
                      tabIndex={part === entry ? 0 : -1}
                      onFocus={() => setReading(words)}
                      onPointerEnter={() => setReading(words)}
                      onBlur={() => setReading(undefined)}
                      onPointerLeave={() => setReading(undefined)}
                    />
                  );
                })}
                {(columns.length - 1 - place) % every === 0 && <time>{tickText(point, stats.intervalMs)}</time>}
              </li>
            ))}
          </ol>
        </div>
      )}
      <ul class="legend">
        {series.map((each) => {
          const value = each.read(stats);
          if (!value) return null;
          return (
            <li key={each.label}>
              <a href={linkTo(stats, each.filter)}>
                {each.look && <i class={`fill ${each.look}`} />}
                {each.label} <b>{(each.show ?? show)(value)}</b>
              </a>
            </li>
          );
        })}
      </ul>
    </section>
  );
}

/** ← and → go through time, and ↑ and ↓ through a column. */
function moveFocus(event: KeyboardEvent): void {
  const link = event.target as HTMLElement;
  const columns = [...(event.currentTarget as HTMLElement).children]
    .map((column) => [...column.querySelectorAll<HTMLElement>('a')])
    .filter((links) => links.length > 0);
  const x = columns.findIndex((links) => links.includes(link));
  const y = columns[x]?.indexOf(link) ?? 0;
  const moves: Record<string, [x: number, y: number]> = {
    ArrowLeft: [x - 1, y],
    ArrowRight: [x + 1, y],
    ArrowUp: [x, y + 1],
    ArrowDown: [x, y - 1],
    Home: [0, y],
    End: [columns.length - 1, y],
  };
  const move = moves[event.key];
  if (!move || event.altKey || event.metaKey) return;
  event.preventDefault();
  const links = columns[move[0]] ?? [];
  links[Math.min(move[1], links.length - 1)]?.focus();
}

function roundUp(value: number, isCount: boolean | undefined): number {
  const unit = 10 ** Math.floor(Math.log10(value));
  const round = ([1, 1.5, 2, 2.5, 3, 4, 5, 6, 8].find((factor) => factor * unit >= value) ?? 10) * unit;
  return isCount ? Math.ceil(round) : round;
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
