// What each kind of goal needs, and the runtime's own search of the log for it.
import { cut } from '../base/text.js';
import type { GoalRecord } from '../contracts/events.js';
import type { Evidence } from '../contracts/outcome.js';
import type { Observation } from '../log/calls.js';
import { type State, turnObservations } from '../log/state.js';
import { isChange, stateOf } from '../outcome/changes.js';
import * as patterns from '../wording/patterns.js';
import { canDo, chineseVerbs, requestedActions, type ToolName, verbOfPast } from './actions.js';
import { hasAny } from './doubts/parts.js';
import { LONGEST_QUOTE } from './quotes.js';
import { bothEnds, identifiersIn, isAbstract, latinWords, mentions, termsOf } from './terms.js';

export type Need = { kind: 'fact' | 'words' } | { kind: 'change'; verb: string };

/** A goal needs a change, a fact from a result, or only the answer's own words. */
export function needOf(state: State, { text }: GoalRecord): Need {
  const writers = writersOf(state);
  const isInquiry = patterns.FINDING_OUT.test(text);
  const stated = isInquiry ? undefined : [...text.matchAll(patterns.GOAL_STATE)][0];
  const verb =
    requestedActions(text, writers)[0]?.verb ??
    (stated && (verbOfPast(stated[1]?.toLowerCase() ?? '', writers) ?? chineseVerbs(stated[2] ?? '')[0]));
  if (verb && writers.length > 0) return { kind: 'change', verb };
  return { kind: patterns.COMPOSING.test(text) || patterns.ADVISING.test(text) ? 'words' : 'fact' };
}

function writersOf(state: State): ToolName[] {
  const removed = turnObservations(state).filter(isChange);
  return [
    ...state.config.tools.filter(({ effect }) => effect && effect !== 'read'),
    ...removed.map(({ result }) => ({ name: result.tool })),
  ];
}

/** The words of a call's result that the answer draws on most, or else its start. */
export function evidenceIn(seen: Observation, answer: string): Evidence {
  const { call, tool, content } = seen.result;
  const [best] = usedPieces(seen, termsOf(bothEnds(answer)));
  return { quote: cut((best ?? content).trim(), 0, LONGEST_QUOTE), call, tool };
}

export function drawsOn(seen: Observation, answer: string): boolean {
  return usedPieces(seen, termsOf(bothEnds(answer))).length > 0;
}

