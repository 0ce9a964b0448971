// The path of every call of the caller's tools, alone or in a batch: admit, store, execute, record.

import { messageOf } from '../../core/base/errors.js';
import { isSameJson, type JsonObject, realArgs, toJson } from '../../core/base/json.js';
import { entryFor } from '../../core/base/maps.js';
import type { EventBody } from '../../core/contracts/events.js';
import type { Finding, TraceCall } from '../../core/contracts/guard.js';
import { isToolError } from '../../core/contracts/tool.js';
import type { OpenCall } from '../../core/log/state.js';
import { openCall } from '../../core/log/state.js';
import { traceCall, traceResult } from '../../core/log/trace.js';
import { isElsewhere } from '../../core/log/waiting.js';
import { FAILURES, INTERRUPTED } from '../../core/wording/results.js';
import { callInfo } from '../../runtime/run/call-info.js';
import { type Run, StoreFailure } from '../../runtime/run/run.js';
import type { RunningChange } from '../../runtime/run/running-changes.js';
import { forCall, type Ready, type ReadyTool, redacted, redactedValue } from '../../runtime/run/setup.js';
import { toFailure, toolFailed, toResult } from '../../runtime/run/tool-result.js';
import { validate } from '../../runtime/run/validate.js';
import type { Proposal } from '../approval/consent.js';
import { approvalRequests, seekApproval } from '../approval/effects.js';
import { handOverEvents } from '../handoff/person.js';
import { afterCall, beforeCall, begunCall } from '../hooks/effects.js';
import { correctChildJobs, jobResult, parkJob } from '../jobs/effects.js';
import { hasNewJobResult, isParking, jobAddress, type Parking, parkEvents } from '../jobs/parking.js';
import { isSuspension } from '../jobs/suspend.js';
import { makeChildId } from '../sub-agents/delegation.js';
import { delegate, findCodeIn, spentCallLimit, type Worked } from '../sub-agents/effects.js';
import { ledgerFor } from '../sub-agents/ledger.js';
import { screen } from './admission.js';
import { argumentsThatRun, defaultKey, ownKey, screenRepeat } from './repeats.js';
import { failed, finished, type Refusal, type Result, refusal, unknownOutcome } from './results.js';

/** A call may run, or has begun elsewhere and is taken up, or gets a result without running. */
type Leave = { ready: Ready } | { begun: true } | Refusal;
/** Or else it must be put to a person. */
type Admission = Leave | { ask: Proposal };
type Admitted = { open: OpenCall } & Leave;
/** `first` is stored just before the ending. */
type Settled = { open: OpenCall; ending?: Result | Parking; finding?: Finding; first?: EventBody[] };

/** Deals with one call, or with reads that may run together. The loop comes back to any call that is left open. */
export async function runCalls(run: Run, calls: readonly OpenCall[]): Promise<void> {
  // 1. Admit the calls in order. One that needs a person or has a key of its own is dealt with alone.
  const batch: Admitted[] = [];
  for (const open of calls) {
    const hasKey = run.setup.tools.get(open.call.tool)?.definition.key !== undefined;
    if (hasKey && batch.length > 0) break;
    const admission = await admit(run, open);
    if ('ask' in admission || ('result' in admission && admission.result.attempts === 0))
      run.counted.delete(open.call.id);
    if (run.clock.aborted) return;
    if ('ask' in admission) {
      if (batch.length > 0) break;
      return await run.commit(await approvalRequests(run, open, admission.ask, (other) => identify(run, other)));
    }
    batch.push({ open, ...admission });
    if (hasKey || ('finding' in admission && admission.finding?.level === 'stop')) break;
  }

  // 2. Store that a change begins, so that a crash cannot hide it.
  const starts = batch.flatMap((admitted) => buildStartEvents(run, admitted));
  if (starts.length > 0) await run.commit(starts);

  // 3. Execute them all at once.
  const endings = batch.map((admitted) => settle(run, admitted));
  // If one rejects, the error is thrown below, when its turn comes.
  for (const ending of endings) ending.catch(() => {});

  // 4. Record the results in the calls' order, whichever ends first, so that the same run always gives the same prompt.
  for (const settled of endings) {
    const { open, ending, finding, first = [] } = await settled;
    if (!ending) continue;
    const at = run.clock.now();
    if (isParking(ending)) {
      await run.commit(() => [...first, ...parkEvents(openCall(run.state, open.call.id) ?? open, ending)], at);
    } else {
      const result = Object.assign(ending, { batch: batch[0]?.open.call.id });
      const events = [...first, ...resultEvents(run, open, result, finding, at)];
      await run.commit(() => (!result.ok && hasNewJobResult(run.state, open) ? [] : events), at);
      if (open.started?.child !== undefined) await correctChildJobs(run, open);
      run.counted.delete(open.call.id);
      run.children?.delete(open.call.id);
    }
  }
}

