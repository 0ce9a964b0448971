// Whether a share of the turns got better or worse from one period to the next.
import type { Figures } from '../../core/contracts/stats.js';
import { countEndings } from '../../core/stats/endings.js';

/** `unclear` is a difference that chance alone could well have made. */
export type Verdict = 'better' | 'worse' | 'same' | 'unclear';

/** A figure, and the number of turns or approvals that it is taken over. */
export interface Measure {
  value: number;
  sample: number;
}

/** The difference of two shares must be this many standard errors, which chance gives one time in twenty. */
const STANDARD_ERRORS = 1.96;
const LEAST_SAMPLE = 5;
const SAME_SHARE = 0.02;

/** The turns that ended, apart from those that were declined. */
function countEnded(figures: Figures): number {
  const { done = 0, stopped, failed = 0 } = countEndings(figures);
  return done + stopped + failed;
}

export const per = (total: number | undefined, sample: number): Measure | undefined =>
  total === undefined || sample === 0 ? undefined : { value: total / sample, sample };

export function compareShares(now: Measure, before: Measure, good: 'up' | 'down'): Verdict {
  const change = now.value - before.value;
  const pooled = (now.value * now.sample + before.value * before.sample) / (now.sample + before.sample);
  const error = Math.sqrt(pooled * (1 - pooled) * (1 / now.sample + 1 / before.sample));
  if (Math.min(now.sample, before.sample) < LEAST_SAMPLE) return 'unclear';
  if (Math.abs(change) > STANDARD_ERRORS * error) return change > 0 === (good === 'up') ? 'better' : 'worse';
  return Math.abs(change) < SAME_SHARE ? 'same' : 'unclear';
}

export const measureShare = (figures: Figures, status: 'done' | 'stopped' | 'failed'): Measure | undefined =>
  per(countEndings(figures)[status] ?? 0, countEnded(figures));

/** By the share that was done. It is `mixed` if that is no worse, while stops or failures are. */
export function comparePeriods(current: Figures, before: Figures): Verdict | 'mixed' | undefined {
  const [done, ...faults] = (['done', 'stopped', 'failed'] as const).map((status) => {
    const [now, then] = [measureShare(current, status), measureShare(before, status)];
    return now && then && compareShares(now, then, status === 'done' ? 'up' : 'down');
  });
  return done !== 'worse' && faults.includes('worse') ? 'mixed' : done;
}
