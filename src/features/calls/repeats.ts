// The rules on a call that repeats an earlier one, so that a change is made only once.

import { keysOfChain } from '../../core/base/chain.js';
import { canonical, isObject, isSameJson, type JsonObject, realArgs, signature, toJson } from '../../core/base/json.js';
import { entryFor } from '../../core/base/maps.js';
import type { CallResult, MayRepeat } from '../../core/contracts/events.js';
import type { Effect } from '../../core/contracts/tool.js';
import type { OpenCall, Try } from '../../core/log/state.js';
import { type State, succeeded } from '../../core/log/state.js';
import { FAILURES } from '../../core/wording/results.js';
import { APPROVAL_FAILURES } from '../approval/wording.js';
import { isSubAgent } from '../sub-agents/delegation.js';
import { type LedgerEntry, triesOfOtherChildren } from '../sub-agents/ledger.js';
import { type Refusal, refusal, runtimeResult } from './results.js';

/** A valid call's identity: its arguments as they would run and as the log shows them, its key and its function. */
export interface Identity {
  args: JsonObject;
  shown: JsonObject;
  key: string | undefined;
  code: unknown;
}

/**
 * What the model gets for a call that is done, under way or rejected. Undefined if the call may go on. If
 * only a person can tell, it gives the state of the change that the call may repeat. `readLedger` is
 * called only if an earlier try can matter.
 */
export function screenRepeat(
  state: State,
  open: OpenCall,
  identity: Identity,
  { now, above, readLedger }: { now: number; above: readonly Try[] | undefined; readLedger(): LedgerEntry[] },
): Refusal | MayRepeat | undefined {
  const { args, shown, key, code } = identity;
  const { tool } = open.call;
  const isNamed = key !== undefined && key !== ownKey(state, open);
  const named = isNamed ? succeeded(state, tool, key) : undefined;
  if (named && !named.inChild) return done(named.result);
  const underWay = state.calls.open.find((other) => other.parked && isSameChange(other, open, identity));
  if (underWay) return refusal(FAILURES.held(underWay.call.id));
  const isInTree = above !== undefined || state.config.tools.some(({ subAgent }) => subAgent);
  const mayMatter = isInTree ? isNamed || wasTriedInTree(state, open, identity, above) : named;
  if (!mayMatter && !wasTried(state, open, args)) return undefined;

  const ledger = readLedger();
  const spec = state.config.tools.find(({ name }) => name === tool);
  const keyed = ledger.findLast(
    (one) => isNamed && one.elsewhere && one.result.tool === tool && one.result.key === key,
  );
  const isOtherTool = (one: LedgerEntry): boolean => (one.code ?? code) !== code;
  if (keyed?.state === 'made') return isOtherTool(keyed) ? 'made' : done(keyed.result);
  if (keyed?.state === 'pending') return isOtherTool(keyed) ? 'unknown' : refusal(FAILURES.held(keyed.result.call));
  if (keyed?.state === 'unknown') return 'unknown';

  const tries = ledger.filter(({ isOld }) => !isOld);
  const isSame = sameAs(open, args);
  // Another run's log shows this one only what `redact` has left of its arguments.
  const looksSame = sameAs(open, shown);
  const same = tries.filter((one) => isSame(one) || (one.elsewhere && looksSame(one)));
  const last = same.at(-1);
  if (!last) return undefined;
  const isInDoubt = last.elsewhere && (!isSame(last) || isOtherTool(last));
  if (last.state === 'rejected' && !isInDoubt && !last.isBeforeMessage && open.input?.approved !== true)
    return refusal(APPROVAL_FAILURES.rejectedBefore(last.result.call));
  if (spec?.repeatable === true) return undefined;
  if (last.state === 'pending') return isInDoubt ? 'unknown' : refusal(FAILURES.held(last.result.call));
  if (last.elsewhere && last.state === 'unknown') return 'unknown';
  if (last.state !== 'made') return undefined;
  const hasSeenResult = last.elsewhere || !state.step?.reply.calls.some(({ id }) => id === last.result.call);
  if (spec?.repeatable === 'guarded' && hasSeenResult) return undefined;
  if (now - last.result.at >= (spec?.staleAfterMs ?? Number.POSITIVE_INFINITY)) return undefined;
  if (isInDoubt) return 'made';
  if (last.isBeforeMessage) return open.effect === 'write' ? 'made' : undefined;

  // In A, B, A the second A may be needed, since B may have undone the first. A third A needs a change that has not
  // been tried before. What one sub-agent did with other tools belongs to the same piece of work.
  const since = tries.slice(tries.indexOf(last) + 1).filter(({ state }) => state !== 'rejected' && state !== 'failed');
  const isSecondTime = same.filter((other) => other.state === 'made').length === 1;
  const callOf = (one: Try): string => one.elsewhere?.call ?? one.result.call;
  const reasons = since.filter(
    (other) =>
      !(last.elsewhere && callOf(other) === callOf(last) && other.result.tool !== tool) &&
      !isProposedAgain(state, other) &&
      (isSecondTime || isFirst(tries, other)),
  );
  if (reasons.length === 0) return done(last.result, since.length > 0);
  // Nothing shows whether another tool has undone a write, as an unlock does, or has nothing to do with it, as a note.
  const isNewState = open.effect !== 'write' || (!last.elsewhere && reasons.some(({ result }) => result.tool === tool));
  return isNewState ? undefined : 'made';
}

