// One step: the state when it was over, and the prompt that the model was sent. Both are rebuilt from the log.
import type { VNode } from 'preact';
import type { Evidence } from '../../core/contracts/outcome.js';
import type { State } from '../../core/log/state.js';
import { outcomeOf } from '../../core/outcome/report.js';
import { duration, money, percent, whole } from '../format.js';
import type { Step } from '../log/story.js';
import { Dialog } from '../parts/dialog.js';
import { Icon } from '../parts/icon.js';
import { t } from '../text/index.js';
import { Budget } from './budget.js';
import { Goals } from './goals.js';
import { Prompt } from './prompt.js';

export type Tab = 'state' | 'prompt';

interface Props {
  step: Step;
  last: number;
  tab: Tab;
  /** The format of the run's log. */
  format: number;
  isOperator: boolean;
  onSelect(step: number | undefined, tab?: Tab): void;
  onQuote(evidence: Evidence): void;
}

export function Inspector({ step, last, tab, format, isOperator, onSelect, onQuote }: Props): VNode {
  const { model, usage, ms } = step.reply;
  const help =
    tab === 'prompt' && step.reply.promptForms?.includes('template') ? 'templateHelp' : (`${tab}Help` as const);
  const move = (by: number): void => onSelect(Math.min(last, Math.max(1, step.number + by)), tab);
  const arrow = (by: number, label: string, isAtEnd: boolean): VNode => (
    <button type="button" class="quiet square" aria-label={label} aria-disabled={isAtEnd} onClick={() => move(by)}>
      <Icon name={by < 0 ? 'left' : 'right'} />
    </button>
  );
  return (
    <Dialog
      kind="drawer"
      title={t.timeline.step(step.number)}
      tools={[arrow(-1, t.step.previous, step.number === 1), arrow(1, t.step.next, step.number === last)]}
      onClose={() => onSelect(undefined)}
      onKeyDown={({ key }) => (key === 'ArrowLeft' || key === 'ArrowRight') && move(key === 'ArrowLeft' ? -1 : 1)}
    >
      <p class="about">
        <span>{model}</span>
        <span>
          {t.step.usage(`${usage.estimated ? '≈' : ''}${whole(usage.inputTokens)}`, whole(usage.outputTokens))}
        </span>
        {usage.costUsd !== undefined && <span>{money(usage.costUsd)}</span>}
        <span>{duration(ms)}</span>
      </p>
      <div class="tabs">
        <div class="segments">
          {(['state', 'prompt'] as const).map((name) => (
            <button key={name} type="button" aria-pressed={tab === name} onClick={() => onSelect(step.number, name)}>
              {t.step[name]}
            </button>
          ))}
        </div>
        <small>{t.step[help]}</small>
      </div>
      {tab === 'prompt' ? (
        <Prompt key={step.number} {...{ step, format, isOperator }} />
      ) : (
        <>
          <Goals state={step.after} onQuote={onQuote} />
          <Progress state={step.after} />
          <Budget state={step.after} />
        </>
      )}
    </Dialog>
  );
}

function Progress({ state }: { state: State }): VNode {
  const { latestSummary, evidenceGain, failures, retryCount, availableTools } = outcomeOf(state).progress;
  const rows: [label: string, value: string, isCode?: true][] = [
    [t.run.latest, latestSummary, true],
    [t.step.gain, percent(evidenceGain)],
    [t.step.failures, whole(failures)],
    [t.step.retries, whole(retryCount)],
    [t.step.tools, availableTools.join(', '), true],
  ];
  return (
    <section class="card panel" aria-label={t.step.progress}>
      <h2>{t.step.progress}</h2>
      <dl class="sections">
        {rows.map(([label, value, isCode]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd class={isCode && value ? 'mono' : undefined}>{value || t.none}</dd>
          </div>
        ))}
      </dl>
    </section>
  );
}
