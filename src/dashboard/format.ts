import { compact, duration as inUnits, money } from '../core/base/numbers.js';
import { now } from './api.js';
import { t } from './text/index.js';

export const duration = (ms: number): string => inUnits(ms, t.units);

export const dateTime = (at: number): string =>
  new Date(at).toLocaleString(t.code, { dateStyle: 'medium', timeStyle: 'medium' });

/** "3 minutes ago", "in 2 hours". */
export function relative(at: number, isFuture = false): string {
  const minutes = (at - now()) / 6e4;
  const size = Math.abs(minutes);
  if (size < 1) return isFuture ? t.soon : t.justNow;
  if (size > 10 * 1440) return new Date(at).toLocaleDateString(t.code, { dateStyle: 'medium' });
  const [per, unit] = size < 60 ? [1, 'minute' as const] : size < 1440 ? [60, 'hour' as const] : [1440, 'day' as const];
  return new Intl.RelativeTimeFormat(t.code).format(Math.round(minutes / per), unit);
}

/** Indents JSON, unless reading it would change it, as it would a 20-digit number. */
export function pretty(text: string): string {
  try {
    const value: unknown = JSON.parse(text);
    return JSON.stringify(value) === text ? JSON.stringify(value, null, 2) : text;
  } catch {
    return text;
  }
}

/** The cost, or the tokens where no price is known. */
export const costText = ({ costUsd, tokens }: { costUsd?: number; tokens: number }): string =>
  costUsd === undefined ? t.runs.tokens(compact(tokens)) : money(costUsd);