function isSameChange({ call, started }: OpenCall, open: OpenCall, { args, key }: Identity): boolean {
  if (!started || started.effect === 'read' || call.tool !== open.call.tool) return false;
  return started.key === key || canonical(started.args ?? realArgs(call)) === canonical(args);
}

/** Matches the earlier tries of this very call. */
export function sameAs(open: OpenCall, args: JsonObject): (earlier: Try) => boolean {
  const forms = listSignatures(open, args);
  return ({ signatures }) => forms.some((form) => signatures.includes(form));
}

function listSignatures({ call }: OpenCall, args: JsonObject): string[] {
  return args === realArgs(call) ? [signature(call)] : [signature(call), signature({ tool: call.tool, args })];
}

const signaturesIn = keysOfChain<Try>(({ signatures }) => signatures);

/** Whether this very call has been tried. Most calls are new, and finding that out takes no longer as the run grows. */
export function wasTried({ calls }: State, open: OpenCall, args: JsonObject): boolean {
  const tried = signaturesIn(calls.tries.all);
  return listSignatures(open, args).some((form) => tried.has(form));
}

/** Whether any run of the tree may have tried this call. It is far quicker than reading the ledger. */
function wasTriedInTree(state: State, open: OpenCall, { args, shown }: Identity, above: readonly Try[] = []): boolean {
  const elsewhere = [...above, ...triesOfOtherChildren(state, open)];
  return wasTried(state, open, shown) || [args, shown].some((form) => elsewhere.some(sameAs(open, form)));
}

/** Whether the latest reply also repeats this earlier change. If so, that change is no reason to repeat another. */
function isProposedAgain({ step }: State, { signatures, result }: Try): boolean {
  const calls = step?.reply.calls ?? [];
  return calls.some(
    (call) => call.tool === result.tool && call.id !== result.call && signatures.includes(signature(call)),
  );
}

function isFirst(tries: readonly Try[], one: Try): boolean {
  return tries.find((other) => other.state !== 'rejected' && other.signatures[0] === one.signatures[0]) === one;
}

function done(earlier: CallResult, changedSince = false): Refusal {
  return {
    result: { ...runtimeResult(alreadyDone(earlier, changedSince)), source: earlier.source, code: 'ALREADY_DONE' },
  };
}

/**
 * The validated arguments, if they are plain JSON. Otherwise the arguments that the model wrote, because two different
 * values, such as two maps, could give the same JSON.
 */
export function argumentsThatRun(written: JsonObject, validated: unknown): JsonObject {
  const isChanged = isObject(validated) && !isSameJson(written, validated) && isPlain(validated, 0);
  return isChanged ? (toJson(validated) as JsonObject) : written;
}

const MOST_DEPTH = 64;

function isPlain(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return typeof value !== 'function' && typeof value !== 'symbol';
  const isData = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
  return isData && depth < MOST_DEPTH && Object.values(value).every((item) => isPlain(item, depth + 1));
}

/** A key that no other call has, not even in a deleted run with the same id. */
export function ownKey({ header: { runId, nonce } }: State, { call }: OpenCall): string {
  return nonce ? `${runId}:${nonce}:${call.id}` : `${runId}:${call.id}`;
}

/**
 * The idempotency key of a call whose tool has no `key` function. A call that tries an earlier one again takes over
 * its key. A read has none, unless a person was asked about it or it is a sub-agent's.
 */
export function defaultKey(state: State, open: OpenCall, effect: Effect): string | undefined {
  if (isSubAgent(state, open.call.tool)) return ownKey(state, open);
  if (effect === 'read' && !open.request) return undefined;
  return entryFor(state.calls.retryKeys, open.call) ?? ownKey(state, open);
}

export function alreadyDone(result: CallResult, changedSince: boolean): string {
  const remarks = `${result.pending ? ' Follow it with a read.' : ''}${changedSince ? ' Other changes came after it.' : ''}`;
  return `(Already done by call ${result.call}, and not run again.${remarks} Its result:)\n${result.content}`;
}
