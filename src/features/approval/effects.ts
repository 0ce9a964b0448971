// The approval workflow: it runs a tool's approval hooks, and consent.ts says what follows from them.

import { codeOf, HaltwiseError, messageOf } from '../../core/base/errors.js';
import { canonical, isObject, type JsonObject, realArgs, signature, toJson } from '../../core/base/json.js';
import { plainJson } from '../../core/base/plain.js';
import type { EventBody } from '../../core/contracts/events.js';
import type { Store } from '../../core/contracts/store.js';
import type { OpenCall, State } from '../../core/log/state.js';
import { awaitedRequests } from '../../core/log/waiting.js';
import { FAILURES } from '../../core/wording/results.js';
import { callInfo } from '../../runtime/run/call-info.js';
import type { Scope } from '../../runtime/run/clock.js';
import { Clock } from '../../runtime/run/clock.js';
import { readState } from '../../runtime/run/fold-cache.js';
import { seal } from '../../runtime/run/redaction.js';
import type { Run } from '../../runtime/run/run.js';
import type { Validation } from '../../runtime/run/schema.js';
import type { Setup } from '../../runtime/run/setup.js';
import {
  type Ready,
  type ReadyTool,
  redacted,
  redactedValue,
  setupBelow,
  storedArgs,
  toolsetWithin,
} from '../../runtime/run/setup.js';
import { toFailure, toolFailed } from '../../runtime/run/tool-result.js';
import { validate } from '../../runtime/run/validate.js';
import { isHeld } from '../calls/admission.js';
import { argumentsThatRun } from '../calls/repeats.js';
import { type Refusal, refusal } from '../calls/results.js';
import { beforeCall } from '../hooks/effects.js';
import { mayGiveResult, requestIdIn } from '../jobs/parking.js';
import { badReply, type Input } from '../mailbox/replies.js';
import { idInChild } from '../sub-agents/delegation.js';
import { type Asking, approvalHolds, needsPerson, type Proposal, requestEvents } from './consent.js';
import { edited, strayFields } from './edits.js';
import { APPROVAL_FAILURES, wasEdited } from './wording.js';

/** The part of admission that validates a call and compares it with earlier ones. */
type Identify = (open: OpenCall) => Promise<Ready | Refusal>;
type Objection = Refusal | { ask: Proposal };

/** Undefined when the call may run now. It fails closed: a hook that throws or hangs keeps the call from running. */
export async function seekApproval(run: Run, open: OpenCall, ready: Ready): Promise<Objection | undefined> {
  const { tool, args } = ready;
  if (!tool.approval && !ready.mayRepeat && !open.request && !needsPerson(run.state, open)) return undefined;
  const ms = Math.min(tool.timeoutMs, run.timeLeft());
  const ending = await run.clock.within(ms, async (scope): Promise<Objection | undefined> => {
    const proposal = await propose(run, open, ready, scope);
    if (proposal && !(await isApproved(run, open, tool, proposal, scope))) return { ask: proposal };
    if (!tool.approval?.authorize) return undefined;
    const allowed = await tool.approval.authorize(
      args,
      callInfo(run.state, scope, { by: open.input?.by, auto: open.input?.auto === true }),
    );
    return allowed === true ? undefined : refusal(APPROVAL_FAILURES.notAuthorized());
  });
  if ('value' in ending) return ending.value;
  return 'error' in ending ? { result: toolFailed(run, toFailure(ending.error)) } : refusal(FAILURES.timeout(ms));
}

/** Undefined if these arguments need no approval. */
async function propose(
  run: Run,
  open: OpenCall,
  { tool: { approval }, args, mayRepeat }: Omit<Ready, 'key'>,
  scope: Scope,
): Promise<Proposal | undefined> {
  const { call, request } = open;
  const info = callInfo(run.state, scope, { callId: call.id });
  const required = mayRepeat || request !== undefined || needsPerson(run.state, open);
  if (!required && (!approval || (await approval.when?.(args, info)) === false)) return undefined;
  // The validated arguments are shown, since defaults and transforms are part of what will run.
  const valid = plainJson(args);
  const real = {
    args: isObject(valid) ? valid : realArgs(call),
    impact: approval?.impact ? plainJson(await approval.impact(args, info)) : undefined,
  };
  const shown = redactedValue(run.setup, real.args) as JsonObject;
  const impact = redactedValue(
    run.setup,
    real.impact === undefined ? `${call.tool} ${JSON.stringify(shown)}` : real.impact,
  );
  const whole = [real.args, real.impact ?? impact];
  if (canonical(whole) === canonical([shown, impact])) return { args: shown, impact, mayRepeat };
  return {
    args: shown,
    impact,
    mayRepeat,
    hidden: { args: real.args, seal: await seal(whole, `${run.id} ${call.id}`) },
  };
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
  const unedited =
    'value' in checked
      ? await propose(run, open, { tool, args: checked.value, mayRepeat: proposal.mayRepeat }, scope)
      : undefined;
  return unedited !== undefined && approvalHolds(run.state, open, unedited);
}

