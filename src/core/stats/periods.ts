import { HaltwiseError } from '../base/errors.js';
import { parseDuration } from '../contracts/limits.js';
import type { Interval, StatsQuery } from '../contracts/stats.js';

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const INTERVALS: Record<Interval, number> = { hour: HOUR, day: DAY, week: 7 * DAY };
/** Weeks begin on a Monday, and this is the first one of 1970. */
const FIRST_MONDAY = 4 * DAY;
const MOST_POINTS = 1000;
/** The most points that an interval is chosen for. */
const ENOUGH_POINTS: Record<Interval, number> = { hour: 49, day: 120, week: 260 };

/** The points of a series. Point `n` begins at `origin + n * intervalMs`. */
export interface Periods {
  origin: number;
  intervalMs: number;
  count: number;
}

/** The points that cover the query. `first` and `last` are the times of the first and the last turn in it. */
export function splitPeriods(query: StatsQuery, first: number, last: number, now: number): Periods {
  const { since, until, interval, utcOffset = 0 } = query;
  const from = since || first;
  // A period that has no end runs up to now. With no beginning either, it ends where the turns do.
  const to = since === undefined && until === undefined ? last : Math.max(last, Math.min(now, (until ?? Infinity) - 1));
  const intervalMs = interval ? INTERVALS[interval] : fitting(to - from);
  const shift = FIRST_MONDAY - utcOffset * 60_000;
  const origin = Math.floor((from - shift) / intervalMs) * intervalMs + shift;
  const count = Math.floor((to - origin) / intervalMs) + 1;
  if (count <= MOST_POINTS) return { origin, intervalMs, count };
  throw new HaltwiseError(
    'CONFIG',
    `The series would have ${count} points, and ${MOST_POINTS} is the most. Ask for a longer interval or a shorter period.`,
  );
}

function fitting(span: number): number {
  const name = (['hour', 'day'] as const).find((each) => span <= INTERVALS[each] * ENOUGH_POINTS[each]);
  return name ? INTERVALS[name] : INTERVALS.week * Math.ceil(span / INTERVALS.week / ENOUGH_POINTS.week);
}

const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+ -]\d\d:?\d\d)?)?$/i;

/**
 * Reads a time as a person gives it: how long ago (7d), a date with or without a time, or epoch milliseconds.
 * `zone` is that of a date that names none. `what` names the setting in the error.
 */
export function parseTime(given: string, what: string, now: number, zone: 'utc' | 'local'): number {
  const text = given.normalize('NFKC').trim();
  // A short number is more likely a count of days or of seconds, so it is refused.
  const time = /^(0|\d{12,15})$/.test(text) ? Number(text) : (dateIn(text, zone) ?? ago(text, now));
  if (time !== undefined) return time;
  throw new HaltwiseError(
    'CONFIG',
    `${what} must be a time ago such as 7d or 12h, a date such as 2026-03-01 or 2026-03-01T09:30, or epoch milliseconds; got ${JSON.stringify(given.slice(0, 80))}.`,
  );
}

function dateIn(text: string, zone: 'utc' | 'local'): number | undefined {
  const [, day, clock = '00:00', offset = zone === 'utc' ? 'Z' : ''] = DATE.exec(text) ?? [];
  // A plus sign that was not escaped in a URL arrives as a space.
  const time = Date.parse(`${day}T${clock}${offset.replace(' ', '+').toUpperCase()}`);
  // The parser takes 30 February for a day in March.
  return Number.isNaN(time) || !new Date(`${day}T00:00Z`).toISOString().startsWith(`${day}`) ? undefined : time;
}

function ago(text: string, now: number): number | undefined {
  const inDays = text.replace(/^(\d+)w$/, (_, weeks) => `${7 * weeks}d`);
  try {
    return Math.max(0, Math.round(now - parseDuration(inDays, 'The time')));
  } catch {
    return undefined;
  }
}
