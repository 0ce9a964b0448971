// The rules on a call that repeats an earlier one, so that a change is made only once.

import { keysOfChain, toArray } from '../../core/base/chain.js';
import { canonical, isObject, isSameJson, type JsonObject, signature, toJson } from '../../core/base/json.js';
import type { CallResult } from '../../core/contracts/events.js';
import type { OpenCall } from '../../core/log/calls.js';
import { type State, succeeded } from '../../core/log/state.js';
import type { Try } from '../../core/log/tries.js';
import { alreadyDone, FAILURES } from '../../core/wording/results.js';
import type { MadeBefore } from '../sub-agents/delegation.js';
import { ownKey, type Refusal, refusal } from './admission.js';
import { runtimeResult } from './results.js';

/** A valid call's identity: its arguments as they would run, and its idempotency key. */
export interface Identity {
  args: JsonObject;
  key: string | undefined;
}

/** What the model gets for a call that a person has rejected, or that is done. Undefined if the call may go on. */
export function screenRepeat(state: State, open: OpenCall, { args, key }: Identity, now: number): Refusal | undefined {
  const { tool } = open.call;
  const named = key === undefined || key === ownKey(state, open) ? undefined : succeeded(state, tool, key);
  if (named) return done(named.result);
  const underWay = state.calls.open.find((other) => other.parked && isSameChange(other, open, { args, key }));
  if (underWay) return refusal(FAILURES.held(underWay.call.id));

  const { all, beforeUser } = state.calls.tries;
  if ((all?.length ?? 0) === beforeUser) return undefined;
  if (!wasTried(state, open, args)) return undefined;
  // Once the user has spoken again, any call may be repeated. So only the tries since then are compared.
  const tries = toArray(all, (all?.length ?? 0) - beforeUser);
  const same = tries.filter(sameAs(open, args));
  const last = same.at(-1);
  if (last?.state === 'rejected' && open.input?.approved !== true)
    return refusal(FAILURES.rejectedBefore(last.result.call));

  const spec = state.config.tools.find(({ name }) => name === tool);
  if (last?.state !== 'made' || spec?.repeatable === true) return undefined;
  const hasSeenResult = !state.step?.reply.calls.some(({ id }) => id === last.result.call);
  if (spec?.repeatable === 'guarded' && hasSeenResult) return undefined;
  if (now - last.result.at >= (spec?.staleAfterMs ?? Number.POSITIVE_INFINITY)) return undefined;
  const since = tries.slice(tries.indexOf(last) + 1).filter((other) => other.state !== 'rejected');
  // In A, B, A the second A may run, since B may have undone the first. A third A runs only after a change that has not
  // been tried before.
  const isSecondTime = same.filter((other) => other.state === 'made').length === 1;
  const isReason = (other: Try): boolean => !isProposedAgain(state, other) && (isSecondTime || isFirst(tries, other));
  return since.some(isReason) ? undefined : done(last.result, since.length > 0);
}

function isSameChange({ call, started }: OpenCall, open: OpenCall, { args, key }: Identity): boolean {
  if (!started || started.effect === 'read' || call.tool !== open.call.tool) return false;
  return started.key === key || canonical(started.args ?? call.args) === canonical(args);
}

/** What a sub-agent gets for a change that was made before, outside its own run. */
export function screenMadeBefore(
  state: State,
  { call }: OpenCall,
  { args, key }: Identity,
  made: readonly MadeBefore[] | undefined,
): Refusal | undefined {
  const isRepeatable = (): boolean =>
    state.config.tools.some(({ name, repeatable }) => name === call.tool && repeatable);
  const earlier = made?.findLast(
    ({ result, stopped }) =>
      result.tool === call.tool &&
      (stopped ? canonical(stopped.args) === canonical(args) && !isRepeatable() : result.key === key),
  );
  return earlier && done(earlier.result);
}

/** Matches the earlier tries of this very call. */
export function sameAs(open: OpenCall, args: JsonObject): (earlier: Try) => boolean {
  const forms = signaturesOf(open, args);
  return ({ signatures }) => forms.some((form) => signatures.includes(form));
}

function signaturesOf({ call }: OpenCall, args: JsonObject): string[] {
  return args === call.args ? [signature(call)] : [signature(call), signature({ tool: call.tool, args })];
}

const signaturesIn = keysOfChain<Try>(({ signatures }) => signatures);

/** Whether this very call has been tried. Most calls are new, and finding that out takes no longer as the run grows. */
export function wasTried({ calls }: State, open: OpenCall, args: JsonObject): boolean {
  const tried = signaturesIn(calls.tries.all);
  return signaturesOf(open, args).some((form) => tried.has(form));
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
