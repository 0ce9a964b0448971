// Which call an answer's words came from, and so which call to cite for a goal that is met.
import { bothEnds, cut } from '../../core/base/text.js';
import type { GoalRecord } from '../../core/contracts/events.js';
import type { Evidence } from '../../core/contracts/outcome.js';
import type { Observation } from '../../core/log/state.js';
import { type State, turnObservations } from '../../core/log/state.js';
import { toStem } from '../../core/search/terms.js';
import { isChange } from './facts/changes.js';
import { LONGEST_QUOTE } from './quotes.js';

/** Numbers and ids, words that are long enough to say something, and pairs of characters in scripts without spaces. */
const TERM = /[a-z]*\d(?:[.,]?\d|[a-z])*|(?=([\p{sc=Han}\p{sc=Hangul}\p{sc=Katakana}]{2}))|[\p{Ll}\p{M}]{4,}/gu;

function termsIn(text: string): Set<string> {
  return new Set(Array.from(bothEnds(text).toLowerCase().matchAll(TERM), ([word, pair]) => pair ?? toStem(word)));
}

/** The field or sentence of a result whose values the answer uses most. The call's own arguments do not count. */
function usedPiece({ args, result }: Observation, inAnswer: ReadonlySet<string>): string | undefined {
  const own = termsIn(JSON.stringify(args));
  let best = { piece: '', score: 0 };
  for (const piece of bothEnds(result.content).split(/[\n{}[\]]|,(?=\s*")|(?<=[.;])\s|(?<=[。；])/)) {
    const value = piece.replace(/^\s*"[^"]*"\s*:/, '');
    const score = [...termsIn(value)].filter((term) => inAnswer.has(term) && !own.has(term)).length;
    if (score > best.score) best = { piece, score };
  }
  return best.piece || undefined;
}

/** Tests whether a text passes on something of a result that the task did not hold already. */
export function drawsOn(text: string, task: string): (seen: Observation) => boolean {
  const asked = termsIn(task);
  const terms = new Set([...termsIn(text)].filter((term) => !asked.has(term)));
  return (seen) => terms.size > 0 && usedPiece(seen, terms) !== undefined;
}

/** The words of a call's result that the answer draws on most, or else its start. */
export function evidenceIn(seen: Observation, answer: string): Evidence {
  const { call, tool, content } = seen.result;
  return { quote: cut((usedPiece(seen, termsIn(answer)) ?? content).trim(), 0, LONGEST_QUOTE), call, tool };
}

const MOST_SOURCES = 200;

/**
 * The call to cite for each goal, by its id. A call can be cited if it made a change, or if the answer uses its result.
 * Each goes to one goal, those with the most words in common first, and a goal with none in common takes one that is left.
 */
export function findSources(state: State, goals: readonly GoalRecord[], answer: string): Map<string, Evidence> {
  const sources = new Map<string, Evidence>();
  if (goals.length === 0) return sources;
  const inAnswer = termsIn(answer);
  const cited = new Set(state.turn.goals.flatMap(({ evidence }) => evidence.map(({ call }) => call)));
  const wanted = goals.map(({ id, text }) => ({ id, terms: [...termsIn(text)] }));
  const pairs = turnObservations(state, MOST_SOURCES).flatMap((seen) => {
    const { ok, pending, tool, content } = seen.result;
    const isEmpty = !/[\p{L}\p{N}]/u.test(content);
    if (!ok || pending || !(isChange(seen) || isEmpty || usedPiece(seen, inAnswer))) return [];
    const inCall = termsIn(`${tool} ${JSON.stringify(seen.args)} ${content}`);
    return wanted.map(({ id, terms }) => ({ id, seen, shared: terms.filter((term) => inCall.has(term)).length }));
  });
  for (const { id, seen } of pairs.sort((one, other) => other.shared - one.shared)) {
    if (sources.has(id) || cited.has(seen.result.call)) continue;
    sources.set(id, evidenceIn(seen, answer));
    cited.add(seen.result.call);
  }
  return sources;
}
