import type { VNode } from 'preact';
import type { RunStatus } from '../../core/contracts/outcome.js';
import type { RunPage, RunSummary } from '../../core/contracts/store.js';
import type { Me } from '../../server/responses.js';
import { explain } from '../api.js';
import { compact, money, whole } from '../format.js';
import { usePolled, useTitle } from '../hooks.js';
import { Bar, Empty, Loading, Problem, Status, When } from '../parts/basics.js';
import { Icon } from '../parts/icon.js';
import { runLink, runsLink } from '../route.js';
import { named, t } from '../text/index.js';

const STATUSES: RunStatus[] = ['running', 'queued', 'waiting', 'done', 'stopped', 'failed'];

export function Runs({ me, query, start }: { me: Me; query: URLSearchParams; start?: () => void }): VNode {
  const [status, reason, cursor] = ['status', 'reason', 'cursor'].map((name) => query.get(name));
  const { value: page, error } = usePolled<RunPage>(`v1/runs?${query}`);
  useTitle(t.runs.title);
  return (
    <>
      <div class="heading">
        <h1>{t.runs.title}</h1>
        <Filters status={status} reason={reason} seen={page?.runs.flatMap((run) => run.reason ?? []) ?? []} />
      </div>
      <Problem>{!!error && explain(error)}</Problem>
      {!page && !error && <Loading />}
      {page?.runs.length === 0 && <Nothing isFiltered={query.size > 0} start={start} />}
      {page && page.runs.length > 0 && <Table runs={page.runs} me={me} />}
      {(cursor || page?.next) && (
        <nav class="pages">
          {cursor && (
            <a class="button" href={runsLink({ status, reason })}>
              <Icon name="left" />
              {t.runs.newest}
            </a>
          )}
          {page?.next && (
            <a class="button" href={runsLink({ status, reason, cursor: page.next })}>
              {t.runs.older}
              <Icon name="right" />
            </a>
          )}
        </nav>
      )}
    </>
  );
}

function Filters({ status, reason, seen }: { status?: string | null; reason?: string | null; seen: string[] }): VNode {
  const reasons = new Set([...Object.keys(t.reasons), ...seen, ...(reason ? [reason] : [])]);
  return (
    <div class="filters">
      <nav class="segments" aria-label={t.runs.status}>
        {[null, ...STATUSES].map((each) => (
          <a key={each} href={runsLink({ status: each })} aria-current={each === status}>
            {each ? t.status[each] : t.runs.all}
          </a>
        ))}
      </nav>
      <select
        aria-label={t.runs.reason}
        value={reason ?? ''}
        onChange={(event) => location.assign(runsLink({ reason: event.currentTarget.value }))}
      >
        <option value="">{t.runs.anyReason}</option>
        {[...reasons].map((code) => (
          <option key={code} value={code}>
            {named(t.reasons, code)}
          </option>
        ))}
      </select>
    </div>
  );
}

function Nothing({ isFiltered, start }: { isFiltered: boolean; start?: () => void }): VNode {
  if (isFiltered) {
    return (
      <Empty icon="search" title={t.runs.noMatch} help={t.runs.noMatchHelp}>
        <a class="button" href="#/runs">
          {t.runs.clear}
        </a>
      </Empty>
    );
  }
  return (
    <Empty icon="loop" title={t.runs.empty} help={start ? t.runs.emptyHelp : t.runs.emptyViewer}>
      {start && (
        <button type="button" class="primary" onClick={start}>
          {t.start.submit}
        </button>
      )}
    </Empty>
  );
}

function Table({ runs, me }: { runs: RunSummary[]; me: Me }): VNode {
  return (
    <div class="card">
      <table class="runs">
        <thead>
          <tr>
            {(['task', 'status', 'reason', 'goals', 'steps', 'cost', 'started'] as const).map((column) => (
              <th key={column} class={`of-${column}`}>
                {t.runs[column]}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {runs.map((run) => (
            <Row key={run.runId} run={run} me={me} />
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Row({ run, me }: { run: RunSummary; me: Me }): VNode {
  const about = [run.runId, run.agent !== me.agent?.name && run.agent, run.owner !== me.owner && run.owner];
  return (
    <tr>
      <td class="of-task">
        <a href={runLink(run.runId)}>{run.task}</a>
        <small class="mono">{about.filter(Boolean).join(' · ')}</small>
      </td>
      <td class="of-status">
        <Status status={run.status} />
      </td>
      <td class="of-reason">{run.reason && named(t.reasons, run.reason)}</td>
      <td class="of-goals">
        <span class="coverage done">
          <Bar share={run.goalsMet / Math.max(1, run.goalsTotal)} />
          {run.goalsMet}/{run.goalsTotal}
        </span>
      </td>
      <td class="of-steps">{whole(run.steps)}</td>
      <td class="of-cost">{run.costUsd === undefined ? t.runs.tokens(compact(run.tokens)) : money(run.costUsd)}</td>
      <td class="of-started">
        <When at={run.createdAt} />
      </td>
    </tr>
  );
}