/** The request for this call and for those behind it that will need one, so that a person sees them together. */
export async function approvalRequests(
  run: Run,
  first: OpenCall,
  proposal: Proposal,
  identify: Identify,
): Promise<EventBody[]> {
  const { state } = run;
  const asking = (open: OpenCall, proposal: Proposal, auto = false): Asking => {
    const expiresMs = run.setup.tools.get(open.call.tool)?.expiresMs;
    return { ...proposal, open, auto, expiresAt: expiresMs === undefined ? undefined : run.clock.now() + expiresMs };
  };
  const auto =
    run.autoApprove &&
    !proposal.mayRepeat &&
    !needsPerson(state, first) &&
    (await mayApprove(run, first.call, undefined)) === true;
  const askings = [asking(first, proposal, auto)];
  if (auto || (first.request && !first.heldBy)) return requestEvents(state, askings);

  // Of several calls for one action only the first is asked about, since the others will not run.
  const actions = new Set<string | undefined>();
  for (const open of state.calls.open) {
    const isFirst = open.call.id === first.call.id;
    const ahead = await lookAhead(run, open, identify, isFirst ? proposal : undefined);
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
  identify: Identify,
  known?: Proposal,
): Promise<(Ready & { proposal: Proposal; action: string | undefined }) | undefined> {
  const { call } = open;
  const tool = run.setup.tools.get(call.tool);
  if (!tool || open.parked || call.defect || open.input?.approved === false || isHeld(run.state, open))
    return undefined;
  const ending = await run.clock.within(Math.min(tool.timeoutMs, run.timeLeft()), async (scope) => {
    const ready = await identify(open);
    if ('result' in ready) return undefined;
    const proposal = known ?? (await propose(run, open, ready, scope));
    const { key, repeatable } = tool.definition;
    const args = key ? (ready.key as string) : argumentsThatRun(realArgs(call), ready.args);
    const action = !key && repeatable === true ? undefined : signature({ tool: call.tool, args });
    return proposal && { ...ready, proposal, action };
  });
  return 'value' in ending ? ending.value : undefined;
}

/**
 * Asks a tool's `approvers` whether `by` may decide on a call. Without that hook anyone may.
 * It fails closed: if the hook throws or hangs, the answer is a text that says so.
 */
export async function mayApprove(
  { setup, state, clock }: Pick<Run, 'setup' | 'state' | 'clock'>,
  call: { tool: string; args: JsonObject; real?: JsonObject },
  by: string | undefined,
): Promise<boolean | string> {
  const tool = setup.tools.get(call.tool);
  if (!tool?.approval?.approvers) return true;
  const ending = await clock.within(tool.timeoutMs, async (scope) => {
    const checked = await tool.input.validate(realArgs(call));
    if ('issues' in checked) throw new Error(checked.issues);
    return await tool.approval?.approvers?.(checked.value, callInfo(state, scope, { by }));
  });
  if ('value' in ending) return ending.value === true;
  return 'error' in ending ? redacted(setup, messageOf(ending.error)) : 'No answer came in time.';
}

/** A call's arguments after an approver's edit. Throws `BAD_REPLY` unless the tool would get just what they meant. */
async function argumentsAfter(
  host: Pick<Run, 'setup' | 'clock'>,
  call: { tool: string; args: JsonObject; real?: JsonObject },
  { id, edit }: { id: string; edit: JsonObject },
): Promise<JsonObject> {
  const refused = (why: string): Error =>
    badReply(`The edit of "${id}" was refused, and the request goes on waiting: ${why}`);
  const tool = host.setup.tools.get(call.tool);
  if (!tool) throw refused(`this agent has no tool "${call.tool}".`);
  const [stray] = strayFields(edit, call.args, tool.input.json);
  if (stray !== undefined) throw refused(`${call.tool} has no argument "${stray}".`);

  const check = (args: JsonObject): Promise<Validation> => validate(host, tool.input, args, tool.timeoutMs);
  const withNulls = edited(realArgs(call), edit, 'keep');
  const first = await check(withNulls);
  const args = 'issues' in first ? edited(realArgs(call), edit, 'remove') : withNulls;
  const checked = 'issues' in first ? await check(args) : first;
  if ('issues' in checked) throw refused(`${checked.issues}.`);

  // A request shows the arguments after the schema's transforms, and an edit goes in before them. If a transform
  // changes its own output again, as from dollars to cents, there is no telling which of the two the approver meant.
  const output = toJson(checked.value);
  if (!isObject(output)) return args;
  for (const name of Object.keys(edit)) {
    const once = output[name];
    if (once === undefined || canonical(once) === canonical(args[name] ?? null)) continue;
    const again = await check({ ...args, [name]: once });
    if ('value' in again && canonical((toJson(again.value) as JsonObject)[name] ?? null) !== canonical(once))
      throw refused(
        `the tool's schema converts "${name}", so it cannot be edited. Reject the call with a reason instead.`,
      );
  }
  return args;
}

/** A run as a reply is checked against it. */
export type Holder = Pick<Run, 'setup' | 'state' | 'clock' | 'store'>;

/** The run and the call that asked for the approval `id`, however far down. Throws if they cannot be reached. */
export async function findHolder(
  holder: Holder,
  id: string,
  shownId = id,
): Promise<{ holder: Holder; open: OpenCall }> {
  const { setup, state, clock, store } = holder;
  const own = state.calls.open.find(({ request }) => request?.id === id);
  if (own) return { holder, open: own };

  const open = state.calls.open.find(({ parked }) => parked?.requests.some((request) => request.id === id));
  const subAgent = open && setup.tools.get(open.call.tool)?.subAgent;
  if (!open?.started?.child || !subAgent) {
    throw badReply(
      `The sub-agent that asked "${shownId}" can no longer take a reply. Send a message, or abort the run.`,
    );
  }
  const child = await readState(store, open.started.child);
  const toolset = await toolsetWithin(subAgent.setup, state.header, clock, state.config.limits.time);
  const below = { ...holder, state: child, setup: setupBelow(setup, { ...subAgent.setup, ...toolset }) };
  return await findHolder(below, idInChild(id), shownId);
}

/** Whether a reply by this person to this request would be taken now. A sub-agent's own run takes none. */
export async function mayDecide(
  { setup, store }: { setup: Setup; store: Store },
  state: State,
  { id, by, owner }: { id: string; by?: string; owner?: string },
  now: () => number,
): Promise<boolean> {
  if (state.calls.person?.id === id) return owner === undefined && state.header.parent === undefined;
  const request = awaitedRequests(state, now()).find((one) => one.id === requestIdIn(state, id));
  if (!request || state.header.parent !== undefined) return false;
  if (request.kind !== 'approval') return request.kind !== 'job' || mayGiveResult(request, owner);
  const clock = new Clock(now);
  try {
    const toolset = setup.toolsetFor && (await toolsetWithin(setup, state.header, clock, state.config.limits.time));
    const { holder, open } = await findHolder({ setup: { ...setup, ...toolset }, store, state, clock }, id);
    return (await mayApprove(holder, open.call, by)) === true;
  } catch (error) {
    if (codeOf(error) === 'BAD_REPLY') return false;
    throw error;
  } finally {
    clock.stop();
  }
}

/** Throws unless this person may decide on the call, both as it was asked and as they edited it. */
export async function decisionEvents(host: Holder, input: Input): Promise<EventBody[]> {
  const { id, by, args: edit } = input;
  const { holder, open } = await findHolder(host, id);
  const { call } = open;
  const checkApprover = async (args: JsonObject, what: string): Promise<void> => {
    const verdict = await mayApprove(holder, { tool: call.tool, args }, by);
    if (verdict === true) return;
    const who = by === undefined ? 'A reply without "by"' : JSON.stringify(by);
    const why =
      verdict === false
        ? `${who} may not ${what} "${id}".`
        : `The approvers of "${id}" could not be checked (${verdict}).`;
    throw new HaltwiseError('NOT_APPROVER', `${why} The request goes on waiting for someone who may decide it.`);
  };
  await checkApprover(realArgs(call), 'decide');
  if (!edit) return [input];
  const args = await argumentsAfter(holder, call, { id, edit });
  await checkApprover(args, 'approve these arguments for');
  const stored = storedArgs(holder.setup, args);
  const edited = { ...stored, note: wasEdited(stored.args) };
  const { args: shown } = storedArgs(holder.setup, edit);
  return holder === host
    ? [
        { type: 'call_edited', call: call.id, ...edited, by },
        { ...input, args: shown },
      ]
    : [{ ...input, args: shown, edited }];
}
