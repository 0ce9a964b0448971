// Addresses live in the fragment, so the server needs to know only one.
import { useLayoutEffect, useState } from 'preact/hooks';
import { keepScroll, restoreScroll } from './scroll.js';
import { remember } from './storage.js';

export type Route = { query: URLSearchParams } & (
  | { view: 'runs' | 'inbox' | 'overview' }
  | { view: 'run'; runId: string }
);

/** The part of an address after its `?`. Empty values are left out. */
export type Query = Record<string, string | number | null | undefined>;

const REPLACED = 'haltwise:replaced';

export function withQuery(path: string, query: Query): string {
  const pairs = Object.entries(query).filter(([, value]) => (value ?? '') !== '');
  return pairs.length > 0 ? `${path}?${new URLSearchParams(pairs as string[][])}` : path;
}

export const runLink = (runId: string, query: Query = {}): string =>
  withQuery(`#/runs/${encodeURIComponent(runId)}`, query);
export const runsLink = (query: Query): string => withQuery('#/runs', query);
export const overviewLink = (query: Query): string => withQuery('#/overview', query);

/** Changes the address without scrolling, and without adding a stop for the Back button. */
export function replaceRoute(link: string): void {
  history.replaceState(history.state, '', link);
  dispatchEvent(new Event(REPLACED));
}

/** Shows a drawer over the page, which the Back button closes. A drawer that is open changes in place. */
export function openLayer(link: string): void {
  if (!read().query.has('step')) history.pushState({ ...history.state, isLayer: true }, '');
  replaceRoute(link);
}

/** `link` is the page under the drawer. It is needed when the reader came by a link to the drawer itself. */
export function closeLayer(link: string): void {
  if (history.state?.isLayer) history.back();
  else replaceRoute(link);
}

/** Also takes the token out of a link, so that it stays out of the address bar and of what is copied from there. */
function read(): Route {
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (token) {
    remember('token', decode(token));
    history.replaceState(null, '', '#/runs');
  }
  const [, view, runId, search] = /^#\/(\w+)(?:\/([^?]+))?(?:\?(.*))?/.exec(location.hash) ?? [];
  const query = new URLSearchParams(search);
  if (view === 'inbox' || view === 'overview') return { view, query };
  return runId ? { view: 'run', runId: decode(runId), query } : { view: 'runs', query };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(read);
  const [visit, setVisit] = useState({});
  useLayoutEffect(restoreScroll, [visit]);
  useLayoutEffect(() => {
    const reread = (): void => setRoute(read());
    const follow = (): void => {
      keepScroll();
      reread();
      setVisit({});
    };
    addEventListener('hashchange', follow);
    addEventListener(REPLACED, reread);
    addEventListener('pagehide', keepScroll);
    return () => {
      removeEventListener('hashchange', follow);
      removeEventListener(REPLACED, reread);
      removeEventListener('pagehide', keepScroll);
    };
  }, []);
  return route;
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
