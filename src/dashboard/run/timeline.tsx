import { Fragment, type VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { signature } from '../../core/base/json.js';
import { LongText } from '../parts/basics.js';
import { Icon } from '../parts/icon.js';
import { named, t } from '../text/index.js';
import { Call, type Quoted } from './call.js';
import { Notes } from './notes.js';
import type { Step, Story } from './story.js';

export interface Focus extends Quoted {
  step: number;
}

interface Props {
  story: Story;
  isOperator: boolean;
  /** The step that is among those drawn at first. */
  selected: number | undefined;
  focus: Focus | undefined;
  onSelect(step: number): void;
}

/** How many steps are drawn at first, and added at each request for more. */
const PAGE = 50;
/** How many new steps of a live run are added before the reader has to ask for more. */
const MOST_ADDED = 500;

interface Shown {
  from: number;
  to: number;
}

/** The last one or two pages, or else the steps around `wanted`. */
function shownAround(last: number, wanted = last): Shown {
  const from = Math.max(0, Math.floor(last / PAGE - 1)) * PAGE + 1;
  if (wanted >= from) return { from, to: last + MOST_ADDED };
  const near = Math.max(1, wanted - PAGE / 2);
  return { from: near, to: near + PAGE };
}

/** A step that is drawn stays drawn, as the same element, until the reader goes to another part of the run. */
export function Timeline({ story, isOperator, selected, focus, onSelect }: Props): VNode {
  const { steps, state } = story;
  const [{ from, to }, setShown] = useState(() => shownAround(steps.length, selected));
  /** The first steps of the loops that the reader has folded away. */
  const [folded, setFolded] = useState<number[]>([]);
  const later = steps.length - to;
  const loops = findLoops(story);

  useLayoutEffect(() => {
    if (!focus) return;
    setFolded([]);
    if (focus.step < from || focus.step > to) setShown(shownAround(steps.length, focus.step));
  }, [focus]);

  function row(step: Step): VNode {
    const loop = loops.find((each) => each.from <= step.number && step.number <= each.to);
    const isFirst = !loop || step.number === Math.max(loop.from, from);
    const isOpen = !loop || !folded.includes(loop.from);
    const look = loop ? (step.number === Math.min(loop.to, to) ? 'looped last' : 'looped') : '';
    const toggle = (start: number, open: boolean): void =>
      setFolded((starts) => starts.filter((other) => other !== start).concat(open ? [] : start));
    // A loop's steps stand beside its heading and not inside it, so that finding a loop does not draw them anew.
    return (
      <Fragment key={step.number}>
        {(isFirst || isOpen) && <Notes notes={step.notes} isLooped={!isFirst} />}
        {loop && isFirst && <LoopHeading loop={loop} isOpen={isOpen} onToggle={(open) => toggle(loop.from, open)} />}
        {isOpen && <Row {...{ step, focus, onSelect, look, isOperator }} isRunning={state.status === 'running'} />}
      </Fragment>
    );
  }

  return (
    <section class="card panel timeline" aria-label={t.timeline.title}>
      <h2>
        {t.timeline.title}
        <small>{t.timeline.steps(steps.length)}</small>
      </h2>
      {from > 1 && (
        <button type="button" class="more" onClick={() => setShown({ from: Math.max(1, from - PAGE), to })}>
          {t.timeline.earlier(from - 1)}
        </button>
      )}
      {steps.slice(from - 1, to).map(row)}
      {later > 0 ? (
        <button
          type="button"
          class="more"
          onClick={() => setShown({ from, to: later > PAGE ? to + PAGE : steps.length + MOST_ADDED })}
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

function LoopHeading({
  loop,
  isOpen,
  onToggle,
}: {
  loop: Loop;
  isOpen: boolean;
  onToggle(open: boolean): void;
}): VNode {
  return (
    <details class="loop" open={isOpen} onToggle={(event) => onToggle(event.currentTarget.open)}>
      <summary>
        <Icon name="loop" />
        <b>{named(t.timeline.loops, loop.guard)}</b>
        <span>{t.timeline.range(loop.from, loop.to)}</span>
        <code>{loop.tools.join(' → ')}</code>
      </summary>
    </details>
  );
}

function Row(
  props: Pick<Props, 'focus' | 'onSelect' | 'isOperator'> & { step: Step; look: string; isRunning: boolean },
): VNode {
  const { step, focus, onSelect } = props;
  const { reasoning, providerCalls, text } = step.reply;
  return (
    <div class={`entry step ${props.look}`}>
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
        {providerCalls && (
          <details class="aside">
            <summary>{t.timeline.providerCalls}</summary>
            <LongText text={JSON.stringify(providerCalls, null, 2)} code />
          </details>
        )}
        {text && <LongText text={text} most={600} />}
        {step.calls.map((entry) => (
          <Call
            key={entry.call.id}
            entry={entry}
            isRunning={props.isRunning}
            isOperator={props.isOperator}
            quoted={focus?.call === entry.call.id ? focus : undefined}
          />
        ))}
      </div>
    </div>
  );
}

/** Steps in a row that a guard's findings tie together. */
interface Loop {
  guard: string;
  from: number;
  to: number;
  tools: string[];
}

const signaturesOf = ({ calls }: Step): string[] =>
  calls.flatMap(({ call, index }) => (index === undefined ? [] : signature(call)));

function findLoops({ steps, traced, findings }: Story): Loop[] {
  const guards = new Map<number, string>();
  for (const { guard, calls } of findings) {
    for (const index of calls) guards.set(traced[index - 1]?.step ?? 0, guard);
  }
  const spans: Loop[] = [];
  for (const step of steps) {
    const guard = guards.get(step.number);
    if (guard === undefined) continue;
    const last = spans.at(-1);
    if (last?.to === step.number - 1 && !opensTurn(step)) Object.assign(last, { guard, to: step.number });
    else spans.push({ guard, from: step.number, to: step.number, tools: [] });
  }
  const loops = spans.filter(({ from, to }) => to > from);
  for (const [place, loop] of loops.entries()) {
    // A finding names the laps that repeated. The first lap, which they repeat, belongs with them.
    const members = steps.slice(loop.from - 1, loop.to);
    const made = new Set(members.flatMap(signaturesOf));
    while (loop.from - 1 > (loops[place - 1]?.to ?? 0) && !opensTurn(steps[loop.from - 1] as Step)) {
      if (!signaturesOf(steps[loop.from - 2] as Step).some((call) => made.has(call))) break;
      loop.from--;
    }
    const calls = steps.slice(loop.from - 1, loop.to).flatMap((step) => step.calls);
    loop.tools = [...new Set(calls.flatMap(({ call, index }) => (index === undefined ? [] : call.tool)))];
  }
  return loops;
}

function opensTurn({ notes }: Step): boolean {
  return notes.some(({ type }) => type === 'user_message');
}
