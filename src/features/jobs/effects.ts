// A tool that returns `suspend(...)` has started a job. Its call is parked until a reply or the deadline.

import { toArray } from '../../core/base/chain.js';
import type { Json, JsonObject } from '../../core/base/json.js';
import { realArgs } from '../../core/base/json.js';
import { plainJson } from '../../core/base/plain.js';
import type { EventBody } from '../../core/contracts/events.js';
import type { Doubt } from '../../core/contracts/outcome.js';
import { applyAhead } from '../../core/log/apply.js';
import { withData } from '../../core/log/files.js';
import type { Observation, OpenCall } from '../../core/log/state.js';
import { localeOfRun } from '../../core/log/state.js';
import { haltAgain } from '../../core/outcome/halt.js';
import type { Run } from '../../runtime/run/run.js';
import { redactedValue } from '../../runtime/run/setup.js';
import { toolFailed, toResult } from '../../runtime/run/tool-result.js';
import { argumentsThatRun } from '../calls/repeats.js';
import type { Result } from '../calls/results.js';
import { finished } from '../calls/results.js';
import { wordsToShow } from '../endings/answer.js';
import { describeDoubts } from '../endings/doubts.js';
import { listChanges } from '../endings/facts/changes.js';
import { factualDoubts } from '../endings/facts/doubts.js';
import { collectFacts } from '../endings/facts/turn-facts.js';
import { directCallEnding } from '../endings/ruling.js';
import { type Asker, afterCall, begunCall } from '../hooks/effects.js';
import type { Input } from '../mailbox/replies.js';
import { expiredJob, givenUpCall, isJobId, jobParking, makeJobId, type Parking } from './parking.js';
import type { Suspension } from './suspend.js';

/** `validated` are the arguments that the tool got. */
export function parkJob(run: Run, open: OpenCall, validated: unknown, suspension: Suspension): Parking {
  const { call } = open;
  const args = redactedValue(run.setup, argumentsThatRun(realArgs(call), validated)) as JsonObject;
  const real = redactInfo(run, suspension);
  const info = redactedValue(run.setup, real);
  const parking = jobParking({ id: makeJobId(open), tool: call.tool }, { ...suspension, args, info }, run.clock.now());
  return suspension.again && run.setup.redact ? { ...parking, real } : parking;
}

function redactInfo(run: Run, { info }: Suspension): Json {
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

/**
 * What a result does that came after its call had been given up. It corrects the call, and with it the answer and the
 * account of a run that has halted. The run does not move, and the model is told at its next call.
 */
export async function correctionEvents(run: Asker, input: Input, seen: Observation): Promise<EventBody[]> {
  const { call: id, tool, index, attempts, ms, key } = seen.result;
  const open = { call: { id, tool, args: seen.ran ?? seen.args }, effect: seen.effect };
  const given = Object.assign(resultIn(run, open, input), { attempts, ms, key });
  const { result } = run.setup.hooks.afterCall
    ? await afterCall(run, open, begunCall(run, open), given)
    : { result: given };
  const events: EventBody[] = [
    { ...finished(run.state, { ...open, index: index ?? 0 }, result), index, type: 'call_corrected' },
  ];

  const { halt, turn } = run.state;
  if (halt && run.state.header.directCall) return [...events, ...directCallEnding(applyAhead(run.state, events))];
  if (!halt || !listChanges(run.state).some(({ call }) => call === id)) return events;
  const now = describeDoubts(
    factualDoubts(collectFacts(applyAhead(run.state, events)), turn.madeUpFor),
    localeOfRun(run.state),
  );
  const isAbout = ({ calls }: Doubt): boolean => calls.includes(id);
  if (turn.doubts.some(isAbout))
    events.push({ type: 'doubted', doubts: [...now.filter(isAbout), ...turn.doubts.filter((one) => !isAbout(one))] });
  return [
    ...events,
    haltAgain(applyAhead(run.state, events), halt, wordsToShow(run.state, halt.text, turn.read?.reading)),
  ];
}

/** A result that came after a sub-agent had given its job up corrects the call once that sub-agent has ended. */
export async function correctChildJobs(run: Run, { call }: OpenCall): Promise<void> {
  for (const input of toArray(run.state.calls.inputs)) {
    const seen = input.id.startsWith(`${call.id}.`) && isJobId(input.id) ? givenUpCall(run.state, input.id) : undefined;
    if (
      seen &&
      resultIn(run, { call: { id: '', tool: seen.result.tool, args: seen.args }, effect: seen.effect }, input).code !==
        'OUTCOME_UNKNOWN'
    )
      await run.commit(await correctionEvents(run, input, seen));
  }
}

function resultIn(run: Asker, open: OpenCall, { result, error, content }: Input): Result {
  if (error) return toolFailed(run, error);
  return toResult(
    run,
    open,
    content?.map((part) => (part.type === 'file' && !('data' in part) ? withData(run.state, part) : part)) ?? result,
    { effect: open.started?.effect ?? open.effect, definition: run.setup.tools.get(open.call.tool)?.definition },
  );
}
