import type { Run } from '../runtime/run/run.js';
import type { Setup } from '../runtime/run/setup.js';

/**
 * The run's setup, with the `instructions` function bounded by `ms` and by an abort. If the function is cut off, the
 * run keeps the instructions that it had, so that the request can still be stored. `onTimeout` must then keep the run
 * from asking the model.
 */
export function withBoundedInstructions(run: Run, ms: number, onTimeout: () => void): Setup {
  const { setup, clock } = run;
  return {
    ...setup,
    async configFor(context) {
      const ending = await clock.within(ms, () => setup.configFor(context));
      if ('value' in ending) return ending.value;
      if ('error' in ending) throw ending.error;
      if (ending.cut === 'timeout') onTimeout();
      return run.state.seq > 0 ? run.state.config : setup.configWithoutContext;
    },
  };
}
