import { append, type Chain } from '../base/chain.js';
import { type JsonObject, realArgs, signature } from '../base/json.js';
import type { CallResult, EventOf } from '../contracts/events.js';
import type { ChangeState } from '../contracts/outcome.js';
import { storedState } from './call-state.js';
import type { OpenCall } from './calls.js';
import { childObservations } from './child-changes.js';

/** A change that was made or may have been, or a call that a person rejected. Later calls are compared with these. */
export interface Try {
  /** It is `failed` only if a late result has shown that, and `pending` only in a sub-agent. */
  state: ChangeState;
  /** The arguments that ran or, for a rejected call, those that the person saw. */
  args: JsonObject;
  /** Its `signature` with those arguments, and with the ones that the model wrote if they differ. */
  signatures: readonly string[];
  result: CallResult & { at: number };
  /** Set if another run of the tree made it: the call through which it is known, and that call's tool if it is a sub-agent. */
  elsewhere?: { call: string; subAgent?: string };
}

export interface Tries {
  all: Chain<Try>;
  /** How many of them came before the user last spoke. */
  beforeUser: number;
  /** How many came before the latest message that was sent to the busy run. It counts once the model has heard it. */
  beforeMail?: number;
}

export const NO_TRIES: Tries = { all: undefined, beforeUser: 0 };

export function triesAfterUser({ all }: Tries): Tries {
  return { all, beforeUser: all?.length ?? 0 };
}

export function triesAfterMessage(tries: Tries, event: EventOf<'user_message' | 'message_queued'>): Tries {
  if (event.refused !== undefined) return tries;
  if (event.type === 'message_queued')
    return event.mail ? { ...tries, beforeMail: tries.all?.length ?? 0 } : triesAfterUser(tries);
  if (!event.joins && !event.wasQueued) return triesAfterUser(tries);
  return { all: tries.all, beforeUser: Math.max(tries.beforeUser, tries.beforeMail ?? 0) };
}

export function triesAfterResult(tries: Tries, open: OpenCall, result: EventOf<'call_finished'>): Tries {
  const state = stateOf(open, result);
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

function stateOf(open: OpenCall, result: EventOf<'call_finished'>): Try['state'] | undefined {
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
