import type { Usage } from '../../core/contracts/outcome.js';

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function compact(count: number): string {
  if (count < 1000) return String(count);
  return count < 999_950 ? `${(count / 1000).toFixed(1)}k` : `${(count / 1e6).toFixed(2)}M`;
}

export function dollars(amount: number): string {
  return amount < 0.0001 ? '<$0.0001' : `$${amount.toFixed(amount < 1 ? 4 : 2)}`;
}

export function elapsed(ms: number): string {
  if (ms < 59_950) return `${(ms / 1000).toFixed(1).replace(/\.0$/, '')}s`;
  const seconds = Math.round(ms / 1000);
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const parts = [hours && `${hours}h`, minutes && `${minutes}m`, !hours && seconds % 60 && `${seconds % 60}s`];
  return parts.filter(Boolean).join('');
}

export function dotted(...parts: (string | false | 0 | undefined)[]): string {
  return parts.filter(Boolean).join(' · ');
}

export function usageLine({ steps, toolCalls, inputTokens, outputTokens, costUsd, ms, estimated }: Usage): string {
  return dotted(
    plural(steps, 'step'),
    plural(toolCalls, 'call'),
    `${estimated ? '~' : ''}${compact(inputTokens + outputTokens)} tokens`,
    costUsd && dollars(costUsd),
    elapsed(ms),
  );
}

/** To the minute, in the local time zone. */
export function localTime(at: number): string {
  const local = new Date(at - new Date(at).getTimezoneOffset() * 60_000);
  return Number.isNaN(local.getTime()) ? '?' : local.toISOString().slice(0, 16).replace('T', ' ');
}
