// Which of a turn's changes were not made, and whether a later call put that right.
import { isSameJson, realArgs } from '../../../core/base/json.js';
import { bothEnds, wordsIn } from '../../../core/base/text.js';
import { isIdField, listLeaves, showsFinished } from './result-state.js';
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
      (!call.wasPrechecked || shareId(call, other)) &&
      !differ(call, other, sourcesBefore(facts, call));
    const isMiswritten = call.state === 'not_run' && (call.wasPrechecked || MISWRITTEN.has(call.code ?? ''));
    if (isMiswritten && later.some(isRewritten)) return false;
    if (call.state === 'pending' && hasFinished(call, later)) return false;
    return !(madeUpFor.includes(call.call) && later.some((other) => mayMakeUpFor(facts, call, other)));
  };
  return calls.filter(isUnsettled);
}

/** Whether a later call is a change that was made, and not plainly to another target. */
export function mayMakeUpFor(facts: TurnFacts, call: TurnCall, later: TurnCall): boolean {
  return isChangeCall(later) && later.state === 'made' && !hasOtherTarget(facts, call, later);
}

function isSame(one: TurnCall, other: TurnCall): boolean {
  if (one.tool !== other.tool) return false;
  return (one.key !== undefined && one.key === other.key) || isSameJson(realArgs(one), realArgs(other));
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
 * Two calls have different targets if one field has two names that the model had both been given before the first call.
 * A mistyped name was never given, and one that was looked up afterwards is its correction. Calls that share an id may
 * differ only in their means, such as the card for one order, so there the names must have come from the user.
 */
function hasOtherTarget(facts: TurnFacts, first: TurnCall, later: TurnCall): boolean {
  return differ(first, later, shareId(first, later) ? [facts.given()] : sourcesBefore(facts, first));
}

function sourcesBefore({ calls, given }: TurnFacts, call: TurnCall): string[] {
  return [given(), ...calls.slice(0, calls.indexOf(call)).map(({ result }) => result)];
}

function differ(first: TurnCall, later: TurnCall, sources: readonly string[]): boolean {
  const isGiven = ([, name]: Name): boolean => sources.some((text) => mentions(text, name));
  const only = (these: TurnCall, those: TurnCall): Name[] =>
    namesIn(these).filter(([, name]) => !namesIn(those).some(([, other]) => other === name));
  const added = only(later, first);
  return only(first, later).some((old) => added.some((name) => name[0] === old[0] && isGiven(old) && isGiven(name)));
}

/** Whether a name in one call's arguments is anywhere in the other's. */
export function shareName(one: TurnCall, other: TurnCall): boolean {
  const holds = (call: TurnCall, names: Name[]): boolean =>
    names.some(([, name]) => mentions(JSON.stringify(call.args), name));
  return holds(other, namesIn(one)) || holds(one, namesIn(other));
}

const WORDS = new WeakMap<TurnCall, Set<string>>();

function wordsOf(call: TurnCall): Set<string> {
  const words = WORDS.get(call) ?? wordsIn(`${call.tool} ${bothEnds(JSON.stringify(call.args), 1000)}`);
  WORDS.set(call, words);
  return words;
}

/** `others`, in order of how many words of its tool and arguments each has in common with `call`. */
export function mostLikeFirst(call: TurnCall, others: readonly TurnCall[]): TurnCall[] {
  const words = [...wordsOf(call)];
  const sharedWith = (theirs: Set<string>): number => words.filter((word) => theirs.has(word)).length;
  return others
    .map((other) => ({ other, shared: sharedWith(wordsOf(other)) }))
    .sort((one, two) => two.shared - one.shared)
    .map(({ other }) => other);
}

function shareId(one: TurnCall, other: TurnCall): boolean {
  const values = namesIn(other).map(([, value]) => value);
  return namesIn(one).some(
    ([field, value]) => (isIdField(field) || /[a-z]\S*[\d@/.]/i.test(value)) && values.includes(value),
  );
}

type Name = [field: string, value: string];

const MOST_NAMES = 20;
const QUANTITY = /amount|cents|total|price|quantity|count|limit|line/i;
const NAMES = new WeakMap<TurnCall, Name[]>();

/** What in the arguments can name a target: single words, and the ids in a short text such as a path or a query. */
function namesIn(call: TurnCall): Name[] {
  const namesOf = ([field, value]: Name): string[] => {
    if (value.length > 200 || (QUANTITY.test(field) && !isIdField(field))) return [];
    return [...new Set([...(/^\S+$/.test(value) ? [value] : []), ...idsIn(value)])];
  };
  const names =
    NAMES.get(call) ??
    listLeaves(call.args)
      .flatMap((leaf) => namesOf(leaf).map((name): Name => [leaf[0], name]))
      .slice(0, MOST_NAMES);
  NAMES.set(call, names);
  return names;
}

/** The words that look like ids: letters with digits, or a long number. */
export function idsIn(text: string): string[] {
  return (text.match(/[a-z\d][\w-]*/gi) ?? []).filter((word) => /\d/.test(word) && /^[a-z]|^\d{4,}$/i.test(word));
}

/** Whether a text has a name, and not only a longer one that holds it. */
export function mentions(text: string, name: string): boolean {
  for (let at = text.indexOf(name); at >= 0; at = text.indexOf(name, at + 1)) {
    const before = text.slice(Math.max(0, at - 2), at).replace(/\\[nrt]/, ' ');
    if (!/\w$/.test(before) && !/\w/.test(text[at + name.length] ?? '')) return true;
  }
  return false;
}
