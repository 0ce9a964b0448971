import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { oneLine } from '../../core/base/text.js';
import type { Spend } from '../../core/contracts/events.js';
import { abortedByOperator } from '../../core/log/aborts.js';
import { buildOutcome } from '../../core/outcome/report.js';
import type { Me } from '../../server/responses.js';
import { hasCode } from '../api.js';
import { costText } from '../format.js';
import { useTitle } from '../hooks.js';
import { Empty, Failure, Loading, When } from '../parts/basics.js';
import { RunId } from '../parts/files.js';
import { closeLayer, openLayer, runLink } from '../route.js';
import { useSteadyTimeline } from '../scroll.js';
import { t } from '../text/index.js';
import { Account } from './account.js';
import type { Quoted } from './call.js';
import { Charts } from './charts.js';
import { Abort, FollowUp } from './controls.js';
import { useStory } from './follow.js';
import { Inspector, type Tab } from './inspector.js';
import { Budget, Goals, usageText } from './panels.js';
import type { Story } from './story.js';
import { type Focus, Timeline } from './timeline.js';
import { EarlierTurns } from './turns.js';

export function RunView({ me, runId, query }: { me: Me; runId: string; query: URLSearchParams }): VNode {
  const { story, isLoaded, error } = useStory(runId);
  const selected = Number(query.get('step')) || undefined;
  const turn = Number(query.get('turn')) || undefined;
  const [focus, setFocus] = useState<Focus>();
  function setSelected(step: number | undefined, tab?: Tab): void {
    if (step !== undefined) setFocus(undefined);
    (step === undefined ? closeLayer : openLayer)(
      runLink(runId, { turn, step, tab: tab === 'prompt' ? tab : undefined }),
    );
  }
  const { state, steps } = story;
  // A quote in the drawer is shown once the drawer has closed.
  const shownFocus = selected === undefined ? focus : undefined;
  // A timeline is slow to draw, and stays as it is while the reader moves through the steps or their tabs.
  const timeline = useMemo(
    () => <Timeline {...{ story, selected }} isOperator={me.operator} focus={shownFocus} onSelect={setSelected} />,
    [state, shownFocus, turn, t.code],
  );
  useSteadyTimeline(state.seq);
  useTitle(oneLine(state.header.task, 60) || t.runs.title);

  if (hasCode(error, 'RUN_NOT_FOUND')) {
    return (
      <Empty icon="search" title={t.run.missing} help={t.run.missingHelp}>
        <a class="button" href="#/runs">
          {t.run.back}
        </a>
      </Empty>
    );
  }
  if (!isLoaded || !state.header.task) return error ? <Failure error={error} /> : <Loading />;

  const outcome = buildOutcome(state);
  const canAct = state.header.agent === me.agent?.name && state.header.parent === undefined;
  const awaitsApproval =
    outcome.status === 'waiting' && outcome.pending.every(({ kind }) => kind === 'approval' || kind === 'job');
  const canResume = canAct && (me.operator || !abortedByOperator(state));
  const step = selected === undefined ? undefined : steps[selected - 1];
  function showQuote({ call: id, quote }: Quoted): void {
    // A sub-agent's change is shown at the call that started the sub-agent.
    const [call = id] = id.split('.');
    if (step) setSelected(undefined);
    setFocus({ call, quote, step: story.calls.get(call)?.step ?? 1 });
  }
  return (
    <RunId.Provider value={runId}>
      <Heading story={story} canAct={canAct} canAbort={!outcome.loopTerminated} />
      <div class="floating">
        <Failure error={error} />
      </div>
      <div class="run">
        <div class="accounts">
          {state.tally.turn > 1 && <EarlierTurns story={story} wanted={turn} canRate={canAct} onQuote={showQuote} />}
          <Account {...{ me, state, outcome, canResume }} canRate={canAct} onCall={(call) => showQuote({ call })} />
        </div>
        <aside>
          <Goals state={state} onQuote={showQuote} />
          <Budget state={state} isLive />
        </aside>
        <div class="course">
          {steps.length > 1 && <Charts runId={runId} steps={steps} onSelect={setSelected} />}
          {timeline}
          {canResume && (outcome.loopTerminated || awaitsApproval) && (
            <FollowUp story={story} keepPending={awaitsApproval} />
          )}
        </div>
      </div>
      {step && (
        <Inspector
          step={step}
          last={steps.length}
          tab={query.get('tab') === 'prompt' ? 'prompt' : 'state'}
          format={story.format}
          isOperator={me.operator}
          onSelect={setSelected}
          onQuote={showQuote}
        />
      )}
    </RunId.Provider>
  );
}

function Heading({ story, canAct, canAbort }: { story: Story; canAct: boolean; canAbort: boolean }): VNode {
  const { state } = story;
  const sum = (read: (spend: Spend) => number): number =>
    [...story.children.values()].reduce((all, one) => all + read(one), 0);
  const ofChildren = costText({
    tokens: sum(({ inputTokens, outputTokens }) => inputTokens + outputTokens),
    costUsd: state.usage.costUsd === undefined ? undefined : sum(({ costUsd = 0 }) => costUsd),
  });
  const { runId, task, agent, owner, parent, createdAt } = state.header;
  return (
    <div class="heading of-run">
      <div>
        <h1 title={task}>{oneLine(task, 200)}</h1>
        <p class="about">
          <span class="mono">{runId}</span>
          {!canAct && <span>{agent}</span>}
          {parent !== undefined && (
            <a class="family" href={runLink(parent)}>
              {t.family.parent}
            </a>
          )}
          {owner && <span>{owner}</span>}
          <span>{state.config.model}</span>
          <When at={createdAt} />
          <span class="total">{t.turns.total(state.tally.turn, usageText(state.usage))}</span>
          {story.children.size > 0 && <span>{t.family.share(ofChildren)}</span>}
        </p>
      </div>
      {canAct && <div class="place">{canAbort && <Abort runId={runId} />}</div>}
    </div>
  );
}
