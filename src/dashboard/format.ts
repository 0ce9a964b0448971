import { now } from './api.js';
import { t } from './text/index.js';

export const whole = (value: number): string => Math.round(value).toLocaleString('en');

export function compact(value: number): string {
  if (value < 1000) return whole(value);
  const [size, unit] = value < 999_500 ? [1e3, 'k'] : [1e6, 'M'];
  return `${Number((value / size).toPrecision(3))}${unit}`;
}

export function money(usd: number): string {
  if (usd > 0 && usd < 0.0001) return '<$0.0001';
  return `$${usd.toFixed(usd === 0 || usd >= 1 ? 2 : usd >= 0.01 ? 3 : 4).replace(/(\.\d{2,}?)0+$/, '$1')}`;
}

export const decimal = (value: number): string => value.toLocaleString('en', { maximumFractionDigits: 1 });

export const percent = (share: number): string => `${Math.round(share * 100)}%`;

/** Like `percent`, but only none is 0% and only all is 100%. */
export function rate(share: number): string {
  if (share > 0 && share < 0.001) return '<0.1%';
  if (share < 1 && share > 0.999) return '>99.9%';
  return share < 0.1 || share > 0.99 ? `${decimal(share * 100)}%` : percent(share);
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ${t.units.ms}`;
  const [size, unit] = ms < 6e4 ? [1e3, t.units.s] : ms < 36e5 ? [6e4, t.units.min] : [36e5, t.units.h];
  return `${Number((ms / size).toFixed(1))} ${unit}`;
}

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
