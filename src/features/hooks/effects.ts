// Runs the agent's hooks: those on calls, and the guardrails. The files beside this one say what follows.

import { messageOf } from '../../core/base/errors.js';
import { type JsonObject, realArgs, toJson } from '../../core/base/json.js';
import type { EventBody } from '../../core/contracts/events.js';
import type { FilePart, TextPart } from '../../core/contracts/model.js';
import { wordsOf } from '../../core/contracts/parts.js';
import { type Effect, parseFailure } from '../../core/contracts/tool.js';
import type { State } from '../../core/log/state.js';
import { type OpenCall, openCall } from '../../core/log/state.js';
import { callInfo } from '../../runtime/run/call-info.js';
import type { Run } from '../../runtime/run/run.js';
import { redacted } from '../../runtime/run/setup.js';
import { returnedValue, toResult } from '../../runtime/run/tool-result.js';
import { argumentsThatRun } from '../calls/repeats.js';
import type { Refusal } from '../calls/results.js';
import { failed, type Result } from '../calls/results.js';
import { type CheckedMessage, type Decided, type Decision, messageAfter, readDecision } from './guardrails.js';
import { answeredResult, replacedResult, type Verdict, verdictIn, withheldResult } from './results.js';
import type { FinishedCall, HookAnswer, HookMessage } from './types.js';
import { CHECK_FAILED, HOOK_FAILURES } from './wording.js';

export type HookEvent = Extract<EventBody, { type: 'hook_decided' }>;
export type Call = { tool: { effect: Effect; timeoutMs: number }; args: unknown };
/** What it takes to ask a hook. A request that is being stored has it too. */
export type Asker = Pick<Run, 'id' | 'setup' | 'state' | 'clock' | 'timeLeft'>;

/**
 * Undefined if `beforeCall` has no objection. Its decision is stored at once, and stands until the call is edited. After
 * an abort nothing is stored, and the caller must not go on with the call.
 */
export async function beforeCall(run: Run, open: OpenCall, call: Call): Promise<Refusal | undefined> {
  let decided = openCall(run.state, open.call.id)?.hookDecision;
  if (!decided) {
    const verdict = await ask(run, 'beforeCall', open, call, {});
    const result = resultInstead(run, open, call, verdict);
    decided = { ...buildHookEvent('beforeCall', open, verdict), ...(result && { result }) };
    if (!run.clock.aborted) await run.commit([decided]);
  }
  // It is a copy, since the caller adds to it and the event must stay as it was stored.
  return decided.result && { result: { ...decided.result } };
}

function resultInstead(run: Asker, open: OpenCall, { tool }: Call, verdict: Verdict): Result | undefined {
  if (verdict.decision === 'passed') return undefined;
  if (verdict.decision === 'replaced') return answeredResult(tool.effect, asRead(run, open, verdict.value));
  return failed(HOOK_FAILURES[verdict.decision](verdict.reason));
}

/** The result as `afterCall` leaves it. If that is another, `decided` must be stored with it. */
export async function afterCall(
  run: Asker,
  open: OpenCall,
  call: Call,
  original: Result,
): Promise<{ result: Result; decided?: HookEvent }> {
  const { effect } = call.tool;
  const value = original.ok ? returnedValue(original) : parseFailure(original.content);
  const unchanged = asRead(run, open, value).content;
  let verdict = await ask(run, 'afterCall', open, call, { ok: original.ok, result: value });
  // A hook that deletes a field in place and returns nothing means to replace the result too.
  if (verdict.decision === 'passed' && asRead(run, open, value).content !== unchanged)
    verdict = { decision: 'replaced', value };

  if (verdict.decision === 'passed') return { result: original };
  if (verdict.decision === 'replaced') {
    const result = replacedResult(effect, original, asRead(run, open, verdict.value));
    return { result, decided: buildHookEvent('afterCall', open, verdict) };
  }
  // These two failures hold no word of the tool's, so there is nothing to withhold.
  const isBare = original.source === 'runtime' && (original.code === 'ABORTED' || original.code === 'TIMEOUT');
  if (verdict.decision === 'failed' && isBare) return { result: original };
  // An error may quote the result that the hook was to clean, so its text is not stored.
  const reason = verdict.decision === 'failed' ? CHECK_FAILED : verdict.reason;
  return {
    result: withheldResult(effect, original, reason),
    decided: buildHookEvent('afterCall', open, { ...verdict, reason }),
  };
}

