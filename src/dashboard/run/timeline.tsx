import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { type Loop, loopsOf } from '../log/loops.js';
import type { Step, Story } from '../log/story.js';
import { Icon } from '../parts/icon.js';
import { LongText } from '../parts/long-text.js';
import { named, t } from '../text/index.js';
import { Call, type Quoted } from './call.js';
import { Notes } from './notes.js';

export interface Focus extends Quoted {
  step: number;
}

interface Props {
  story: Story;
  focus: Focus | undefined;
  onSelect(step: number): void;
}

/** How many steps are drawn at first, and added at each request for more. */
const PAGE = 50;

export function Timeline({ story, focus, onSelect }: Props): VNode {
  const { steps, state } = story;
  const [asked, setAsked] = useState<{ focus?: Focus; from: number; to: number }>();
  const near = focus && Math.max(1, focus.step - PAGE / 2);
  // Unless the reader chose a place, it follows the run's end, and drops old steps only a page at a time.
  const latest = { from: Math.max(0, Math.floor(steps.length / PAGE - 1)) * PAGE + 1, to: Infinity };
  const natural = near && focus.step < latest.from ? { from: near, to: near + PAGE } : latest;
  const { from, to } = asked && asked.focus === focus ? asked : natural;
  const later = steps.length - to;

  const loops = loopsOf(story);
  const groups: { loop?: Loop; steps: Step[] }[] = [];
  for (const step of steps.slice(from - 1, to)) {
    const loop = loops.find((each) => each.from <= step.number && step.number <= each.to);
    if (loop && groups.at(-1)?.loop === loop) groups.at(-1)?.steps.push(step);
    else groups.push({ loop, steps: [step] });
  }
  const row = (step: Step, hasNotes = true): VNode => (
    <Row key={step.number} {...{ step, focus, onSelect, hasNotes }} isRunning={state.status === 'running'} />
  );

  return (
    <section class="card panel timeline" aria-label={t.timeline.title}>
      <h2>
        {t.timeline.title}
        <small>{t.timeline.steps(steps.length)}</small>
      </h2>
      {from > 1 && (
        <button type="button" class="more" onClick={() => setAsked({ focus, from: Math.max(1, from - PAGE), to })}>
          {t.timeline.earlier(from - 1)}
        </button>
      )}
      {groups.map(({ loop, steps: members }) => {
        const first = members[0] as Step;
        if (!loop) return row(first);
        return (
          <div key={`loop ${loop.from}`}>
            <Notes notes={first.notes} />
            <details class="loop" open>
              <summary>
                <Icon name="loop" />
                <b>{named(t.timeline.loops, loop.guard)}</b>
                <span>{t.timeline.range(loop.from, loop.to)}</span>
                <code>{loop.tools.join(' → ')}</code>
              </summary>
              {members.map((step) => row(step, step !== first))}
            </details>
          </div>
        );
      })}
      {later > 0 ? (
        <button
          type="button"
          class="more"
          onClick={() => setAsked({ focus, from, to: later > PAGE ? to + PAGE : Infinity })}
        >
          {t.timeline.later(later)}
        </button>
      ) : (
        <Notes notes={story.notes} />
      )}
      {!state.halt && later <= 0 && state.calls.open.length === 0 && (
        <div class={`entry note ${state.status}`}>
          <span class="node">
            <Icon name={state.status} />
          </span>
          <p>{state.status === 'running' ? t.timeline.thinking : t.status.queued}</p>
        </div>
      )}
    </section>
  );
}

function Row(props: Omit<Props, 'story'> & { step: Step; hasNotes: boolean; isRunning: boolean }): VNode {
  const { step, focus, onSelect } = props;
  const { reasoning, text } = step.reply;
  return (
    <>
      {props.hasNotes && <Notes notes={step.notes} />}
      <div class="entry step">
        <button
          type="button"
          class="node"
          aria-label={t.timeline.step(step.number)}
          title={t.timeline.inspect}
          onClick={() => onSelect(step.number)}
        >
          {step.number}
        </button>
        <div>
          {reasoning && (
            <details class="aside">
              <summary>{t.timeline.reasoning}</summary>
              <LongText text={reasoning} />
            </details>
          )}
          {text && <LongText text={text} most={600} />}
          {step.calls.map((entry) => (
            <Call
              key={entry.call.id}
              entry={entry}
              isRunning={props.isRunning}
              quoted={focus?.call === entry.call.id ? focus : undefined}
            />
          ))}
        </div>
      </div>
    </>
  );
}
