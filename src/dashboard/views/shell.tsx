import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { InboxPage } from '../../core/contracts/store.js';
import type { Me } from '../../server/responses.js';
import { useDraft } from '../drafts.js';
import { usePolled } from '../hooks.js';
import { Overview } from '../overview/page.js';
import { Icon, Logo } from '../parts/icon.js';
import type { Route } from '../route.js';
import { RunView } from '../run/page.js';
import { t } from '../text/index.js';
import { Inbox } from './inbox.js';
import { NewRun } from './new-run.js';
import { Runs } from './runs.js';

interface Props {
  me: Me;
  route: Route;
  settings: VNode;
  /** Absent when the caller is known by other means than a token. */
  signOut: (() => void) | undefined;
}

export function Shell({ me, route, settings, signOut }: Props): VNode {
  const [isStarting, setStarting] = useDraft<true>('starting');
  const main = useRef<HTMLElement>(null);
  const waiting = usePolled<InboxPage>('v1/inbox').value;
  const count = waiting?.runs.reduce((sum, run) => sum + run.pending.length, 0) ?? 0;
  const name = me.by ?? me.owner ?? t.shell.operator;
  const start = me.agent && ((): void => setStarting(true));
  const here = (...views: Route['view'][]): 'page' | undefined => (views.includes(route.view) ? 'page' : undefined);

  // A link that leads away takes the focus with it, and the keyboard would have to start again from the top.
  const hasMoved = useRef(false);
  useEffect(() => {
    if (route && hasMoved.current && document.activeElement === document.body) {
      main.current?.focus({ preventScroll: true });
    }
    hasMoved.current = true;
  }, [route]);

  return (
    <>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        {t.shell.skip}
      </button>
      <header class="top">
        <div>
          <a class="brand" href="#/runs" aria-label="Haltwise">
            <Logo />
            <b>Haltwise</b>
          </a>
          <span class="agent">{me.agent?.name ?? t.shell.viewer}</span>
          <nav>
            <a href="#/runs" aria-current={here('runs', 'run')}>
              {t.runs.title}
            </a>
            <a href="#/inbox" aria-current={here('inbox')}>
              {t.inbox.title}
              {count > 0 && (
                <span class="count">{waiting && waiting.total > waiting.runs.length ? `${count}+` : count}</span>
              )}
            </a>
            <a href="#/overview" aria-current={here('overview')}>
              {t.overview.title}
            </a>
          </nav>
          <span class="who" title={t.shell.signedIn(name)}>
            <Icon name="user" />
            <span>{name}</span>
          </span>
          {settings}
          {signOut && (
            <button
              type="button"
              class="quiet square"
              aria-label={t.shell.signOut}
              title={t.shell.signOut}
              onClick={signOut}
            >
              <Icon name="leave" />
            </button>
          )}
          {start && (
            <button type="button" class="primary" aria-label={t.start.title} onClick={start}>
              <Icon name="plus" />
              <span>{t.start.title}</span>
            </button>
          )}
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {route.view === 'runs' && <Runs me={me} query={route.query} start={start} />}
        {route.view === 'overview' && <Overview me={me} query={route.query} />}
        {route.view === 'inbox' && <Inbox me={me} />}
        {route.view === 'run' && <RunView key={route.runId} me={me} runId={route.runId} query={route.query} />}
      </main>
      {isStarting && me.agent && <NewRun limits={me.agent.limits} onClose={() => setStarting(undefined)} />}
    </>
  );
}
