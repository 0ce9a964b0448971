import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RunPage } from '../../core/contracts/store.js';
import type { Me } from '../../server/responses.js';
import { explain } from '../api.js';
import { usePolled, useTitle } from '../hooks.js';
import { Empty, Loading, Problem, When } from '../parts/basics.js';
import { Icon } from '../parts/icon.js';
import { Request } from '../parts/request.js';
import { runLink } from '../route.js';
import { t } from '../text/index.js';

export const WAITING = 'v1/runs?status=waiting';

export function Inbox({ me }: { me: Me }): VNode {
  const [cursor, setCursor] = useState('');
  const { value: page, error } = usePolled<RunPage>(`${WAITING}&cursor=${encodeURIComponent(cursor)}`);
  useTitle(t.inbox.title);
  // New requests join at the end, so that none slides under a finger that is about to approve another.
  const runs = page?.runs.toSorted((a, b) => a.updatedAt - b.updatedAt);
  return (
    <div class="inbox">
      <div class="heading">
        <h1>{t.inbox.title}</h1>
        <p class="soft">{t.inbox.help}</p>
      </div>
      <Problem>{!!error && explain(error)}</Problem>
      {!page && !error && <Loading />}
      {runs?.length === 0 && !cursor && <Empty icon="inbox" title={t.inbox.empty} help={t.inbox.emptyHelp} />}
      {runs?.map(({ runId, task, owner, agent, pending, updatedAt }) => (
        <article key={runId} class="card">
          <header>
            <a href={runLink(runId)}>{task}</a>
            {owner !== me.owner && owner && <span>{owner}</span>}
            <When at={updatedAt} />
          </header>
          {pending.map((request) => (
            <Request key={request.id} runId={runId} request={request} canAct={agent === me.agent?.name} />
          ))}
        </article>
      ))}
      <div class="pages">
        {cursor && (
          <button type="button" onClick={() => setCursor('')}>
            <Icon name="left" />
            {t.runs.newest}
          </button>
        )}
        {page?.next && (
          <button type="button" onClick={() => setCursor(page.next ?? '')}>
            {t.runs.older}
            <Icon name="right" />
          </button>
        )}
      </div>
    </div>
  );
}
