// The statistics of the chosen period, and of the equally long period before it.
import { useEffect, useState } from 'preact/hooks';
import type { Interval, Stats } from '../../core/contracts/stats.js';
import { get, now } from '../api.js';
import { keepLooking } from '../hooks.js';
import { type Query, runsLink, withQuery } from '../route.js';

const MINUTE_MS = 6e4;
const DAY_MS = 864e5;
/** Statistics cost the store more than a list does, so they are asked for less often. */
const POLL_MS = 30_000;

export const PERIODS = {
  '24h': { ms: DAY_MS, interval: 'hour' },
  '7d': { ms: 7 * DAY_MS, interval: 'day' },
  '30d': { ms: 30 * DAY_MS, interval: 'day' },
  '90d': { ms: 90 * DAY_MS, interval: 'week' },
} satisfies Record<string, { ms: number; interval: Interval }>;

export type Period = keyof typeof PERIODS;

export interface Comparison {
  period: Period;
  agent: string | undefined;
  current: Stats;
  before: Stats;
}

/** The last good value stays through an error. */
export function useComparison(period: Period, agent: string | undefined): { value?: Comparison; error?: unknown } {
  const key = JSON.stringify([period, agent]);
  const [latest, setLatest] = useState<{ key?: string; value?: Comparison; error?: unknown }>({});
  useEffect(
    () =>
      keepLooking(async (signal) => {
        const { ms, interval } = PERIODS[period];
        // Fixed times make each figure's link list the same runs later. The end is a little ahead, as clocks differ.
        const end = Math.ceil((now() + 10_000) / MINUTE_MS) * MINUTE_MS;
        const utcOffset = -new Date().getTimezoneOffset();
        const ask = (until: number): Promise<Stats> =>
          get(withQuery('v1/stats', { agent, since: until - ms, until, interval, utcOffset }), signal);
        try {
          const [current, before] = await Promise.all([ask(end), ask(end - ms)]);
          if (!signal.aborted) setLatest({ key, value: { period, agent, current, before } });
        } catch (error) {
          if (!signal.aborted) setLatest((last) => ({ ...(last.key === key && last), key, error }));
        }
      }, POLL_MS),
    [key],
  );
  return latest.key === key ? latest : {};
}

export interface Span {
  since?: number;
  until?: number;
}

/** Gives the address of exactly the runs that a figure counts. */
export type LinkTo = (span: Span, filter?: Query) => string;

export function linksFor(agent: string | undefined): LinkTo {
  return ({ since, until }, filter) => runsLink({ ...filter, agent, since, until });
}
