// Keeps the reader's place: on Back, on a reload, and while a live run changes the page around them.
import { useLayoutEffect } from 'preact/hooks';
import { loadFromTab, saveInTab } from './storage.js';

/** The browser would scroll before the view has its data, when the page is still too short. */
history.scrollRestoration = 'manual';

/** Names the entry of the browser's history that is on the screen. */
let entry = '';

export function keepScroll(): void {
  saveInTab(`haltwise scroll ${entry}`, scrollY || undefined);
}

/** Scrolls to where this entry was left, as soon as the page is long enough. It gives up when the reader acts. */
export function restoreScroll(): () => void {
  entry = history.state?.entry ?? String(Math.random());
  history.replaceState({ ...history.state, entry }, '');
  const top = Number(loadFromTab(`haltwise scroll ${entry}`) ?? 0);
  const ended = new AbortController();
  const observer = new ResizeObserver(scroll);
  function stop(): void {
    observer.disconnect();
    ended.abort();
  }
  function scroll(): void {
    scrollTo(0, top);
    if (Math.abs(scrollY - top) < 1) stop();
  }
  observer.observe(document.body);
  for (const type of ['wheel', 'pointerdown', 'keydown']) addEventListener(type, stop, { signal: ended.signal });
  scroll();
  return stop;
}

/** The height of the bar that stays at the top. */
const COVERED = 56;

/** When `version` changes, the timeline's entry that is being read stays where it is on the screen. */
export function useSteadyTimeline(version: number): void {
  // This is measured while rendering, since the page is then still as the reader saw it.
  const anchor = entryBeingRead();
  const top = anchor?.getBoundingClientRect().top ?? 0;
  useLayoutEffect(() => {
    if (anchor?.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - top);
  }, [version]);
}

/** The entry with the focus, or else the first in view once the account has been scrolled away. */
function entryBeingRead(): Element | undefined {
  const isInView = (element: Element | null | undefined): element is Element => {
    const box = element?.getBoundingClientRect();
    return !!box && box.bottom > COVERED && box.top < innerHeight;
  };
  const focused = document.activeElement?.closest('.entry');
  if (isInView(focused)) return focused;
  if (isInView(document.querySelector('.accounts'))) return undefined;
  return [...document.querySelectorAll('.entry.step')].find(isInView);
}
