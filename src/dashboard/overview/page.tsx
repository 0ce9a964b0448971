import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ToolFigure } from '../../core/contracts/stats.js';
import type { RunPage } from '../../core/contracts/store.js';
import type { Me } from '../../server/responses.js';
import { get } from '../api.js';
import { useTitle } from '../hooks.js';
import { Bar, Empty, Failure, Loading } from '../parts/basics.js';
import { overviewLink } from '../route.js';
import { t } from '../text/index.js';
import { type Comparison, linksFor, PERIODS, type Period, useComparison } from './periods.js';
import { Plots } from './plots.js';
import { Summary } from './summary.js';

const NAMES = Object.keys(PERIODS) as Period[];

export function Overview({ me, query }: { me: Me; query: URLSearchParams }): VNode {
  const period = NAMES.find((name) => name === query.get('period')) ?? '7d';
  const agent = query.get('agent') || undefined;
  const { value, error } = useComparison(period, agent);
  const agents = new Set([me.agent?.name ?? [], useRecentAgents(), agent ?? []].flat().sort());
  useTitle(t.overview.title);
  return (
    <>
      <div class="heading">
        <h1>{t.overview.title}</h1>
        <div class="choices">
          <nav class="segments" aria-label={t.filters.time}>
            {NAMES.map((name) => (
              <a key={name} href={overviewLink({ period: name, agent })} aria-current={name === period}>
                {t.periods[name]}
              </a>
            ))}
          </nav>
          <select
            aria-label={t.filters.names.agent}
            value={agent ?? ''}
            onChange={(event) => location.assign(overviewLink({ period, agent: event.currentTarget.value }))}
          >
            <option value="">{t.overview.allAgents}</option>
            {[...agents].map((name) => (
              <option key={name} value={name}>
                {name}
              </option>
            ))}
          </select>
        </div>
      </div>
      <Failure error={error} />
      {!value && !error && <Loading />}
      {value && <Figures {...value} />}
    </>
  );
}

/** The agents of the latest runs. Without them the page still works, and the statistics report any error. */
function useRecentAgents(): string[] {
  const [agents, setAgents] = useState<string[]>([]);
  useEffect(() => {
    get<RunPage>('v1/runs?limit=200').then(
      ({ runs }) => setAgents(runs.map(({ agent }) => agent)),
      () => {},
    );
  }, []);
  return agents;
}

function Figures(comparison: Comparison): VNode {
  const { current, before, agent } = comparison;
  const { overview } = t;
  const linkTo = linksFor(agent);
  if (current.turns + before.turns === 0)
    return <Empty icon="chart" title={overview.empty} help={overview.emptyHelp} />;
  return (
    <div class="overview">
      <Summary {...comparison} linkTo={linkTo} />
      {current.turns > 0 && <Plots stats={current} linkTo={linkTo} />}
      <div class="rankings">
        <Ranking
          title={overview.failing}
          tools={current.failingTools}
          describe={overview.failures}
          linkTo={(failedTool) => linkTo(current, { failedTool })}
        />
        <Ranking
          title={overview.looping}
          tools={current.loopingTools}
          describe={overview.findings}
          linkTo={(loopedTool) => linkTo(current, { loopedTool })}
        />
      </div>
      <p class="soft remark">{overview.note}</p>
    </div>
  );
}

interface RankingProps {
  title: string;
  tools: ToolFigure[];
  describe(count: number, turns: number): string;
  linkTo(tool: string): string;
}

function Ranking({ title, tools, describe, linkTo }: RankingProps): VNode {
  const most = Math.max(...tools.map(({ count }) => count));
  return (
    <section class="card panel ranking" aria-label={title}>
      <h2>{title}</h2>
      {tools.length === 0 && <p class="nothing">{t.overview.none}</p>}
      {tools.map(({ tool, count, turns }) => (
        <a key={tool} href={linkTo(tool)}>
          <code>{tool}</code> <small>{describe(count, turns)}</small>
          <Bar share={count / most} />
        </a>
      ))}
    </section>
  );
}
