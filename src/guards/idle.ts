import type { Finding, Guard } from '../core/contracts/guard.js';

const WARN_AT = 2;
const STOP_AT = 4;

/** Finds a loop on the runtime's own tools. To a user that is one more kind of repeat, so its findings say `repeat`. */
export const idleGuard: Guard = { name: 'idle', start: () => ({ idle }) };

function idle(replies: number): Finding | undefined {
  if (replies !== WARN_AT && replies < STOP_AT) return undefined;
  return {
    guard: 'repeat',
    level: replies >= STOP_AT ? 'stop' : 'warn',
    call: 0,
    calls: [],
    message: `The last ${replies} replies ran no tool, changed no goal and read nothing new.`,
  };
}
