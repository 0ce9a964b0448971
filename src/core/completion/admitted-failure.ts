import { type State, turnObservations } from '../log/state.js';
import { isChange } from '../outcome/changes.js';
import { HEDGES, NOT_NEEDED, SAYS_COMPLETE } from '../wording/patterns.js';
import { drawsOn } from './support.js';

/**
 * Whether the model's earlier admission of a failure still stands against its new words. A model that is asked again
 * may trade a true "I could not" for a guess, so it takes more than dropping the admission: a change, a new result
 * that the answer uses, or a plain statement that nothing is missing.
 */
export function admittedFailureStands(state: State, words: string): boolean {
  const { admittedFailure } = state.turn;
  if (!admittedFailure) return false;
  const results = turnObservations(state).filter(({ result }) => result.ok);
  const later = results.filter(({ step }) => step > admittedFailure.step);
  if (later.some(isChange)) return false;
  if (HEDGES.test(words)) return true;
  // A result that the model already had when it gave up is not new.
  const had = new Set(results.flatMap(({ step, result }) => (step <= admittedFailure.step ? result.content : [])));
  const since = later.filter(({ result }) => !had.has(result.content));
  if (since.length === 0) return !SAYS_COMPLETE.test(words) && !NOT_NEEDED.test(words);
  // An answer in another language than the results shares no words with them.
  return !since.some((seen) => drawsOn(seen, words)) && !/\p{Script=Han}/u.test(words);
}
