import { signature, toJson } from '../../core/base/json.js';
import { failed, type Result, runtimeResult, unknownOutcome } from '../../core/calls/results.js';
import type { Finding, TraceCall } from '../../core/contracts/guard.js';
import type { Failure } from '../../core/contracts/tool.js';
import { timeLeft, usedOf } from '../../core/log/budget.js';
import { hasExpired, type OpenCall } from '../../core/log/calls.js';
import { type State, succeeded } from '../../core/log/state.js';
import { traceCall } from '../../core/log/trace.js';
import { alreadyDone, FAILURES } from '../../core/wording/results.js';
import type { Run } from '../run/run.js';
import type { ReadyTool } from '../run/setup.js';
import { validate } from '../run/validate.js';
import { type Proposal, seekApproval } from './approval.js';
import { failureOf, toolFailed } from './tool-result.js';

/** A call that may run. `key` is set if its start must be stored first. */
export interface Ready {
  tool: ReadyTool;
  args: unknown;
  key: string | undefined;
}

export type Admitted = { ready: Ready } | { result: Result; finding?: Finding } | { ask: Proposal };

/** The policy on one call: limits, guards, arguments, key, approval. `running` calls of its batch are ahead of it. */
export async function admit(run: Run, open: OpenCall, running: number): Promise<Admitted> {
  const { state } = run;
  const { call, started } = open;
  const tool = run.setup.tools.get(call.tool);
  const now = run.clock.now();
  if (started && started.effect !== 'read') {
    const repeatable = started.effect === 'idempotent' && tool?.definition.effect === 'idempotent';
    if (!repeatable || timeLeft(state, now) <= 0) return { result: unknownOutcome(open) };
  }
  if (!started) {
    const refusal = refuse(run, open, tool, running, now);
    if (refusal) return refusal;
  }
  if (!tool) return no(FAILURES.unknownTool(call.tool, [...run.setup.tools.keys()]));

  try {
    const checked = await validate(run, tool.input, call.args, Math.min(tool.timeoutMs, timeLeft(state, now)));
    if ('issues' in checked)
      return started
        ? { result: unknownOutcome(open) }
        : no(FAILURES.invalidArguments(checked.issues, tool.input.json));
    // Recovering a call is the same use of its approval, with the same key.
    if (started) return { ready: { tool, args: checked.value, key: started.key } };
    return await admitAction(run, open, {
      tool,
      args: checked.value,
      key: idempotencyKeyOf(state, open, tool, checked.value),
    });
  } catch (error) {
    return { result: started ? unknownOutcome(open) : toolFailed(run, failureOf(error)) };
  }
}

function refuse(
  run: Run,
  open: OpenCall,
  tool: ReadyTool | undefined,
  running: number,
  now: number,
): Admitted | undefined {
  const { state } = run;
  const { limits } = state.config;
  const { call, input } = open;
  const { wrapUp, stop, streaks, polls } = state.allowance;
  if (input?.approved === false) return no(FAILURES.rejected(input.reason));
  if (hasExpired(open, now)) return no(FAILURES.expired());
  if (wrapUp || (stop && stop.code !== 'tool_calls') || timeLeft(state, now) <= 0) return no(FAILURES.ending());

  const finding = run.watch.before(traceCall(state, open) as TraceCall);
  const withdrawn = (streaks.get(call.tool) ?? 0) >= limits.failures ? FAILURES.withdrawn(call.tool) : undefined;
  if (finding) return { result: failed(withdrawn ?? FAILURES.refused(finding), { refusedBy: finding.guard }), finding };
  if (withdrawn) return no(withdrawn);
  if (call.defect?.code === 'REPLY_TRUNCATED') return no(FAILURES.truncated());
  if (!tool) return undefined;
  if (call.defect) return no(FAILURES.invalidArguments(call.defect.message, tool.input.json));
  if (usedOf(state, now).toolCalls + running >= limits.toolCalls) return no(FAILURES.toolCallLimit(limits.toolCalls));
  const poll = polls.size > 0 ? polls.get(signature(call)) : undefined;
  return poll && now - poll.since >= tool.pollForMs ? no(FAILURES.pollTimeout(tool.pollForMs)) : undefined;
}

async function admitAction(run: Run, open: OpenCall, ready: Ready): Promise<Admitted> {
  const { key } = ready;
  const isKnownKey = ready.tool.definition.key || key !== ownKey(run.state, open);
  const done = key !== undefined && isKnownKey ? succeeded(run.state, open.call.tool, key) : undefined;
  if (done)
    return { result: { ...runtimeResult(alreadyDone(done)), source: done.result.source, code: 'ALREADY_DONE' } };
  if (!ready.tool.approval && !run.state.calls.toolsWithUnknownOutcome.includes(open.call.tool)) return { ready };
  return (await seekApproval(run, open, ready)) ?? { ready };
}

function idempotencyKeyOf(state: State, open: OpenCall, { definition }: ReadyTool, args: unknown): string | undefined {
  const { call, request } = open;
  if (definition.key) {
    const key: unknown = definition.key(args, toJson(state.header.context));
    if (typeof key !== 'string' || key === '') throw new Error(`The key of ${call.tool} must be a non-empty string.`);
    return key;
  }
  if (definition.effect === 'read' && !request) return undefined;
  return (state.calls.retryKeys.size > 0 && state.calls.retryKeys.get(signature(call))) || ownKey(state, open);
}

export function ownKey(state: State, { call }: OpenCall): string {
  return `${state.header.runId}:${call.id}`;
}

function no(failure: Failure): Admitted {
  return { result: failed(failure) };
}
