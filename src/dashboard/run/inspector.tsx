// One step: the state when it was over, and the prompt that the model was sent. Both are rebuilt from the log.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { money, percent, whole } from '../../core/base/numbers.js';
import { oneLine } from '../../core/base/text.js';
import type { FileRef, Message } from '../../core/contracts/model.js';
import type { Evidence } from '../../core/contracts/outcome.js';
import { filesOf } from '../../core/contracts/parts.js';
import { buildPrompt, type State } from '../../core/log/state.js';
import { messageText } from '../../core/log/transcript.js';
import { buildOutcome } from '../../core/outcome/report.js';
import { inTextForm } from '../../models/text-form.js';
import { duration } from '../format.js';
import { LongText } from '../parts/basics.js';
import { Dialog } from '../parts/dialog.js';
import { Files } from '../parts/files.js';
import { Icon } from '../parts/icon.js';
import { t } from '../text/index.js';
import { Budget, Goals } from './panels.js';
import type { Step } from './story.js';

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
  const { latestSummary, evidenceGain, failures, retryCount, availableTools } = buildOutcome(state).progress;
  const rows: [label: string, value: string, isCode?: true][] = [
    [t.run.latest, latestSummary, true],
    [t.step.gain, percent(evidenceGain)],
    [t.step.failures, whole(failures)],
    [t.step.retries, whole(retryCount)],
    [t.step.tools, oneLine(availableTools.join(', '), 400), true],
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

const MESSAGES = 40;

/** It is rebuilt from the log by the code that built it for the model. */
function Prompt({ step, format, isOperator }: { step: Step; format: number; isOperator: boolean }): VNode {
  const forms = step.reply.promptForms;
  const given = buildPrompt(step.before);
  const { instructions, tools, messages } = forms?.includes('text') ? inTextForm(given) : given;
  const isFormUnknown = !forms && format === 1 && tools.length > 0;
  const [count, setCount] = useState(MESSAGES);
  if (step.reply.direct) return <p class="soft">{t.step.direct}</p>;
  const hidden = Math.max(0, messages.length - count);
  return (
    <div class="prompt">
      {forms?.map((form) => (
        <p key={form} class="soft">
          {t.step.forms[form]}
        </p>
      ))}
      {isFormUnknown && <p class="soft">{t.step.forms.unknown}</p>}
      {!isOperator && <p class="soft">{t.step.hidden}</p>}
      {isOperator && instructions && (
        <article class="card">
          <h3>{t.step.instructions}</h3>
          <LongText text={instructions} most={400} />
        </article>
      )}
      {isOperator && tools.length > 0 && (
        <details class="card aside">
          <summary>{`${t.step.tools} · ${tools.length}`}</summary>
          <LongText text={JSON.stringify(tools, null, 2)} code />
        </details>
      )}
      {hidden > 0 && (
        <button type="button" class="more" onClick={() => setCount(count * 3)}>
          {t.step.earlier(hidden)}
        </button>
      )}
      {messages.slice(hidden).map((message, place) => (
        <Said key={hidden + place} message={message} />
      ))}
    </div>
  );
}

function Said({ message }: { message: Message<FileRef> }): VNode {
  const role = message.role === 'user' && message.notice ? 'notice' : message.role;
  const text = message.role === 'assistant' ? message.text : messageText(message);
  return (
    <article class={`card from-${role}`}>
      <h3>
        {t.step.roles[role]}
        {message.role === 'tool' && <code>{message.tool}</code>}
      </h3>
      {message.role === 'assistant' && message.reasoning && (
        <details class="aside">
          <summary>{t.timeline.reasoning}</summary>
          <LongText text={message.reasoning} />
        </details>
      )}
      {text && <LongText text={text} most={1200} code={role === 'tool'} />}
      <Files files={filesOf(message)} />
      {message.role === 'assistant' &&
        message.calls.map(({ id, tool, args }) => (
          <LongText key={id} text={`${tool} ${JSON.stringify(args)}`} most={1200} code />
        ))}
    </article>
  );
}