/** Calls a hook within the tool's time. Whatever goes wrong is the decision `failed`, and a warning. */
async function ask(
  run: Asker,
  hook: HookEvent['hook'],
  open: OpenCall,
  { tool, args }: Call,
  more: Partial<FinishedCall>,
): Promise<Verdict> {
  const call = {
    callId: open.call.id,
    tool: open.call.tool,
    args: toJson(argumentsThatRun(realArgs(open.call), args)) as JsonObject,
    effect: tool.effect,
    ...more,
  };
  const ending = await run.clock.within(Math.min(tool.timeoutMs, run.timeLeft()), async (scope) => {
    const given = callInfo(run.state, scope, call);
    const returned = await run.setup.hooks[hook]?.(given as never);
    // A hook that assigns to `result` and returns nothing means to replace it.
    return verdictIn(returned ?? (Object.is(given.result, call.result) ? undefined : { result: given.result }));
  });
  if ('value' in ending) {
    const verdict = ending.value;
    return 'reason' in verdict ? { ...verdict, reason: redacted(run.setup, verdict.reason) } : verdict;
  }
  const reason = 'error' in ending ? redacted(run.setup, messageOf(ending.error)) : 'No answer came in time.';
  if (!run.clock.aborted)
    process.emitWarning(`${hook} failed on call ${call.callId} of run ${run.id}: ${reason}`, 'HaltwiseWarning');
  return { decision: 'failed', reason };
}

/** A hook's value goes the same way as that of a read, through `redact` too. */
function asRead(run: Asker, open: OpenCall, value: unknown): Result {
  return toResult(run, open, value, { effect: 'read' });
}

function buildHookEvent(hook: HookEvent['hook'], { call }: OpenCall, verdict: Verdict): HookEvent {
  const reason = 'reason' in verdict && { reason: verdict.reason };
  return { type: 'hook_decided', call: call.id, hook, decision: verdict.decision, ...reason };
}

const GUARDRAIL_MS = 60_000;

/** Calls a guardrail. Whatever goes wrong is the decision `failed`, and a warning. */
export async function askGuardrail(
  { setup, clock }: Pick<Run, 'setup' | 'clock'>,
  state: State,
  hook: Decided['hook'],
  given: Pick<HookMessage, 'text' | 'content'> | Pick<HookAnswer, 'text' | 'output'>,
): Promise<Decided> {
  const ending = await clock.within(GUARDRAIL_MS, async (scope) =>
    readDecision(await setup.hooks[hook]?.(callInfo(state, scope, structuredClone(given)) as never)),
  );
  const { decision, reason, text }: Decision =
    'value' in ending
      ? ending.value
      : { decision: 'failed', reason: 'error' in ending ? messageOf(ending.error) : 'No answer came in time.' };
  const event: Decided = { type: 'guardrail_decided', hook, decision };
  if (reason) event.reason = redacted(setup, reason);
  if (text) event.text = redacted(setup, text);
  if (decision === 'failed' && !clock.aborted)
    process.emitWarning(`${hook} failed in run ${state.header.runId}: ${event.reason}`, 'HaltwiseWarning');
  return event;
}

/** A user's message as the log is to hold it, and the decision of `beforeMessage` if the agent has one. */
export async function checkMessage(
  host: Pick<Run, 'setup' | 'clock'>,
  state: State,
  content: (TextPart | FilePart)[],
): Promise<CheckedMessage> {
  if (!host.setup.hooks.beforeMessage) return { decided: [], message: { content } };
  return messageAfter(
    state,
    content,
    await askGuardrail(host, state, 'beforeMessage', { text: wordsOf(content), content }),
  );
}

/** A job's result is still read if the agent has lost its tool in the meantime. */
export function begunCall(
  { setup, state }: Pick<Run, 'setup' | 'state'>,
  { call, effect, started }: Pick<OpenCall, 'call' | 'effect' | 'started'>,
): Call {
  const timeoutMs = setup.tools.get(call.tool)?.timeoutMs ?? state.config.limits.time;
  return { tool: { effect: started?.effect ?? effect, timeoutMs }, args: started?.args ?? call.args };
}
