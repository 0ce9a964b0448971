import { canonical, isObject, type Json, type JsonObject, toJson } from '../../core/base/json.js';
import type { Refusal } from '../../core/calls/admission.js';
import { failed } from '../../core/calls/results.js';
import type { EventBody } from '../../core/contracts/events.js';
import type { Pending } from '../../core/contracts/outcome.js';
import type { OpenCall } from '../../core/log/calls.js';
import { succeeded } from '../../core/log/state.js';
import { FAILURES } from '../../core/wording/results.js';
import { callInfo } from '../run/call-info.js';
import type { Scope } from '../run/clock.js';
import type { Run } from '../run/run.js';
import { redactedValue } from '../run/setup.js';
import type { Ready } from './execute.js';
import { failureOf, toolFailed } from './tool-result.js';

/** What a person is shown, and what their approval is bound to. */
export interface Proposal {
  args: JsonObject;
  impact: Json;
}

type Objection = Refusal | { ask: Proposal };

/** Undefined when the call may run now. It fails closed: a hook that throws or hangs keeps the call from running. */
export async function seekApproval(run: Run, open: OpenCall, { tool, args }: Ready): Promise<Objection | undefined> {
  if (!tool.approval && !run.state.calls.toolsWithUnknownOutcome.includes(open.call.tool)) return undefined;
  const ms = Math.min(tool.timeoutMs, run.timeLeft());
  const ending = await run.clock.within(ms, async (scope): Promise<Objection | undefined> => {
    const proposal = await propose(run, open, { tool, args }, scope);
    if (proposal && !isApproved(run, open, proposal)) return { ask: proposal };
    if (!tool.approval?.authorize) return undefined;
    const allowed = await tool.approval.authorize(args, callInfo(run.state, scope, { by: open.input?.by }));
    return allowed === true ? undefined : { result: failed(FAILURES.notAuthorized()) };
  });
  if ('value' in ending) return ending.value;
  return { result: 'error' in ending ? toolFailed(run, failureOf(ending.error)) : failed(FAILURES.timeout(ms)) };
}

/** Undefined if these arguments need no approval. */
async function propose(
  run: Run,
  { call, request }: OpenCall,
  { tool, args }: Omit<Ready, 'key'>,
  scope: Scope,
): Promise<Proposal | undefined> {
  const { approval } = tool;
  const info = callInfo(run.state, scope, {});
  const required = request !== undefined || run.state.calls.toolsWithUnknownOutcome.includes(call.tool);
  if (!required && (!approval || (await approval.when?.(args, info)) === false)) return undefined;
  // The validated arguments are shown, since defaults and transforms are part of what will run.
  const shown = toJson(args);
  const impact = approval?.impact ? toJson(await approval.impact(args, info)) : `${call.tool} ${JSON.stringify(shown)}`;
  return { args: isObject(shown) ? shown : call.args, impact: redactedValue(run.setup, impact) };
}

function isApproved({ state }: Run, { call, request, input }: OpenCall, { args, impact }: Proposal): boolean {
  if (request?.kind !== 'approval' || input?.approved !== true) return false;
  // Nobody read the impact of an automatic approval, so there is nobody to ask again.
  if (input.auto) return !state.calls.toolsWithUnknownOutcome.includes(call.tool);
  return canonical([request.args, request.impact]) === canonical([args, impact]);
}

/** The request for this call and for those behind it that will need one, so that a person sees them together. */
export async function approvalRequests(run: Run, first: OpenCall, proposal: Proposal): Promise<EventBody[]> {
  const { state } = run;
  const events: EventBody[] = [];
  let requests = state.calls.requests;
  const ask = ({ call }: OpenCall, { args, impact }: Proposal): void => {
    const request: Pending = { id: `a${++requests}`, kind: 'approval', tool: call.tool, args, impact };
    const expiresMs = run.setup.tools.get(call.tool)?.expiresMs;
    if (expiresMs !== undefined) request.expiresAt = run.clock.now() + expiresMs;
    events.push({ type: 'input_requested', call: call.id, request });
    if (run.autoApprove && !state.calls.toolsWithUnknownOutcome.includes(call.tool)) {
      events.push({ type: 'input_received', id: request.id, approved: true, auto: true });
    }
  };
  ask(first, proposal);
  if (events.length > 1 || first.request) return events;

  const actions = new Set<string>();
  for (const open of state.calls.open) {
    const ahead = await lookAhead(run, open, open === first ? proposal : undefined);
    if (!ahead || (ahead.action !== undefined && actions.has(ahead.action))) continue;
    if (ahead.action !== undefined) actions.add(ahead.action);
    if (open !== first && !open.request) ask(open, ahead.proposal);
  }
  return events;
}

/** Undefined for a call that needs no approval, or cannot say so yet: it is judged in full when its turn comes. */
async function lookAhead(
  run: Run,
  open: OpenCall,
  known?: Proposal,
): Promise<{ proposal: Proposal; action?: string } | undefined> {
  const tool = run.setup.tools.get(open.call.tool);
  if (!tool || open.call.defect) return undefined;
  const ending = await run.clock.within(Math.min(tool.timeoutMs, run.timeLeft()), async (scope) => {
    const checked = await tool.input.validate(open.call.args);
    if ('issues' in checked) return undefined;
    const key = tool.definition.key?.(checked.value, toJson(run.state.header.context));
    if (!known && key !== undefined && succeeded(run.state, open.call.tool, key)) return undefined;
    const proposal = known ?? (await propose(run, open, { tool, args: checked.value }, scope));
    return proposal && { proposal, action: key === undefined ? undefined : `${open.call.tool} ${key}` };
  });
  return 'value' in ending ? ending.value : undefined;
}
