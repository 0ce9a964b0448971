import type { Guard } from '../core/contracts/guard.js';
import { noGainGuard } from './no-gain.js';
import { idleGuard, repeatGuard, rewordGuard } from './repeat.js';
import { stallGuard } from './stall.js';

/** The settings of `repeat` and `no_gain` are fitted and checked by bench/guards. */
export const PRESETS: Readonly<Record<'careful' | 'eager', readonly Guard[]>> = {
  careful: [
    repeatGuard({ patience: 2 }),
    noGainGuard({ limit: 5, payback: 1, editChars: 300 }),
    stallGuard({ warnEvery: 30, refuseAfter: 90 }),
    rewordGuard,
    idleGuard,
  ],
  eager: [
    repeatGuard({ patience: 0 }),
    noGainGuard({ limit: 4, payback: 1, editChars: 300 }),
    stallGuard({ warnEvery: 20, refuseAfter: 50 }),
    rewordGuard,
    idleGuard,
  ],
};
