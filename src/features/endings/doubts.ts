// The doubts that the facts and a reading give together.
import type { Locale } from '../../core/base/locale.js';
import { oneLine } from '../../core/base/text.js';
import type { Doubt, KnownDoubt } from '../../core/contracts/outcome.js';
import type { Ending } from '../../core/contracts/reading.js';
import { DOUBTS } from '../../core/wording/doubts.js';
import type { Read } from './asking.js';
import type { Suspicion } from './facts/doubts.js';

/** A refusal is no fault, so it raises no doubt. */
const CODES: Partial<Record<Ending, KnownDoubt>> = {
  asks: 'asks_user',
  failed: 'admits_failure',
  continues: 'announces_work',
  claims: 'claims_action',
  skips: 'part_untouched',
};

/** What a reader's reply holds against an answer. With a `problem` in place of a reading, that is `unread`. */
export function readDoubts({ reading, problem }: Read): Suspicion[] {
  if (!reading) return [{ code: 'unread', calls: [], subject: problem ?? '', weak: true }];
  const code = CODES[reading.ending];
  return code ? [{ code, calls: [], subject: oneLine(reading.about ?? '', 160) }] : [];
}

/** In words, those that keep the run from being done first. */
export function describeDoubts(suspicions: readonly Suspicion[], locale: Locale): Doubt[] {
  return [...suspicions.filter(isFirm), ...suspicions.filter(({ weak }) => weak)].map(
    ({ code, calls, subject, weak }) => ({
      code,
      message: DOUBTS[code][locale](subject),
      calls,
      ...(weak && { weak }),
    }),
  );
}

export function isFirm({ weak }: { weak?: boolean }): boolean {
  return !weak;
}