/** Looks for a reason why the call cannot run now, with the cheapest tests first. */
async function admit(run: Run, open: OpenCall): Promise<Admission> {
  const { state } = run;
  const { call, started } = open;
  if (isElsewhere(open)) return { begun: true };
  const known = run.setup.tools.get(call.tool);
  const screened = screen(state, open, {
    now: run.clock.now(),
    tool: known && {
      effect: call.effect ? (started?.effect ?? call.effect) : known.effect,
      schema: known.input.json,
      pollForMs: known.pollForMs,
    },
    finding: started ? undefined : redactedFinding(run, run.watch.before(traceCall(state, open) as TraceCall)),
    spentLimit: spentCallLimit(run),
  });
  if (screened) return screened;
  run.counted.add(call.id);
  try {
    const ready = await identify(run, open);
    if ('result' in ready) return started ? { result: unknownOutcome(open) } : ready;
    // A call that was interrupted runs again with the same key, and needs no new approval.
    if (started) return { ready };
    // The hook comes first, so that no person is asked about a call that it refuses.
    const hooked = run.setup.hooks.beforeCall || open.hookDecision ? await beforeCall(run, open, ready) : undefined;
    return hooked ?? (await seekApproval(run, open, ready)) ?? screenOverlap(run, open, ready) ?? { ready };
  } catch (error) {
    if (error instanceof StoreFailure) throw error;
    return { result: started ? unknownOutcome(open) : toolFailed(run, toFailure(error)) };
  }
}

/** Validates a call of a known tool, gives it its key, and compares it with the changes before it. */
async function identify(run: Run, open: OpenCall): Promise<Ready | Refusal> {
  const { state, setup, above } = run;
  const declared = setup.tools.get(open.call.tool) as ReadyTool;
  const written = realArgs(open.call);
  const checked = await validate(run, declared.input, written, Math.min(declared.timeoutMs, run.timeLeft()));
  if ('issues' in checked)
    return refusal(FAILURES.invalidArguments(redacted(setup, checked.issues), declared.input.json));
  const tool = forCall(declared, checked.value);
  if (open.started) return { tool, args: checked.value, key: open.started.key };
  const overwrite = run.placeholders.screen(tool, written);
  if (overwrite) return overwrite;

  const key = makeKey(run, open, tool, checked.value);
  const args = argumentsThatRun(written, checked.value);
  const repeat = screenRepeat(
    state,
    open,
    { args, shown: redactedValue(setup, args) as JsonObject, key, code: tool.definition.run },
    {
      now: run.clock.now(),
      above: above?.ledger,
      readLedger: () => ledgerFor(state, open, above?.ledger ?? [], findCodeIn(run)),
    },
  );
  return typeof repeat === 'object' ? repeat : { tool, args: checked.value, key, mayRepeat: repeat };
}

function redactedFinding({ setup }: Run, finding: Finding | undefined): Finding | undefined {
  return finding && { ...finding, message: redacted(setup, finding.message) };
}

function makeKey({ state }: Run, open: OpenCall, { definition, effect }: ReadyTool, args: unknown): string | undefined {
  if (!definition.key) return defaultKey(state, open, effect);
  const key: unknown = definition.key(args, toJson(state.header.context));
  if (typeof key !== 'string' || key === '')
    throw new Error(`The key of ${open.call.tool} must be a non-empty string.`);
  return key;
}

/**
 * Refuses a change while an earlier one that timed out is still running. A retry with the same key is allowed. One from
 * before the run last waited or ended holds nothing once a person has approved despite a warning, or once the run's
 * time limit has passed, since a tool may never return.
 */
