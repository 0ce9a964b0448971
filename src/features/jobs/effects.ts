// A tool that returns `suspend(...)` has started a job. Its call is parked until a reply or the deadline.

import type { Json, JsonObject } from '../../core/base/json.js';
import { plainJson } from '../../core/base/plain.js';
import type { EventOf } from '../../core/contracts/events.js';
import type { Suspension } from '../../core/contracts/job.js';
import type { OpenCall } from '../../core/log/calls.js';
import { withData } from '../../core/log/files.js';
import type { Run } from '../../runtime/run/run.js';
import { redactedValue } from '../../runtime/run/setup.js';
import { resultOf, toolFailed } from '../../runtime/run/tool-result.js';
import { argumentsThatRun } from '../calls/repeats.js';
import type { Result } from '../calls/results.js';
import { expiredJob, jobIdOf, jobParking, type Parking } from './parking.js';

/** `validated` are the arguments that the tool got. */
export function parkJob(run: Run, open: OpenCall, validated: unknown, suspension: Suspension): Parking {
  const { call } = open;
  const args = redactedValue(run.setup, argumentsThatRun(call.args, validated)) as JsonObject;
  const info = redactedValue(run.setup, infoOf(run, suspension));
  return jobParking({ id: jobIdOf(run.state, open), tool: call.tool }, { ...suspension, args, info }, run.clock.now());
}

function infoOf(run: Run, { info }: Suspension): Json {
  try {
    return plainJson(info, run.setup.redact !== undefined);
  } catch {
    // The job has started, so the run must wait for it all the same.
    return '(The info of this job cannot be written as JSON.)';
  }
}

/** The result of a job that has had its reply or has passed its deadline. Its tool is not run. */
export function jobResult(run: Run, open: OpenCall): Result {
  const { inputs = [], attempts = 1, ms = 0 } = open.parked ?? {};
  const [reply] = inputs;
  const result = reply ? resultIn(run, open, reply) : expiredJob(open);
  return Object.assign(result, { attempts, ms }, open.started && { key: open.started.key });
}

function resultIn(run: Run, open: OpenCall, { result, error, content }: EventOf<'input_received'>): Result {
  if (error) return toolFailed(run, error);
  return resultOf(
    run,
    open,
    content?.map((part) => (part.type === 'file' ? withData(run.state, part) : part)) ?? result,
    { effect: open.started?.effect ?? open.effect, definition: run.setup.tools.get(open.call.tool)?.definition },
  );
}
