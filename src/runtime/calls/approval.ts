// The approval workflow: it runs a tool's approval hooks, and core/calls/consent.ts says what follows from them.

import { canonical, isObject, type JsonObject, signature, toJson } from '../../core/base/json.js';
import { plainJson } from '../../core/base/plain.js';
import { isHeld, type Refusal, refusal } from '../../core/calls/admission.js';
import { type Asking, approvalHolds, needsPerson, type Proposal, requestEvents } from '../../core/calls/consent.js';
import { argumentsThatRun, screenRepeat } from '../../core/calls/once.js';
import type { EventBody } from '../../core/contracts/events.js';
import type { OpenCall } from '../../core/log/calls.js';
import { FAILURES } from '../../core/wording/results.js';
import { callInfo } from '../run/call-info.js';
import type { Scope } from '../run/clock.js';
import { seal } from '../run/redaction.js';
import type { Run } from '../run/run.js';
import { forCall, type ReadyTool, redactedValue } from '../run/setup.js';
import { mayApprove } from './approvers.js';
import type { Ready } from './execute.js';
import { beforeCall } from './hooks.js';
import { failureOf, toolFailed } from './tool-result.js';

type Objection = Refusal | { ask: Proposal };

/** Undefined when the call may run now. It fails closed: a hook that throws or hangs keeps the call from running. */
export async function seekApproval(run: Run, open: OpenCall, { tool, args }: Ready): Promise<Objection | undefined> {
  if (!tool.approval && !open.request && !needsPerson(run.state, open)) return undefined;
  const ms = Math.min(tool.timeoutMs, run.timeLeft());
  const ending = await run.clock.within(ms, async (scope): Promise<Objection | undefined> => {
    const proposal = await propose(run, open, tool, args, scope);
    if (proposal && !(await isApproved(run, open, tool, proposal, scope))) return { ask: proposal };
    if (!tool.approval?.authorize) return undefined;
    const allowed = await tool.approval.authorize(args, callInfo(run.state, scope, { by: open.input?.by }));
    return allowed === true ? undefined : refusal(FAILURES.notAuthorized());
  });
  if ('value' in ending) return ending.value;
  return 'error' in ending ? { result: toolFailed(run, failureOf(ending.error)) } : refusal(FAILURES.timeout(ms));
}

/** Undefined if these arguments need no approval. */
async function propose(
  run: Run,
  open: OpenCall,
  { approval }: ReadyTool,
  args: unknown,
  scope: Scope,
): Promise<Proposal | undefined> {
  const { call, request } = open;
  const info = callInfo(run.state, scope, { callId: call.id });
  const required = request !== undefined || needsPerson(run.state, open);
  if (!required && (!approval || (await approval.when?.(args, info)) === false)) return undefined;
  // The validated arguments are shown, since defaults and transforms are part of what will run.
  const valid = plainJson(args);
  const real = {
    args: isObject(valid) ? valid : call.args,
    impact: approval?.impact ? plainJson(await approval.impact(args, info)) : undefined,
  };
  const shown = redactedValue(run.setup, real.args) as JsonObject;
  const impact = redactedValue(
    run.setup,
    real.impact === undefined ? `${call.tool} ${JSON.stringify(shown)}` : real.impact,
  );
  const whole = [real.args, real.impact ?? impact];
  if (canonical(whole) === canonical([shown, impact])) return { args: shown, impact };
  return { args: shown, impact, hidden: { args: real.args, seal: await seal(whole, `${run.id} ${call.id}`) } };
}

/**
 * Whether the call has an approval that still holds. After an edit, the impact is compared for the arguments that the
 * approver was shown, since they made the edit themselves.
 */
async function isApproved(
  run: Run,
  open: OpenCall,
  tool: ReadyTool,
  proposal: Proposal,
  scope: Scope,
): Promise<boolean> {
  if (!open.beforeEdit) return approvalHolds(run.state, open, proposal);
  const checked = await tool.input.validate(open.beforeEdit);
  const unedited = 'value' in checked ? await propose(run, open, tool, checked.value, scope) : undefined;
  return unedited !== undefined && approvalHolds(run.state, open, unedited);
}

/** The request for this call and for those behind it that will need one, so that a person sees them together. */
export async function approvalRequests(run: Run, first: OpenCall, proposal: Proposal): Promise<EventBody[]> {
  const { state } = run;
  const asking = (open: OpenCall, proposal: Proposal, auto = false): Asking => {
    const expiresMs = run.setup.tools.get(open.call.tool)?.expiresMs;
    return { ...proposal, open, auto, expiresAt: expiresMs === undefined ? undefined : run.clock.now() + expiresMs };
  };
  const auto = run.autoApprove && !needsPerson(state, first) && (await mayApprove(run, first.call, undefined)) === true;
  const askings = [asking(first, proposal, auto)];
  if (auto || (first.request && !first.heldBy)) return requestEvents(state, askings);

  // Of several calls for one action only the first is asked about, since the others will not run.
  const actions = new Set<string | undefined>();
  for (const open of state.calls.open) {
    const isFirst = open.call.id === first.call.id;
    const ahead = await lookAhead(run, open, isFirst ? proposal : undefined);
    if (!ahead || (ahead.action !== undefined && actions.has(ahead.action))) continue;
    if (run.setup.hooks.beforeCall && (await beforeCall(run, open, ahead))) continue;
    actions.add(ahead.action);
    if (!isFirst && (!open.request || open.heldBy)) askings.push(asking(open, ahead.proposal));
  }
  return requestEvents(state, askings);
}

/**
 * What a later call would ask a person. Undefined if it needs no approval, or if that cannot be known until the call is
 * admitted.
 */
async function lookAhead(
  run: Run,
  open: OpenCall,
  known?: Proposal,
): Promise<(Pick<Ready, 'tool' | 'args'> & { proposal: Proposal; action: string | undefined }) | undefined> {
  const { state } = run;
  const { call } = open;
  const tool = run.setup.tools.get(call.tool);
  if (!tool || open.parked || call.defect || open.input?.approved === false || isHeld(state, open)) return undefined;
  if (!known && run.placeholders.screen({ ...tool, effect: open.effect }, call.args)) return undefined;
  const ending = await run.clock.within(Math.min(tool.timeoutMs, run.timeLeft()), async (scope) => {
    const checked = await tool.input.validate(call.args);
    if ('issues' in checked) return undefined;
    const key = tool.definition.key?.(checked.value, toJson(state.header.context));
    const args = argumentsThatRun(call.args, checked.value);
    if (!known && screenRepeat(state, open, { args, key }, run.clock.now())) return undefined;
    const proposal = known ?? (await propose(run, open, tool, checked.value, scope));
    const mayRecur = key === undefined && tool.definition.repeatable === true;
    const action = mayRecur ? undefined : signature({ tool: call.tool, args: key ?? args });
    return proposal && { tool: forCall(tool, checked.value), args: checked.value, proposal, action };
  });
  return 'value' in ending ? ending.value : undefined;
}
