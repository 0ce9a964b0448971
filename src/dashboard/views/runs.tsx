import type { VNode } from 'preact';
import { whole } from '../../core/base/numbers.js';
import type { FoundPage, FoundRun, MatchedText } from '../../core/contracts/store.js';
import type { EarlierTurns, TurnSummary } from '../../core/contracts/turns.js';
import type { Me } from '../../server/responses.js';
import { costText } from '../format.js';
import { usePolled, useTitle } from '../hooks.js';
import { Bar, Empty, Failure, Loading, Marks, Status, When } from '../parts/basics.js';
import { Icon } from '../parts/icon.js';
import { runLink, runsLink, withQuery } from '../route.js';
import { named, t } from '../text/index.js';
import { Filters } from './filters.js';

export function Runs({ me, query, start }: { me: Me; query: URLSearchParams; start?: () => void }): VNode {
  const { cursor, ...filters } = Object.fromEntries(query);
  const { value: page, error } = usePolled<FoundPage>(withQuery('v1/runs', { ...filters, cursor, count: 'true' }));
  useTitle(t.runs.title);
  return (
    <>
      <div class="heading">
        <h1>
          {t.runs.title} {!!page?.total && <small role="status">{t.runs.count(page.total, page.totalIsCapped)}</small>}
        </h1>
        {Object.keys(filters).length > 0 && (
          <a class="clear" href="#/runs">
            {t.filters.reset}
          </a>
        )}
      </div>
      <Filters query={query} seen={page?.runs.flatMap((run) => run.reason ?? []) ?? []} />
      <Failure error={error} invalid={t.filters.invalid} />
      {!page && !error && <Loading />}
      {page?.runs.length === 0 && <Nothing query={query} start={start} />}
      {page && page.runs.length > 0 && <Table runs={page.runs} me={me} />}
      {(cursor || page?.next) && (
        <nav class="pages">
          {cursor && (
            <a class="button" href={runsLink(filters)}>
              <Icon name="left" />
              {t.runs.newest}
            </a>
          )}
          {page?.next && (
            <a class="button" href={runsLink({ ...filters, cursor: page.next })}>
              {t.runs.older}
              <Icon name="right" />
            </a>
          )}
        </nav>
      )}
    </>
  );
}

function Nothing({ query, start }: { query: URLSearchParams; start?: () => void }): VNode {
  if (query.size > 0) {
    return (
      <Empty icon="search" title={t.runs.noMatch} help={query.has('q') ? t.runs.noWordsHelp : t.runs.noMatchHelp}>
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

function Table({ runs, me }: { runs: FoundRun[]; me: Me }): VNode {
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

function Row({ run, me }: { run: FoundRun; me: Me }): VNode {
  const { earlierTurns: earlier, matchedText } = run;
  const turn = earlier && (matchedText ?? run.matchedTurn)?.turn;
  const about = [run.runId, run.agent !== me.agent?.name && run.agent, run.owner !== me.owner && run.owner];
  return (
    <tr>
      <td class="of-task">
        <a href={runLink(run.runId, { turn })}>
          {run.parent !== undefined && <span class="pill queued">{t.family.isChild}</span>} {run.task}
        </a>
        <small class="mono">{about.filter(Boolean).join(' · ')}</small>
      </td>
      {earlier ? <Counts run={run} earlier={earlier} /> : <Ending run={run} />}
      <td class="of-steps">{whole(run.steps)}</td>
      <td class="of-cost">{costText(run)}</td>
      <td class="of-started">
        <When at={run.createdAt} />
      </td>
      {matchedText && <Excerpt {...matchedText} />}
      {earlier && <TurnLines run={run} earlier={earlier} />}
    </tr>
  );
}

/** The words that a search found, where they stand. */
function Excerpt({ role, text, hits }: MatchedText): VNode {
  return (
    <td class="of-excerpt">
      <b>{t.step.roles[role]}</b>{' '}
      {hits.flatMap(([start, end], place) => [
        text.slice(hits[place - 1]?.[1], start),
        <mark>{text.slice(start, end)}</mark>,
      ])}
      {text.slice(hits.at(-1)?.[1])}
    </td>
  );
}

function Ending({ run }: { run: FoundRun }): VNode {
  return (
    <>
      <td class="of-status">
        <Status status={run.status} />
      </td>
      <td class="of-reason">
        <Reason reason={run.reason} turn={run.latestTurn} />
      </td>
      <td class="of-goals">
        <span class="coverage done">
          <Bar share={run.goalsMet / Math.max(1, run.goalsTotal)} />
          {run.goalsMet}/{run.goalsTotal}
        </span>
      </td>
    </>
  );
}

function Reason({ reason, turn }: { reason: string | undefined; turn?: TurnSummary }): VNode {
  return (
    <>
      {reason && named(t.reasons, reason)}
      <Marks {...turn} />
    </>
  );
}

/** A run of several turns has no one status, so its line counts them. */
function Counts({ run, earlier }: { run: FoundRun; earlier: EarlierTurns }): VNode {
  const counts = Object.entries({ ...earlier.byStatus, [run.status]: (earlier.byStatus[run.status] ?? 0) + 1 });
  return (
    <>
      <td class="of-status">{t.turns.count(run.latestTurn?.turn ?? 0)}</td>
      <td class="of-reason counts">
        {counts.map(([status, count]) => t.turns.with(count, named(t.status, status))).join(' · ')}
      </td>
    </>
  );
}

/** The first turn, the last one that was not done, the one that met the filters, and the latest. */
function TurnLines({ run, earlier }: { run: FoundRun; earlier: EarlierTurns }): VNode {
  const latest = run.latestTurn && { ...run.latestTurn, task: run.latestTask };
  const all = [earlier.first, earlier.lastNotDone ?? [], latest ?? [], run.matchedTurn ?? []].flat();
  const lines = [...new Map(all.map((line) => [line.turn, line])).values()].sort((one, other) => one.turn - other.turn);
  return (
    <td class="of-turns">
      {lines.map((line) => (
        <a key={line.turn} aria-current={line === run.matchedTurn} href={runLink(run.runId, { turn: line.turn })}>
          <span class="of-turn">
            {t.turns.turn(line.turn)} {line.turn > 1 && line.task && <span>· {line.task}</span>}
          </span>
          <span class="of-status">
            <Status status={line.status} />
          </span>
          <span class="of-reason">
            <Reason reason={line.reason} turn={'startedAt' in line ? line : undefined} />
          </span>
          <span class="of-steps">{whole(line.steps)}</span>
          <span class="of-cost">{costText(line)}</span>
        </a>
      ))}
    </td>
  );
}
