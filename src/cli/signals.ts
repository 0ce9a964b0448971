import { constants } from 'node:os';

/** npx passes a signal on, so one Ctrl-C can arrive twice. */
const ECHO_MS = 100;

export interface Interrupts {
  /** Fires at the first Ctrl-C or SIGTERM. A second one ends the process at once. */
  readonly signal: AbortSignal;
  /** Once a Ctrl-C has been dealt with, the next one counts as a first. False if the process must end. */
  rearm(): boolean;
}

export function catchInterrupts(): Interrupts {
  let controller = new AbortController();
  let firstAt = 0;
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(name, () => {
      if (controller.signal.aborted) {
        if (Date.now() - firstAt > ECHO_MS) exitBy(name);
        return;
      }
      firstAt = Date.now();
      controller.abort(name);
    });
  }
  return {
    get signal() {
      return controller.signal;
    },
    rearm() {
      if (controller.signal.reason === 'SIGINT') controller = new AbortController();
      return !controller.signal.aborted;
    },
  };
}

export function exitBy(name: NodeJS.Signals): never {
  process.exit(128 + constants.signals[name]);
}