/** The fields or sentences of a result whose values the answer uses, the most used first. */
function usedPieces(
  { args, result }: Observation,
  inAnswer: ReadonlySet<string>,
  ignored: readonly string[] = [],
): string[] {
  const own = termsOf(JSON.stringify(args));
  const scoreOf = (piece: string): number => {
    const value = piece.replace(/^\s*"[^"]*"\s*:/, '');
    return [...termsOf(value)].filter((term) => inAnswer.has(term) && !own.has(term) && !ignored.includes(term)).length;
  };
  return bothEnds(result.content)
    .split(/[\n{}[\]]|,(?=\s*")|(?<=[.;])\s|(?<=[。；])/)
    .map((piece) => ({ piece, score: scoreOf(piece) }))
    .filter(({ score }) => score > 0)
    .sort((one, other) => other.score - one.score)
    .map(({ piece }) => piece);
}

/**
 * Closes the goals that the log and the answer already show to be met, so that the model need not be asked.
 * `skipped` are the ids of goals to leave as they are. `isSound` says that the answer was not forced and that
 * nothing is held against it. When in doubt, a goal stays open.
 */
export function closeFromLog(
  state: State,
  goals: readonly GoalRecord[],
  { answer, skipped, isSound }: { answer: string; skipped: readonly string[]; isSound: boolean },
): GoalRecord[] {
  const isDue = (goal: GoalRecord): boolean =>
    !goal.bare && goal.check === undefined && ['open', 'claimed'].includes(goal.state) && !skipped.includes(goal.id);
  if (!goals.some(isDue)) return [...goals];
  const results = turnObservations(state).filter(({ result }) => result.ok && !result.pending);
  const inAnswer = termsOf(bothEnds(answer));
  const taken = new Set(goals.flatMap(({ evidence }) => evidence.map(({ call }) => call)));
  const supported = ({ note: _note, ...goal }: GoalRecord, seen: Observation | undefined): GoalRecord | undefined => {
    if (seen) taken.add(seen.result.call);
    return seen && { ...goal, state: 'supported', evidence: [evidenceIn(seen, answer)] };
  };

  const byItsWords = (goal: GoalRecord): GoalRecord | undefined => {
    const need = needOf(state, goal);
    if (need.kind === 'change') {
      const free = results.filter((seen) => !taken.has(seen.result.call) || identifiersIn(goal.text).length > 0);
      return supported(
        goal,
        free.find((seen) => isReceipt(state, goal, need.verb, seen)),
      );
    }
    if (need.kind === 'words') {
      const apologises = patterns.APOLOGY.test(goal.text) && patterns.APOLOGY.test(answer);
      const advises = patterns.ADVISING.test(goal.text) && patterns.ADVICE.test(answer);
      return goal.state === 'claimed' || state.turn.holdsDraft || apologises || advises
        ? { ...goal, state: 'claimed', bare: true }
        : undefined;
    }
    return supported(
      goal,
      results.findLast((seen) => isAbout(seen, subjectOf(goal), inAnswer)),
    );
  };
  const closed = goals.map((goal) => (isDue(goal) && byItsWords(goal)) || goal);

  if (!isSound) return closed;

  // A goal such as "Find the cause" has no words to look for. It takes a result that the answer uses and that no other
  // goal has taken, as does a goal that the model went back to work on. A Chinese answer shares no words with an English
  // result, so there an only goal takes an only result.
  const asked = [...termsOf(state.turn.task)];
  const facts = goals.filter((goal) => !goal.bare && needOf(state, goal).kind === 'fact');
  return closed.map((goal) => {
    if (!isDue(goal) || !facts.includes(goal)) return goal;
    const ids = identifiersIn(goal.text);
    const isGeneral = subjectOf(goal).length === ids.length;
    const fits = (seen: Observation): boolean =>
      !taken.has(seen.result.call) &&
      (isGeneral || seen.step > state.turn.heldAtStep) &&
      ids.every((id) => mentions(JSON.stringify(seen.args) + seen.result.content, id)) &&
      usedPieces(seen, inAnswer, asked).length > 0;
    const only =
      /\p{Script=Han}/u.test(answer) && facts.length === 1 && results.length === 1 && ids.length === 0
        ? results[0]
        : undefined;
    return supported(goal, results.findLast(fits) ?? (only && !isChange(only) ? only : undefined)) ?? goal;
  });
}

/** The terms that say what a goal is about. */
function subjectOf({ text }: GoalRecord): string[] {
  return [...termsOf(text.replace(patterns.ABSTRACT_CHINESE, ' '))].filter((term) => !isAbstract(term));
}

/** The call has all of a goal's subject, and the answer passes on what it returned. */
function isAbout(seen: Observation, subject: readonly string[], inAnswer: ReadonlySet<string>): boolean {
  const { tool, content } = seen.result;
  const inRequest = termsOf(`${tool} ${JSON.stringify(seen.args)}`);
  const inCall = new Set([...inRequest, ...termsOf(bothEnds(content))]);
  if (subject.length === 0 || !subject.every((term) => hasAny(inCall, [term]))) return false;
  const used = usedPieces(seen, inAnswer, subject);
  if (patterns.EMPTY_RESULT.test(content)) return hasAny(inAnswer, subject);
  // Where the goal names a field of the result, it is that field which the answer must use.
  const fields = subject.filter((term) => !hasAny(inRequest, [term]));
  return fields.length === 0 ? used.length > 0 : used.some((piece) => hasAny(termsOf(piece), fields));
}

/** A change that was made, by a tool that can do this, to the records that the goal names. */
function isReceipt(state: State, goal: GoalRecord, verb: string, seen: Observation): boolean {
  const { tool, content, code } = seen.result;
  if (!isChange(seen) || (stateOf(seen) !== 'made' && code !== 'ALREADY_DONE')) return false;
  const spec = state.config.tools.find(({ name }) => name === tool) ?? { name: tool };
  const isNamed = latinWords(tool).some((word) => latinWords(goal.text).includes(word));
  const text = JSON.stringify(seen.args) + content;
  return (canDo(spec, verb) || isNamed) && identifiersIn(goal.text).every((id) => mentions(text, id));
}
