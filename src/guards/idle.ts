import type { Locale } from '../core/base/locale.js';
import type { Finding, Guard } from '../core/contracts/guard.js';
import { say } from './wording.js';

const WARN_AT = 2;
const STOP_AT = 4;

/** Finds a loop on the runtime's own tools. To a user that is one more kind of repeat, so its findings say `repeat`. */
export const idleGuard: Guard = { name: 'idle', start: () => ({ idle }) };

function idle(replies: number, locale?: Locale): Finding | undefined {
  if (replies !== WARN_AT && replies < STOP_AT) return undefined;
  return {
    guard: 'repeat',
    level: replies >= STOP_AT ? 'stop' : 'warn',
    call: 0,
    calls: [],
    message: say(locale).idled(replies),
  };
}
