import type { VNode } from 'preact';
import type { Outcome } from '../../core/contracts/outcome.js';
import { Icon } from '../parts/icon.js';
import { LongText } from '../parts/long-text.js';
import { Request } from '../parts/request.js';
import { named, t } from '../text/index.js';

export function Account({ outcome, canAct }: { outcome: Outcome; canAct: boolean }): VNode {
  const { runId, status, reason, text, output, pending, progress, loopTerminated } = outcome;
  const isMoving = status === 'queued' || status === 'running';
  const sections = sectionsOf(outcome);
  return (
    <section class={`card account ${status}`} aria-label={t.run.account}>
      <header aria-live="polite">
        <span class="badge">
          <Icon name={status} />
        </span>
        <div>
          <h2>
            <b>{t.status[status]}</b>
            {!isMoving && <span>{named(t.reasons, reason.code)}</span>}
          </h2>
          {loopTerminated && status !== 'done' && <p class="soft">{reason.message}</p>}
        </div>
      </header>
      {status === 'waiting' &&
        pending.map((request) => <Request key={request.id} runId={runId} request={request} canAct={canAct} />)}
      {loopTerminated && text && <LongText text={text} most={2000} />}
      {output !== undefined && <LongText text={JSON.stringify(output, null, 2)} code />}
      {isMoving && progress.latestSummary && <Sections sections={[[t.run.latest, [progress.latestSummary]]]} />}
      {sections.length > 0 && <Sections sections={sections} />}
      <dl class="facts">
        {(['goalComplete', 'loopTerminated', 'runCompleted'] as const).map((fact) => (
          <div key={fact}>
            <dt>{t.run[fact]}</dt>
            <dd class={outcome[fact] ? 'done' : 'queued'}>
              <Icon name={outcome[fact] ? 'check' : 'cross'} />
              {outcome[fact] ? t.yes : t.no}
            </dd>
          </div>
        ))}
      </dl>
    </section>
  );
}

type Section = [title: string, lines: string[]];

function Sections({ sections }: { sections: Section[] }): VNode {
  return (
    <dl class="sections">
      {sections.map(([title, lines]) => (
        <div key={title}>
          <dt>{title}</dt>
          {lines.map((line) => (
            <dd class={/^[\w-]+\(/.test(line) ? 'mono' : undefined} title={line}>
              {line}
            </dd>
          ))}
        </div>
      ))}
    </dl>
  );
}

/** The runtime's own account follows the model's words in `answer`: the reason, then headed lines and lists. */
function sectionsOf({ status, answer, text }: Outcome): Section[] {
  if (status !== 'stopped' && status !== 'failed') return [];
  const sections: Section[] = [];
  for (const line of answer.slice(text.length).trim().split('\n').slice(1)) {
    const [, title, rest] = /^(?!- )(.+?)[:：]\s*(.*)$/.exec(line) ?? [];
    if (title) sections.push([title, rest ? [rest] : []]);
    else sections.at(-1)?.[1].push(line.replace(/^- /, ''));
  }
  return sections;
}
