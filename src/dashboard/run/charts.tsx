// Gain and context by step. A column opens its step.
import type { VNode } from 'preact';
import { compact, percent, whole } from '../../core/base/numbers.js';
import { type Column, Plot } from '../parts/plot.js';
import { runLink } from '../route.js';
import { t } from '../text/index.js';
import type { Step } from './story.js';

/** In a longer run, neighbouring steps share a column. */
const MOST_COLUMNS = 80;

const CHARTS = {
  gain: {
    scale: { show: percent, top: 1 },
    show: percent,
    mark: ['warning', 'stopped'],
    isMarked: (step: Step) => step.calls.some(({ findings }) => findings.length > 0),
    read(steps: Step[]) {
      const gains = steps.flatMap(({ calls }) => calls.flatMap(({ result }) => result?.gain ?? []));
      return gains.length > 0 ? gains.reduce((sum, gain) => sum + gain) / gains.length : undefined;
    },
  },
  context: {
    scale: { show: compact },
    show: whole,
    mark: ['compaction', 'waiting'],
    isMarked: (step: Step) => step.notes.some(({ type }) => type === 'compacted'),
    read: (steps: Step[]) => Math.max(...steps.map(({ reply }) => reply.usage.inputTokens)),
  },
} as const;

export function Charts(props: { runId: string; steps: Step[]; onSelect(step: number): void }): VNode {
  const { runId, steps, onSelect } = props;
  const size = Math.ceil(steps.length / MOST_COLUMNS);
  const groups = Array.from({ length: Math.ceil(steps.length / size) }, (_, place) =>
    steps.slice(place * size, (place + 1) * size),
  );

  function draw(name: keyof typeof CHARTS): VNode {
    const { scale, show, isMarked, read } = CHARTS[name];
    const [markName, markLook] = CHARTS[name].mark;
    const columns = groups.map((group, place): Column => {
      const [first, last] = [place * size + 1, place * size + group.length];
      const marked = group.find(isMarked);
      const step = marked?.number ?? first;
      const value = read(group);
      const column = { tick: String(last), mark: marked && markLook };
      if (value === undefined) return { ...column, parts: [] };
      const words = `${t.timeline.range(first, last)} · ${show(value)}${marked ? ` · ${t.charts[markName]}` : ''}`;
      function onClick(event: MouseEvent): void {
        event.preventDefault();
        onSelect(step);
      }
      return { ...column, parts: [{ value, look: 'plain', words, href: runLink(runId, { step }), onClick }] };
    });
    return (
      <Plot {...scale} title={t.charts[name]} unit={t.charts[`${name}Help`]} columns={columns}>
        {columns.some(({ mark }) => mark) && (
          <li>
            <i class={`fill dot ${markLook}`} />
            {t.charts[markName]}
          </li>
        )}
      </Plot>
    );
  }
  return <div class="charts">{[draw('gain'), draw('context')]}</div>;
}
