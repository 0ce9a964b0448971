import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { CHANGED, get, now } from './api.js';

const POLL_MS = 2000;

/**
 * Calls `look` now, and again a while after each call ends, after a change and when the tab comes back. A hidden tab
 * cuts it short and waits: browsers allow only six connections to one server.
 */
export function keepLooking(look: (signal: AbortSignal) => Promise<void>, pauseMs = POLL_MS): () => void {
  let current: AbortController | undefined;
  let timer: ReturnType<typeof setTimeout> | undefined;
  function halt(): void {
    current?.abort();
    clearTimeout(timer);
  }
  async function again(): Promise<void> {
    halt();
    if (document.hidden) return;
    current = new AbortController();
    const { signal } = current;
    await look(signal);
    if (!signal.aborted) timer = setTimeout(again, pauseMs);
  }
  addEventListener(CHANGED, again);
  document.addEventListener('visibilitychange', again);
  void again();
  return () => {
    halt();
    removeEventListener(CHANGED, again);
    document.removeEventListener('visibilitychange', again);
  };
}

/**
 * What a path answers, kept up to date. The last good value stays through an error. With a `version`, it is asked for
 * again only when that changes.
 */
export function usePolled<Value>(path: string, version?: number): { value?: Value; error?: unknown } {
  const [latest, setLatest] = useState<{ path?: string; value?: Value; error?: unknown }>({});
  useEffect(() => {
    const stop = keepLooking(async (signal) => {
      try {
        const value = await get<Value>(path, signal);
        if (signal.aborted) return;
        setLatest({ path, value });
        if (version !== undefined) stop();
      } catch (error) {
        if (!signal.aborted) setLatest((last) => ({ ...(last.path === path && last), path, error }));
      }
    });
    return stop;
  }, [path, version]);
  return latest.path === path ? latest : {};
}

interface Action {
  busy: boolean;
  error?: unknown;
  /** Whether the work succeeded. */
  act(work: () => Promise<unknown>): Promise<boolean>;
}

/** Runs one request at a time. What went wrong is kept until the next try, or until one of `about` changes. */
export function useAction(...about: unknown[]): Action {
  const [state, setState] = useState<Omit<Action, 'act'>>({ busy: false });
  const underWay = useRef(false);
  useLayoutEffect(() => setState((last) => (last.error ? { busy: false } : last)), about);
  async function act(work: () => Promise<unknown>): Promise<boolean> {
    if (underWay.current) return false;
    underWay.current = true;
    setState({ busy: true });
    const error = await work().then(
      () => undefined,
      (cause: unknown) => cause,
    );
    underWay.current = false;
    setState({ busy: false, error });
    return error === undefined;
  }
  return { ...state, act };
}

/** The time, which moves on each second while `ticking`. */
export function useNow(ticking: boolean): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = ticking ? setInterval(() => tick(Date.now()), 1000) : undefined;
    return () => clearInterval(timer);
  }, [ticking]);
  return now();
}

/** Draws again at the moment when the time has passed. */
export function useHasPassed(at = Infinity): boolean {
  const [, redraw] = useState({});
  const left = at - now();
  useEffect(() => {
    // A timer cannot be set for longer than 24 days.
    const timer = left > 0 && left < 2 ** 31 ? setTimeout(() => redraw({}), left) : undefined;
    return () => clearTimeout(timer);
  }, [left]);
  return left <= 0;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Haltwise`;
  }, [title]);
}
