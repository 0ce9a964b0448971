import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { InboxPage, Me } from '../../server/responses.js';
import { usePolled, useTitle } from '../hooks.js';
import { Empty, Failure, Loading, When } from '../parts/basics.js';
import { isOpen, useCards } from '../requests/cards.js';
import { Request } from '../requests/request.js';
import { runLink } from '../route.js';
import { t } from '../text/index.js';

const PAGE = 50;
const MOST = 1000;

export function Inbox({ me }: { me: Me }): VNode {
  const [limit, setLimit] = useState(PAGE);
  const { value: page, error: listError } = usePolled<InboxPage>(`v1/inbox?limit=${limit}`);
  const { cards, isLoaded, error = listError, reply, clearSettled } = useCards(page?.runs);
  const more = page ? page.total - page.runs.length : 0;
  useTitle(t.inbox.title);
  return (
    <div class="inbox">
      <div class="heading">
        <div>
          <h1>{t.inbox.title}</h1>
          <p class="soft">{t.inbox.help}</p>
        </div>
        <button type="button" disabled={cards.every(isOpen)} onClick={clearSettled}>
          {t.inbox.clear}
        </button>
      </div>
      {!isLoaded && !error && <Loading />}
      {cards.map((card) => (
        <article key={card.key} class="card">
          <header>
            <a href={runLink(card.run.runId)}>{card.run.latestTask ?? card.run.task}</a>
            {card.run.owner !== me.owner && card.run.owner && <span>{card.run.owner}</span>}
            <When at={card.request.askedAt} />
          </header>
          <Request me={me} card={card} reply={(decision) => reply(card, decision)} />
        </article>
      ))}
      {isLoaded && !error && more === 0 && !cards.some(isOpen) && (
        <Empty icon="inbox" title={t.inbox.empty} help={t.inbox.emptyHelp} />
      )}
      {isLoaded && more > 0 && (
        <button type="button" class="more" disabled={limit >= MOST} onClick={() => setLimit(limit + PAGE)}>
          {t.inbox.more(more)}
        </button>
      )}
      <div class="floating">
        <Failure error={error} />
      </div>
    </div>
  );
}
