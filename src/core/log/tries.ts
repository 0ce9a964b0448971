import { append, type Chain } from '../base/chain.js';
import { realArgs, signature } from '../base/json.js';
import type { CallResult, ChildReport, EventOf } from '../contracts/events.js';
import type { ChangeState } from '../contracts/outcome.js';
import type { Effect } from '../contracts/tool.js';
import type { Observation, OpenCall, Tries, Try } from './state.js';

export function triesAfterUser({ all }: Tries): Tries {
  return { all, beforeUser: all?.length ?? 0 };
}

export function triesAfterMessage(tries: Tries, event: EventOf<'user_message' | 'message_queued'>): Tries {
  if (event.refused !== undefined) return tries;
  if (event.type === 'message_queued') return { ...tries, beforeStored: tries.all?.length ?? 0 };
  // A stored message counts only once the model has heard it, and only for the changes that were made before it came.
  if (event.joins) return { ...tries, beforeJoined: tries.beforeStored };
  return event.wasQueued
    ? { ...tries, beforeUser: Math.max(tries.beforeUser, tries.beforeStored ?? 0) }
    : triesAfterUser(tries);
}

export function triesAfterResult(tries: Tries, open: OpenCall, result: EventOf<'call_finished'>): Tries {
  const state = decideState(open, result);
  if (open.child) tries = { ...tries, all: childTries(open, result.at).reduce<Chain<Try>>(append, tries.all) };
  if (!state) return tries;
  const { call, started, request, proposed } = open;
  const shown = state === 'rejected' && request?.kind === 'approval' ? request.args : undefined;
  const args = started?.args ?? shown ?? call.args;
  const signatures = [signature({ tool: call.tool, args })];
  if (args !== realArgs(call)) signatures.push(signature(call));
  if (proposed && proposed !== args && proposed !== call.args)
    signatures.push(signature({ tool: call.tool, args: proposed }));
  return { ...tries, all: append(tries.all, { state, args, signatures, result }) };
}

/** The changes of a call's sub-agent that bind the rest of the tree. */
export function childTries({ call, child }: OpenCall, at: number): Try[] {
  return childObservations(child, call.id, 0).flatMap(({ args, result, inChild }): Try[] => {
    const { state = 'failed', settled, waits } = inChild ?? {};
    if (state === 'failed' || state === 'not_run' || settled || waits) return [];
    const signatures = [signature({ tool: result.tool, args })];
    return [{ state, args, signatures, result: { ...result, at }, elsewhere: { call: call.id, subAgent: call.tool } }];
  });
}

function decideState(open: OpenCall, result: EventOf<'call_finished'>): Try['state'] | undefined {
  if (open.input?.approved === false) return 'rejected';
  if (mayHaveLanded(open, result)) return 'unknown';
  // A sub-agent's call is not made again if the child finished and changed something.
  if (open.started?.child !== undefined)
    return open.child?.status === 'done' && open.child.changes.some(({ state }) => state === 'made')
      ? 'made'
      : undefined;
  const effect = open.started?.effect;
  // An idempotent call that is pending may be polled. A write that is pending must not be.
  return result.ok && (effect === 'write' || (effect === 'idempotent' && !result.pending)) ? 'made' : undefined;
}

/** Whether a change failed without its tool saying that nothing happened. */
export function mayHaveLanded({ started, child }: OpenCall, result: EventOf<'call_finished'>): boolean {
  if (started?.child !== undefined && result.code !== 'OUTCOME_UNKNOWN')
    return child?.changes.some(({ state, settled }) => state === 'unknown' && !settled) ?? false;
  return started !== undefined && storedState(started.effect, result) === 'unknown';
}

/** A sub-agent's changes as observations of its parent, so that the account, the goals and the gate read them too. */
export function childObservations(child: ChildReport | undefined, by: string, step: number): Observation[] {
  return (child?.changes ?? []).map(({ call, tool, args, state, text, code, key, settled, files, waits }) => ({
    args,
    effect: 'write',
    step,
    inChild: { by, state, settled: settled === true, waits },
    result: {
      call,
      tool,
      ok: state === 'made' || state === 'pending',
      content: text,
      source: 'tool',
      attempts: state === 'rejected' || state === 'not_run' ? 0 : 1,
      ms: 0,
      code,
      key,
      changed: files,
      ...(state === 'pending' && { pending: true }),
    },
  }));
}

/** Failures after which a change may still have happened. */
const UNEXPLAINED = new Set(['OUTCOME_UNKNOWN', 'TOOL_ERROR']);
const INTERRUPTED = new Set(['TIMEOUT', 'ABORTED']);
const REFUSED_BY_A_PERSON = new Set(['REJECTED', 'NOT_AUTHORIZED']);

/** The state with which a result was stored. A read that succeeded is `made` too. */
export function storedState(effect: Effect, { ok, attempts, pending, source, code = '' }: CallResult): ChangeState {
  if (attempts === 0) return REFUSED_BY_A_PERSON.has(code) ? 'rejected' : 'not_run';
  if (ok) return pending ? 'pending' : 'made';
  const mayHaveLanded = UNEXPLAINED.has(code) || (source === 'runtime' && INTERRUPTED.has(code));
  return effect !== 'read' && mayHaveLanded ? 'unknown' : 'failed';
}
