import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { oneLine } from '../../core/base/text.js';
import type { Evidence, Outcome } from '../../core/contracts/outcome.js';
import type { State } from '../../core/log/state.js';
import { outcomeOf } from '../../core/outcome/report.js';
import type { Me } from '../../server/responses.js';
import { ApiError, explain, post, runPath } from '../api.js';
import { useAction, useTitle } from '../hooks.js';
import { useStory } from '../log/follow.js';
import { Empty, Loading, onFields, Problem, submitOnEnter, When } from '../parts/basics.js';
import { Icon } from '../parts/icon.js';
import { t } from '../text/index.js';
import { Account } from './account.js';
import { Budget } from './budget.js';
import { Charts } from './charts.js';
import { Goals } from './goals.js';
import { Inspector } from './inspector.js';
import { type Focus, Timeline } from './timeline.js';

export function RunView({ me, runId }: { me: Me; runId: string }): VNode {
  const { story, error } = useStory(runId);
  const [selected, setSelected] = useState<number>();
  const [focus, setFocus] = useState<Focus>();
  const { state, steps } = story;
  useTitle(oneLine(state.header.task, 60) || t.runs.title);

  if (error instanceof ApiError && error.code === 'RUN_NOT_FOUND') {
    return (
      <Empty icon="search" title={t.run.missing} help={t.run.missingHelp}>
        <a class="button" href="#/runs">
          {t.run.back}
        </a>
      </Empty>
    );
  }
  if (!state.header.task) return error ? <Problem>{explain(error)}</Problem> : <Loading />;

  const outcome = outcomeOf(state);
  const canAct = state.header.agent === me.agent?.name;
  const step = selected === undefined ? undefined : steps[selected - 1];
  function showQuote({ call, quote }: Evidence): void {
    setSelected(undefined);
    setFocus({ call, quote, step: story.calls.get(call)?.step ?? 1 });
  }
  return (
    <>
      <Heading state={state} outcome={outcome} canAct={canAct} />
      <Problem>{!!error && explain(error)}</Problem>
      <div class="run">
        <Account outcome={outcome} canAct={canAct} />
        <aside>
          <Goals state={state} onQuote={showQuote} />
          <Budget state={state} isLive />
        </aside>
        <div class="course">
          {steps.length > 1 && <Charts steps={steps} selected={selected} onSelect={setSelected} />}
          <Timeline story={story} focus={focus} onSelect={setSelected} />
          {canAct && outcome.loopTerminated && <FollowUp runId={runId} />}
        </div>
      </div>
      {step && (
        <Inspector
          step={step}
          last={steps.length}
          isOperator={me.operator}
          onSelect={setSelected}
          onQuote={showQuote}
        />
      )}
    </>
  );
}

function Heading({ state, outcome, canAct }: { state: State; outcome: Outcome; canAct: boolean }): VNode {
  const { busy, error, act } = useAction();
  const { runId, status, reason, loopTerminated } = outcome;
  // An interrupted run goes on with what it had left. One that met a boundary needs a fresh allowance.
  const resumption = status === 'failed' || reason.code === 'aborted' ? {} : { limits: {} };
  return (
    <>
      <div class="heading of-run">
        <div>
          <h1>{oneLine(state.header.task, 200)}</h1>
          <p class="about">
            <span class="mono">{runId}</span>
            {!canAct && <span>{state.header.agent}</span>}
            {state.header.owner && <span>{state.header.owner}</span>}
            <span>{state.config.model}</span>
            <When at={state.header.createdAt} />
          </p>
        </div>
        {canAct && !loopTerminated && (
          <button key="abort" type="button" disabled={busy} onClick={() => act(() => post(`${runPath(runId)}/abort`))}>
            <Icon name="square" />
            {t.run.abort}
          </button>
        )}
        {canAct && loopTerminated && reason.recoverable && (
          <button type="button" disabled={busy} onClick={() => act(() => post(`${runPath(runId)}/resume`, resumption))}>
            <Icon name="play" />
            {t.run.goOn}
          </button>
        )}
      </div>
      <Problem>{error}</Problem>
    </>
  );
}

function FollowUp({ runId }: { runId: string }): VNode {
  const { busy, error, act } = useAction();
  const submit = onFields((field, form) => {
    const message = field('message');
    if (message) void act(() => post(`${runPath(runId)}/resume`, { message }).then(() => form.reset()));
  });
  const label = t.run.message;
  return (
    <div>
      <form class="buttons" onSubmit={submit}>
        <textarea name="message" rows={1} required aria-label={label} placeholder={label} onKeyDown={submitOnEnter} />
        <button type="submit" disabled={busy}>
          {t.run.send}
        </button>
      </form>
      <Problem>{error}</Problem>
    </div>
  );
}
