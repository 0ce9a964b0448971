import { messageOf } from '../../core/base/errors.js';
import { entryFor } from '../../core/base/maps.js';
import { ownKey } from '../../core/calls/admission.js';
import { isParking, jobAddress, type Parking } from '../../core/calls/parking.js';
import { failed, type Result } from '../../core/calls/results.js';
import { isSuspension } from '../../core/contracts/job.js';
import { isToolError } from '../../core/contracts/tool.js';
import type { OpenCall } from '../../core/log/calls.js';
import { FAILURES, INTERRUPTED } from '../../core/wording/results.js';
import { callInfo } from '../run/call-info.js';
import type { Run } from '../run/run.js';
import { type ReadyTool, redacted } from '../run/setup.js';
import { parkJob } from './job.js';
import { failureOf, resultOf, toolFailed } from './tool-result.js';

/** A call that may run, with its validated arguments. `key` is set if its start must be stored first. */
export interface Ready {
  tool: ReadyTool;
  args: unknown;
  key: string | undefined;
}

/** The waits before the second and third attempt. */
const BACK_OFF_MS = [100, 300];
/** After an abort, a change gets this long to say how it ended. */
const GRACE_MS = 500;
const POLL = { firstMs: 100, growth: 1.6, longestMs: 30_000 };

/** Runs an admitted call, retrying only where its effect makes that safe. */
export async function execute(run: Run, open: OpenCall, ready: Ready): Promise<Result | Parking> {
  const poll = entryFor(run.state.allowance.polls, open.call);
  const left = (): number => run.timeLeft();
  if (poll) {
    const gap = Math.min(POLL.firstMs * POLL.growth ** (poll.count - 1), POLL.longestMs);
    await run.clock.pause(Math.min(poll.last + gap - run.clock.now(), left() / 2));
  }
  if (run.clock.aborted) return failed(FAILURES.aborted());

  const began = run.clock.now();
  for (let attempts = 1; ; attempts++) {
    const result = await attempt(run, open, ready);
    if (isParking(result)) return { ...result, attempts, ms: run.clock.now() - began };
    const wait = BACK_OFF_MS[attempts - 1];
    // Only a failure that the tool reported is retried. After a time-out the tool may still be running, so the model
    // decides whether to call it again.
    const again = result.retryable && result.source === 'tool' && ready.tool.effect !== 'write';
    if (again && wait !== undefined && wait < left()) {
      await run.clock.pause(wait * (0.75 + Math.random() / 4));
      if (!run.clock.aborted) continue;
    }
    result.attempts = attempts;
    result.ms = run.clock.now() - began;
    if (ready.key !== undefined) result.key = ready.key;
    return result;
  }
}

async function attempt(run: Run, open: OpenCall, { tool, args, key }: Ready): Promise<Result | Parking> {
  const { effect } = tool;
  const ms = Math.min(tool.timeoutMs, run.timeLeft());
  const idempotencyKey = key ?? ownKey(run.state, open);
  const job = jobAddress(run.state, open.call);
  const ending = await run.clock.within(
    ms,
    async (scope) => {
      const work = (): unknown =>
        tool.definition.run(args, callInfo(run.state, scope, { idempotencyKey, callId: open.call.id, job }));
      if (effect === 'read') return await work();
      run.ownChanges.add(open.call.id);
      const change = { call: open.call.id, key: idempotencyKey, since: run.clock.now() };
      return await run.setup.running.during(run.id, change, work);
    },
    effect === 'read' ? undefined : { graceMs: GRACE_MS },
  );
  if ('value' in ending)
    return isSuspension(ending.value)
      ? parkJob(run, open, args, ending.value)
      : resultOf(run, open, ending.value, tool);
  if ('error' in ending && isToolError(ending.error)) return toolFailed(run, failureOf(ending.error));

  const timeout = FAILURES.timeout(ms);
  if (effect === 'write') {
    const why =
      'error' in ending
        ? redacted(run.setup, messageOf(ending.error))
        : run.clock.aborted
          ? INTERRUPTED
          : timeout.message;
    return failed(FAILURES.outcomeUnknown(why));
  }
  if (run.clock.aborted) return failed(FAILURES.aborted());
  return 'error' in ending ? toolFailed(run, failureOf(ending.error)) : failed(timeout);
}
