import { compact, duration, money, plural } from '../../core/base/numbers.js';
import type { Usage } from '../../core/contracts/outcome.js';

export function dotted(...parts: (string | false | 0 | undefined)[]): string {
  return parts.filter(Boolean).join(' · ');
}

export function usageLine({ steps, toolCalls, inputTokens, outputTokens, costUsd, ms, estimated }: Usage): string {
  return dotted(
    plural(steps, 'step'),
    plural(toolCalls, 'call'),
    `${estimated ? '~' : ''}${compact(inputTokens + outputTokens)} tokens`,
    costUsd && money(costUsd),
    duration(ms),
  );
}

/** To the minute, in the local time zone. */
export function localTime(at: number): string {
  const local = new Date(at - new Date(at).getTimezoneOffset() * 60_000);
  return Number.isNaN(local.getTime()) ? '?' : local.toISOString().slice(0, 16).replace('T', ' ');
}