function screenOverlap(run: Run, { request, input }: OpenCall, { tool, key }: Ready): Refusal | undefined {
  if (tool.effect === 'read') return undefined;
  const wasWarned = request?.kind === 'approval' && request.warnings !== undefined && !input?.auto;
  const holds = ({ call, since }: RunningChange): boolean =>
    run.ownChanges.has(call) || (!wasWarned && run.clock.now() - since < run.state.config.limits.time);
  const other = run.setup.running.of(run.id).find((change) => change.key !== key && holds(change));
  return other && refusal(FAILURES.held(other.call));
}

function buildStartEvents(run: Run, admitted: Admitted): EventBody[] {
  const { call, started } = admitted.open;
  if (started || !('ready' in admitted)) return [];
  const { tool, key } = admitted.ready;
  if (key === undefined) return [];
  const ran = argumentsThatRun(realArgs(call), admitted.ready.args);
  const differs = !isSameJson(ran, realArgs(call)) && { args: redactedValue(run.setup, ran) as JsonObject };
  const child = tool.subAgent && { child: makeChildId(run.state, admitted.open) };
  return [{ type: 'call_started', call: call.id, effect: tool.effect, key, ...differs, ...child }];
}

/** Every result of a tool, a job or a sub-agent passes through here, before the guards or the log see it. */
async function settle(run: Run, admitted: Admitted): Promise<Settled> {
  const { open } = admitted;
  if ('result' in admitted) return { open, ending: admitted.result, finding: admitted.finding };
  const ready = 'ready' in admitted ? admitted.ready : undefined;
  const { ending, report = [] } =
    ready && !ready.tool.subAgent ? { ending: await execute(run, open, ready) } : await workElsewhere(run, open);
  if (!ending || isParking(ending) || !run.setup.hooks.afterCall || ending.attempts === 0)
    return { open, ending, first: report };
  const { result, decided } = await afterCall(run, open, ready ?? begunCall(run, open), ending);
  return { open, ending: { ...result, handoff: ending.handoff }, first: decided ? [...report, decided] : report };
}

function workElsewhere(run: Run, open: OpenCall): Worked | Promise<Worked> {
  const isJob = open.parked && open.started?.child === undefined;
  return isJob ? { ending: jobResult(run, open) } : delegate(run, open);
}

/** Shows a result to the guards, and gives it with its gain and with whatever they found before and after it. */
function resultEvents(run: Run, open: OpenCall, result: Result, before: Finding | undefined, at: number): EventBody[] {
  const event = finished(run.state, open, result);
  const { gain, finding } = run.watch.after(traceCall(run.state, open) as TraceCall, traceResult(event, at));
  const after = redactedFinding(run, finding);
  event.gain = gain;
  const events: EventBody[] = before ? [{ type: 'finding', ...before }, event] : [event];
  if (after) events.push({ type: 'finding', ...after });
  return result.handoff ? [...events, ...handOverEvents(run.state, result)] : events;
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
  const changed = new Set<string>();
  for (let attempts = 1; ; attempts++) {
    const result = await attempt(run, open, ready, changed);
    if (isParking(result)) return { ...result, attempts: result.attempts && attempts, ms: run.clock.now() - began };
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
    if (changed.size > 0) result.changed = [...changed].map((path) => redacted(run.setup, path));
    return result;
  }
}

async function attempt(
  run: Run,
  open: OpenCall,
  { tool, args, key }: Ready,
  paths: Set<string>,
): Promise<Result | Parking> {
  const { effect } = tool;
  const ms = Math.min(tool.timeoutMs, run.timeLeft());
  const idempotencyKey = key ?? ownKey(run.state, open);
  const job = jobAddress(run.state, open);
  const reply = open.jobReply && structuredClone({ info: open.jobReply.info, result: open.jobReply.result });
  const changed = (more: readonly string[]): void => {
    for (const path of more) paths.add(path);
  };
  const ending = await run.clock.within(
    ms,
    async (scope) => {
      const work = (): unknown =>
        tool.definition.run(
          args,
          callInfo(run.state, scope, { idempotencyKey, callId: open.call.id, job, reply, changed }),
        );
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
      : toResult(run, open, ending.value, tool);
  if ('error' in ending && isToolError(ending.error)) return toolFailed(run, toFailure(ending.error));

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
  return 'error' in ending ? toolFailed(run, toFailure(ending.error)) : failed(timeout);
}
