// Stacked columns, over time or over a run's steps. Every part of a column is a link.
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { t } from '../text/index.js';

export interface Column {
  /** Written under the column, if there is room. */
  tick: string;
  parts: Part[];
  /** The look of a dot above the column. */
  mark?: string;
}

export interface Part {
  value: number;
  /** A colour and a pattern, as classes. */
  look: string;
  /** Says what the part shows. */
  words: string;
  href: string;
  onClick?(event: MouseEvent): void;
}

export interface Scale {
  /** What the vertical axis measures. */
  unit: string;
  show(value: number): string;
  /** The axis ends at a round number of this size, which is chosen for the highest column. Default 1. */
  sizeFor?(highest: number): number;
  /** Where the axis ends, whatever the columns. */
  top?: number;
  isCount?: true;
}

const MOST_TICKS = 5;

/** `children` are the items of the legend. */
export function Plot(props: Scale & { title: string; columns: Column[]; children?: ComponentChildren }): VNode {
  const { title, unit, columns, show } = props;
  const [reading, setReading] = useState<string>();
  const highest = Math.max(0, ...columns.map(({ parts }) => parts.reduce((sum, { value }) => sum + value, 0)));
  const size = props.sizeFor?.(highest) ?? 1;
  const top = props.top ?? 2 * roundUp((highest || 1) / size / 2, props.isCount) * size;
  const every = Math.ceil(columns.length / MOST_TICKS);
  // The Tab key stops at one link of the plot, and the arrow keys reach the others.
  const entry = columns.findLast(({ parts }) => parts.length > 0)?.parts[0];

  return (
    <section class="card panel plot" aria-label={title}>
      <h2>{title}</h2>
      <p class="unit">
        <span>{unit}</span>
        <b>{reading}</b>
      </p>
      {entry ? (
        <div class="frame">
          <div class="scale" aria-hidden="true">
            <span>{show(top)}</span>
            <span>{show(top / 2)}</span>
            <span>0</span>
          </div>
          <ol class="columns" aria-label={t.charts.keys} onKeyDown={moveFocus}>
            {columns.map(({ tick, parts, mark }, place) => (
              <li key={place}>
                {parts.map((part) => (
                  // biome-ignore lint/a11y/useAnchorContent: it is a bar, and its label says what it shows.
                  <a
                    class={`fill ${part.look}`}
                    href={part.href}
                    style={{ height: `${(100 * part.value) / top}%` }}
                    aria-label={part.words}
                    tabIndex={part === entry ? 0 : -1}
                    onClick={part.onClick}
                    onFocus={() => setReading(part.words)}
                    onPointerEnter={() => setReading(part.words)}
                    onBlur={() => setReading(undefined)}
                    onPointerLeave={() => setReading(undefined)}
                  />
                ))}
                {mark && <i class={`fill dot ${mark}`} />}
                {(columns.length - 1 - place) % every === 0 && <span>{tick}</span>}
              </li>
            ))}
          </ol>
        </div>
      ) : (
        <p class="nothing">{t.none}</p>
      )}
      <ul class="legend">{props.children}</ul>
    </section>
  );
}

/** ← and → go through the columns, and ↑ and ↓ through a column. */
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
