import { toArray } from '../../../core/base/chain.js';
import type { JsonObject } from '../../../core/base/json.js';
import type { ReaderCall } from '../../../core/contracts/reading.js';
import { storedFile } from '../../../core/log/files.js';
import type { Observation } from '../../../core/log/state.js';
import { effectOf, type State, turnObservations } from '../../../core/log/state.js';
import { messageText } from '../../../core/log/transcript.js';
import { isChange, stateOf } from './changes.js';

/** The calls of a turn, in our loop or anyone's. It is all that the rules on facts read. */
export interface TurnFacts {
  calls: readonly TurnCall[];
  /** The text that the model was given apart from these calls' results: its instructions and the conversation. */
  given(): string;
}

export interface TurnCall extends ReaderCall {
  /** The reply that made it. Without one, each call is taken to have had its own. */
  step?: number;
  /** Of its failure. */
  code?: string;
  retryable?: true;
  key?: string;
  /** Tells it from a call that differs only in what `redact` hid. */
  real?: JsonObject;
  wasPrechecked?: true;
  /** A sub-agent took it, which `changes` things or only `reads`. It is `made` only if that agent's run was done. */
  subAgent?: 'changes' | 'reads';
}

/** How far back into earlier turns the rules look, so that their work does not grow with the run. */
const EARLIER_CALLS = 50;
const EARLIER_MESSAGES = 60;
/** A read that did not run for one of these reasons counts as failed. */
const READ_IS_MISSING = new Set([
  'INVALID_ARGUMENTS',
  'UNKNOWN_TOOL',
  'REJECTED',
  'DEPTH_LIMIT',
  'HOOK_REFUSED',
  'HOOK_FAILED',
]);

export function collectFacts(state: State): TurnFacts {
  const own = turnObservations(state);
  const cancelled = new Set(
    own.flatMap(({ result }) => (result.code === 'CANCELLED' && result.source === 'runtime' ? result.call : [])),
  );
  const childCancelled = ({ inChild }: Observation): boolean =>
    inChild?.state === 'not_run' && cancelled.has(inChild.by);
  const isOwed = (seen: Observation): boolean => {
    const { effect, result, inChild } = seen;
    // The user's own message has cancelled it.
    if (
      cancelled.has(result.call) ||
      childCancelled(seen) ||
      (inChild?.state === 'not_run' && result.code === 'CANCELLED')
    )
      return false;
    // A read that the runtime held back did not fail: the run has its result already, or is ending.
    const isHeldBack = effect === 'read' && result.attempts === 0 && !READ_IS_MISSING.has(result.code ?? '');
    return result.source !== 'user' && !isHeldBack && !inChild?.settled;
  };
  let given: string | undefined;
  return {
    calls: own.filter(isOwed).map((seen) => turnCall(state, seen)),
    given: () => (given ??= givenText(state, own)),
  };
}

function givenText(state: State, own: readonly Observation[]): string {
  const ids = new Set(own.map(({ result }) => result.call));
  const messages = toArray(state.transcript.entries, EARLIER_MESSAGES + 2 * own.length)
    .map(({ message }) => message)
    .filter(
      (message) => (message.role === 'user' && !message.notice) || (message.role === 'tool' && !ids.has(message.call)),
    );
  const files = state.files.ofTurn
    .filter(({ mediaType }) => /^text\/|json$/.test(mediaType))
    .map((file) => atob(storedFile(state, file.digest)?.data ?? ''));
  return [
    state.config.instructions,
    ...state.turn.goals.map(({ text }) => text),
    ...messages.map(messageText),
    ...files,
  ].join('\n');
}

/** The latest changes of the turns before this one. */
export function earlierChanges(state: State): TurnCall[] {
  const own = (state.calls.observations?.length ?? 0) - state.turn.observationsBefore;
  return toArray(state.calls.observations, own + EARLIER_CALLS)
    .slice(0, -own || undefined)
    .filter(isChange)
    .map((seen) => ({ ...turnCall(state, seen), earlier: true }));
}

function turnCall(state: State, seen: Observation): TurnCall {
  const { args, ran, real, effect, step, result } = seen;
  const { call, tool, content, code, retryable, key } = result;
  const one: TurnCall = {
    call,
    tool,
    args: ran ?? args,
    real,
    effect,
    step,
    code,
    retryable,
    key,
    result: content,
    state: stateOf(seen),
  };
  // Its tool found a reason against it before it ran, while the approval was being prepared.
  if (result.attempts === 0 && result.source === 'tool' && !result.ok && !seen.inChild) one.wasPrechecked = true;
  // The change is in place, although this call did not make it.
  if (result.attempts === 0 && (code === 'ALREADY_DONE' || code === 'ALREADY_APPLIED')) one.state = 'made';
  if (seen.subAgent && effect === 'read') {
    one.subAgent = effectOf(state, { tool }) === 'read' ? 'reads' : 'changes';
    // A hook may have replaced the result, and cannot make a stopped run a finished one.
    if (seen.subAgent === 'stopped') one.state = 'failed';
  }
  return one;
}
