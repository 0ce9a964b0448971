import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { spellHidden } from '../../core/base/hidden.js';
import { callText } from '../../core/base/text.js';
import type { Outcome } from '../../core/contracts/outcome.js';
import type { AccountSection } from '../../core/contracts/turns.js';
import { localeOfRun, type State, turnObservations } from '../../core/log/state.js';
import { buildAccount, observationLine } from '../../core/outcome/account.js';
import { PHRASES } from '../../core/wording/to-user.js';
import type { Me } from '../../server/responses.js';
import { Failure, LongText } from '../parts/basics.js';
import { Icon } from '../parts/icon.js';
import { useCards } from '../requests/cards.js';
import { Request } from '../requests/request.js';
import { named, t } from '../text/index.js';
import { Continue, ContinueWithLimit, Rating, raiseFor } from './controls.js';
import { Doubts } from './notes.js';
import { TurnHeading } from './panels.js';

interface Props {
  me: Me;
  state: State;
  outcome: Outcome;
  canResume: boolean;
  canRate: boolean;
  onCall(call: string): void;
}

export function Account({ me, state, outcome, canResume, canRate, onCall }: Props): VNode {
  const { runId, status, reason, pending, loopTerminated } = outcome;
  const isMoving = status === 'queued' || status === 'running';
  const { cards, error, reply } = useCards(
    status === 'waiting' && pending.length > 0 ? [{ runId, seq: state.seq }] : [],
  );
  const raise = me.agent && raiseFor(state, me.agent.limits, me.operator);
  // A refusal is no fault, so there is nothing to try again.
  const isDeclined = reason.code === 'declined';
  const canContinue = canResume && loopTerminated && reason.recoverable && !isDeclined;
  return (
    <section class={`card account ${isDeclined ? 'queued' : status}`} aria-label={t.run.account}>
      {state.tally.turn > 1 && <TurnHeading turn={state.tally.turn} task={state.turn.task} usage={outcome.usage} />}
      <header aria-live="polite">
        <span class="badge">
          <Icon name={isDeclined ? 'blocked' : status} />
        </span>
        <div>
          <h2>
            <b>{t.status[status]}</b>
            {!isMoving && <span>{named(t.reasons, reason.code)}</span>}
          </h2>
        </div>
        {canContinue && !raise && <Continue outcome={outcome} />}
      </header>
      {canContinue && raise && <ContinueWithLimit key={state.seq} runId={runId} raise={raise} />}
      {cards.map((card) => (
        <Request key={card.key} me={me} card={card} reply={(decision) => reply(card, decision)} />
      ))}
      <Failure error={cards.length === 0 && error} />
      <Ending {...{ state, outcome, onCall }} />
      <Rating state={state} turn={state.tally.turn} canRate={canRate && loopTerminated} />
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

/** The model's words, what the user was told, the reading and the account. */
export function Ending({ state, outcome, onCall }: Pick<Props, 'state' | 'outcome' | 'onCall'>): VNode {
  const { status, reason, text, output, reading, aborter, progress, loopTerminated } = outcome;
  const isMoving = status === 'queued' || status === 'running';
  // Without the model's words, the account of a run that is done lists its changes too. A request has its own card.
  const sections = useMemo(
    () => (isMoving ? [] : buildAccount(state, { status, reason, text: '' }).filter(({ kind }) => kind !== 'requests')),
    [state],
  );
  const files = new Set(outcome.changes.flatMap((change) => change.files ?? []));
  if (isMoving) {
    const latest = { kind: 'found' as const, title: t.run.latest, lines: [progress.latestSummary] };
    return <Sections state={state} sections={progress.latestSummary ? [latest] : []} onCall={onCall} />;
  }
  return (
    <>
      {aborter && <p class="soft">{t.run.abortedBy(aborter)}</p>}
      {loopTerminated && text && <LongText text={text} most={2000} />}
      {output !== undefined && <LongText text={JSON.stringify(output, null, 2)} code />}
      {loopTerminated && reading && <p class="reading soft">{t.readings.as(t.readings.endings[reading.ending])}</p>}
      {loopTerminated && <Told state={state} text={text} />}
      <Sections {...{ state, sections, onCall }} />
      {files.size > 0 && (
        <dl class="sections">
          <div>
            <dt>{t.files.changed}</dt>
            {[...files].map((path) => (
              <dd class="mono">{spellHidden(path)}</dd>
            ))}
          </div>
        </dl>
      )}
      <Doubts doubts={outcome.doubts.filter(({ weak }) => weak)} onCall={onCall} />
    </>
  );
}

/** What the user was told, where that is not just the model's words. */
function Told({ state: { halt }, text }: { state: State; text: string }): VNode | null {
  if (!halt || halt.status === 'waiting' || halt.answer === text) return null;
  const isAdded = text !== '' && halt.answer.startsWith(text);
  return (
    <div class="told">
      <h3>{isAdded ? t.run.alsoTold : t.run.told}</h3>
      <LongText text={isAdded ? halt.answer.slice(text.length).trim() : halt.answer} most={2000} />
    </div>
  );
}

interface SectionsProps {
  state: State;
  sections: AccountSection[];
  onCall(call: string): void;
}

const CALL = /^[\w-]+\(/;

/** The sections of an account. A line that begins with a call leads to that call in the timeline. */
function Sections({ state, sections, onCall }: SectionsProps): VNode | null {
  if (sections.length === 0) return null;
  function show(line: string): void {
    const call = callIn(state, line);
    if (call !== undefined) onCall(call);
  }
  return (
    <dl class="sections">
      {sections.map(({ kind, title, lines }) => (
        <div key={kind} class={`of-${kind}`}>
          <dt>{title}</dt>
          {lines.length === 0 && <dd>{PHRASES[localeOfRun(state)].nothing}</dd>}
          {lines.map((line) => (
            <dd>
              {CALL.test(line) ? (
                <button
                  type="button"
                  class={kind === 'doubts' ? 'quiet' : 'quiet mono'}
                  title={t.run.showCall}
                  onClick={() => show(line)}
                >
                  {spellHidden(line)}
                </button>
              ) : (
                line
              )}
            </dd>
          ))}
        </div>
      ))}
    </dl>
  );
}

/** The same call may have been made twice, so a line with its very result comes first. */
function callIn(state: State, line: string): string | undefined {
  const seen = [...state.turn.cutShort, ...turnObservations(state)];
  const calls = [
    ...seen.map(({ args, result }) => ({ id: result.call, tool: result.tool, args })),
    ...state.calls.open.map(({ call }) => call),
  ];
  return (
    state.turn.doubts.find(({ message }) => message === line)?.calls.at(-1) ??
    seen.findLast((one) => observationLine(one) === line)?.result.call ??
    calls.findLast((call) => line.startsWith(callText(call)))?.id
  );
}
