// Which of a turn's changes were not made, and whether a later call put that right.
import { signature } from '../base/json.js';
import { isIdField, leavesOf, showsFinished } from './result-state.js';
import type { TurnCall, TurnFacts } from './turn-facts.js';

/** The model wrote the call wrongly, so it never reached its tool. */
const MISWRITTEN = new Set(['INVALID_ARGUMENTS', 'REPLY_TRUNCATED']);

export function isChangeCall({ effect }: Pick<TurnCall, 'effect'>): boolean {
  return effect !== undefined && effect !== 'read';
}

/**
 * The changes that were not made and that nothing settles. Of several like tries, the last stands for all. `madeUpFor`
 * is a reading's word, and counts only for a change that a later one could have made up for.
 */
export function unsettledChanges(facts: TurnFacts, madeUpFor: readonly string[] = []): TurnCall[] {
  const { calls } = facts;
  const isUnsettled = (call: TurnCall, place: number): boolean => {
    if (call.state === 'made' || !isChangeCall(call)) return false;
    const later = calls.slice(place + 1);
    const settles = (other: TurnCall): boolean => other.state === 'made' || other.state === call.state;
    if (later.some((other) => settles(other) && isSame(call, other))) return false;
    // An identical call that ran says what became of the change.
    if (call.state === 'not_run' && calls.some((other) => other.state !== 'not_run' && isSame(call, other)))
      return false;
    const isRewritten = (other: TurnCall): boolean =>
      other.tool === call.tool &&
      !isSameStep(call, other) &&
      (call.wasPrechecked ? shareId(call, other) : !hasOtherTarget(facts, call, other));
    const isMiswritten = call.state === 'not_run' && (call.wasPrechecked || MISWRITTEN.has(call.code ?? ''));
    if (isMiswritten && later.some(isRewritten)) return false;
    if (call.state === 'pending' && hasFinished(call, later)) return false;
    return !(madeUpFor.includes(call.call) && mayBeMadeUpFor(facts, call));
  };
  return calls.filter(isUnsettled);
}

/** Whether a later change was made that is not plainly to another target. */
export function mayBeMadeUpFor(facts: TurnFacts, call: TurnCall): boolean {
  return facts.calls
    .slice(facts.calls.indexOf(call) + 1)
    .some((other) => isChangeCall(other) && other.state === 'made' && !hasOtherTarget(facts, call, other));
}

function isSame(one: TurnCall, other: TurnCall): boolean {
  return (
    one.tool === other.tool && ((one.key !== undefined && one.key === other.key) || signature(one) === signature(other))
  );
}

export function isSameStep(one: TurnCall, other: TurnCall): boolean {
  return one.step !== undefined && one.step === other.step;
}

/** The latest read of the pending work decides. */
function hasFinished(call: TurnCall, later: readonly TurnCall[]): boolean {
  const reads = later.filter((other) => !isChangeCall(other) && other.state === 'made');
  return reads.map((read) => showsFinished(read, call.result)).findLast((shown) => shown !== undefined) ?? false;
}

/**
 * Two calls have different targets if they share no id, and one field has two names that the model had both been given
 * before the first call. A mistyped name was never given, and one that was looked up afterwards is its correction.
 */
function hasOtherTarget({ calls, given }: TurnFacts, first: TurnCall, later: TurnCall): boolean {
  const [before, after] = [namesIn(first), namesIn(later)];
  if (shareId(first, later)) return false;
  const pairs = before.flatMap(([field, old]) =>
    after.flatMap(([other, value]) => (other === field && value !== old ? [[old, value]] : [])),
  );
  if (pairs.length === 0) return false;
  const sources = [given(), ...calls.slice(0, calls.indexOf(first)).map(({ result }) => result)];
  return pairs.some((pair) => pair.every((name) => sources.some((text) => mentions(text, name))));
}

function shareId(one: TurnCall, other: TurnCall): boolean {
  const values = namesIn(other).map(([, value]) => value);
  return namesIn(one).some(([field, value]) => (isIdField(field) || /[\d@/.]/.test(value)) && values.includes(value));
}

const MOST_NAMES = 20;

/** The arguments that can name what a call acts on. Amounts and prose cannot. */
function namesIn({ args }: TurnCall): [field: string, value: string][] {
  return leavesOf(args)
    .filter(([field, value]) => isIdField(field) || (/^\S{1,200}$/.test(value) && Number.isNaN(Number(value))))
    .slice(0, MOST_NAMES);
}

/** Whether a text has a name, and not only a longer one that holds it. */
export function mentions(text: string, name: string): boolean {
  for (let at = text.indexOf(name); at >= 0; at = text.indexOf(name, at + 1)) {
    const before = text.slice(Math.max(0, at - 2), at).replace(/\\[nrt]/, ' ');
    if (!/\w$/.test(before) && !/\w/.test(text[at + name.length] ?? '')) return true;
  }
  return false;
}
