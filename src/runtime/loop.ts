import { setImmediate as yieldToIo } from 'node:timers/promises';
import { messageOf } from '../core/base/errors.js';
import type { Cause } from '../core/contracts/events.js';
import { type Action, decide } from '../core/decide.js';
import { apply } from '../core/log/apply.js';
import type { State } from '../core/log/state.js';
import { buildHalt } from '../core/outcome/halt.js';
import { runCalls } from '../features/calls/effects.js';
import { compact } from '../features/context/effects.js';
import { judgeAnswer } from '../features/endings/effects.js';
import { directCallEnding } from '../features/endings/ruling.js';
import { runControlCall } from './control.js';
import { askModel } from './model/ask.js';
import { abortOpenCalls } from './run/abort.js';
import { type Run, StoreFailure, stamp } from './run/run.js';
import { redacted } from './run/setup.js';

/**
 * The loop pauses after this many actions. If the model, the tools and the store all answer at once, timers and signals
 * would otherwise never run.
 */
const YIELD_EVERY = 64;

/** The loop. Drives a run until it ends, waits or is handed over, and gives its last state. Never throws. */
export async function drive(run: Run, drain: AbortSignal | undefined): Promise<State> {
  try {
    for (let actions = 1; run.state.status === 'running'; actions++) {
      const moment = { now: run.clock.now(), aborted: run.clock.aborted, draining: drain?.aborted ?? false };
      await perform(run, decide(run.state, moment));
      if (actions % YIELD_EVERY === 0) await yieldToIo();
    }
    return run.state;
  } catch (error) {
    return await fail(run, error);
  } finally {
    run.clock.stop();
  }
}

/** Each action ends by committing what happened, and `decide` takes it from there. */
function perform(run: Run, action: Action): Promise<void> {
  switch (action.type) {
    case 'ask_model':
      return askModel(run);
    case 'run_calls':
      return runCalls(run, action.calls);
    case 'run_control_call':
      return runControlCall(run, action.call);
    case 'judge_answer':
      return judgeAnswer(run, action.step);
    case 'judge_call':
      return run.commit(directCallEnding(run.state));
    case 'compact':
      return compact(run);
    case 'notify':
      return run.commit([action.notice]);
    case 'deliver':
      return run.commit(action.events);
    case 'drain':
      return run.commit([{ type: 'queued' }]);
    case 'halt':
      return halt(run, action.cause);
  }
}

async function halt(run: Run, cause: Cause): Promise<void> {
  const aborter = cause.code === 'aborted' ? run.aborter : undefined;
  if (cause.code === 'aborted') await abortOpenCalls(run);
  const { seq } = run.state;
  // Mail may bring what the run was about to wait for, so after any mail the loop decides again.
  await run.commit(() =>
    run.state.seq === seq ? [{ ...buildHalt(run.state, cause), ...(aborter && { aborter }) }] : [],
  );
}

/**
 * Ends the run as `failed`. If that cannot be stored, the caller is still told, and the log shows an interrupted run.
 */
async function fail(run: Run, error: unknown): Promise<State> {
  run.clock.abort();
  let detail: string | undefined;
  try {
    detail = redacted(run.setup, messageOf(error));
  } catch {
    detail = 'The redact hook threw.';
  }
  const halted = buildHalt(run.state, { code: error instanceof StoreFailure ? 'store_error' : 'crashed', detail });
  const unstored = stamp(run.state, [halted], run.clock.now()).reduce(apply, run.state);
  if (error instanceof StoreFailure) return unstored;
  return await run.commit([halted]).then(
    () => run.state,
    () => unstored,
  );
}
