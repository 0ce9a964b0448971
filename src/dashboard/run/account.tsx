import type { VNode } from 'preact';
import type { Outcome } from '../../core/contracts/outcome.js';
import type { AccountSection as Section } from '../../core/contracts/turns.js';
import { localeOfRun, type State } from '../../core/log/state.js';
import { accountOf } from '../../core/outcome/account.js';
import { PHRASES } from '../../core/wording/to-user.js';
import type { Me } from '../../server/responses.js';
import { explain } from '../api.js';
import { Problem } from '../parts/basics.js';
import { Icon } from '../parts/icon.js';
import { LongText } from '../parts/long-text.js';
import { useCards } from '../requests/cards.js';
import { Request } from '../requests/request.js';
import { named, t } from '../text/index.js';
import { Changes } from './changes.js';
import { Continue, ContinueWithLimit } from './controls.js';
import { Doubts } from './doubts.js';
import { raiseFor } from './raise.js';
import { TurnHeading } from './turn-heading.js';

interface Props {
  me: Me;
  state: State;
  outcome: Outcome;
  canResume: boolean;
  onCall(call: string): void;
}

export function Account({ me, state, outcome, canResume, onCall }: Props): VNode {
  const { runId, status, reason, pending, loopTerminated } = outcome;
  const isMoving = status === 'queued' || status === 'running';
  const { cards, error, reply } = useCards(
    status === 'waiting' && pending.length > 0 ? [{ runId, seq: state.seq }] : [],
  );
  const raise = me.agent && raiseFor(state, me.agent.limits, me.operator);
  const canContinue = canResume && loopTerminated && reason.recoverable;
  return (
    <section class={`card account ${status}`} aria-label={t.run.account}>
      {state.tally.turn > 1 && <TurnHeading turn={state.tally.turn} task={state.turn.task} usage={outcome.usage} />}
      <header aria-live="polite">
        <span class="badge">
          <Icon name={status} />
        </span>
        <div>
          <h2>
            <b>{t.status[status]}</b>
            {!isMoving && <span>{named(t.reasons, reason.code)}</span>}
          </h2>
          <Explanation outcome={outcome} />
        </div>
        {canContinue && !raise && <Continue outcome={outcome} />}
      </header>
      {canContinue && raise && <ContinueWithLimit key={state.seq} runId={runId} raise={raise} />}
      {cards.map((card) => (
        <Request key={card.key} me={me} card={card} reply={(decision) => reply(card, decision)} />
      ))}
      <Problem>{!!error && cards.length === 0 && explain(error)}</Problem>
      <Ending {...{ state, outcome, onCall }} />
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

export function Explanation({ outcome: { loopTerminated, status, reason, aborter } }: { outcome: Outcome }): VNode {
  return (
    <>
      {loopTerminated && status !== 'done' && <p class="soft">{reason.message}</p>}
      {aborter && <p class="soft">{t.run.abortedBy(aborter)}</p>}
    </>
  );
}

/** A turn's answer, doubts, changes and account. */
export function Ending({ state, outcome, onCall }: Pick<Props, 'state' | 'outcome' | 'onCall'>): VNode {
  const { status, text, output, progress, loopTerminated } = outcome;
  const isMoving = !state.halt && !loopTerminated;
  // A question is shown as a request, and is no fault of the run.
  const doubts = outcome.doubts.filter(({ code }) => code !== 'asks_user' || status !== 'waiting');
  const sections = sectionsOf(state, outcome);
  return (
    <>
      {loopTerminated && text && <LongText text={text} most={2000} />}
      {output !== undefined && <LongText text={JSON.stringify(output, null, 2)} code />}
      {!isMoving && <Doubts doubts={doubts} onCall={onCall} />}
      <Changes changes={outcome.changes} onCall={onCall} />
      {isMoving && progress.latestSummary && (
        <Sections sections={[{ title: t.run.latest, lines: [progress.latestSummary] }]} />
      )}
      {sections.length > 0 && <Sections sections={sections} />}
    </>
  );
}

type Listing = Pick<Section, 'title' | 'lines'>;

function Sections({ sections }: { sections: Listing[] }): VNode {
  return (
    <dl class="sections">
      {sections.map(({ title, lines }) => (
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

/** The lists of doubts and of changes say what these sections do. */
const SHOWN_ABOVE = new Set<Section['kind']>(['reason', 'doubts', 'changed', 'uncertain', 'pending', 'notRun']);

function sectionsOf(state: State, { status, reason }: Outcome): Listing[] {
  if (status !== 'stopped' && status !== 'failed') return [];
  const { nothing } = PHRASES[localeOfRun(state)];
  return accountOf(state, { status, reason, text: '' })
    .filter(({ kind }) => !SHOWN_ABOVE.has(kind))
    .map(({ title, lines }) => ({ title, lines: lines.length > 0 ? lines : [nothing] }));
}
