// The `tools` and `instructions` functions run before a request is stored. They must not hold the run's lock for ever.

import { Clock } from '../runtime/run/clock.js';
import type { Run } from '../runtime/run/run.js';
import type { Setup, Whose } from '../runtime/run/setup.js';
import { toolsetWithin } from '../runtime/run/setup.js';

export interface BoundedSetup extends Setup {
  /** Gives the run its tools before `configFor` would. An abort does not cut it off, as replies are checked with them. */
  loadTools(): Promise<void>;
}

/**
 * The run's setup, with those functions bounded by `ms` and by an abort. If one is cut off, the run keeps the
 * configuration that it had, so that the request can still be stored. `onTimeout` must then keep the run from asking
 * the model.
 */
export function boundedSetup(run: Run, ms: number, onTimeout: () => void): BoundedSetup {
  return {
    ...run.setup,
    get tools() {
      return run.setup.tools;
    },
    async loadTools() {
      if (!run.setup.toolsetFor) return;
      const clock = new Clock(run.clock.now);
      await loadTools(run, run.state.header, clock, ms).finally(() => clock.stop());
    },
    async configFor(whose) {
      if (run.setup.toolsetFor) await loadTools(run, whose, run.clock, ms);
      const ending = await run.clock.within(ms, () => run.setup.configFor(whose));
      if ('value' in ending) return ending.value;
      if ('error' in ending) throw ending.error;
      if (ending.cut === 'timeout') onTimeout();
      return run.state.seq > 0 ? run.state.config : run.setup.configWithoutContext;
    },
  };
}

async function loadTools(run: Run, whose: Whose, clock: Clock, ms: number): Promise<void> {
  const toolset = await toolsetWithin(run.setup, whose, clock, ms);
  if (toolset) run.setup = { ...run.setup, ...toolset, toolsetFor: undefined };
}
