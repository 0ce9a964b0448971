import { isObject, type Json, type JsonObject } from '../../core/base/json.js';
import type { GoalRecord } from '../../core/contracts/events.js';
import type { Reading } from '../../core/contracts/reading.js';
import { openGoal } from '../../core/log/goal-records.js';
import { hasTools, type State } from '../../core/log/state.js';
import { findEvidence } from './evidence.js';
import type { Suspicion } from './facts/doubts.js';
import { findSources } from './sources.js';
import * as toModel from './wording.js';

export const MOST_GOALS = 100;

export interface GoalUpdate {
  /** All of the turn's goals. Those that did not change are the same objects as in the state. */
  goals: GoalRecord[];
  /** Goals that the model called done. Those with a check are still to be checked. */
  closed: string[];
  /** What was refused and why, for the model. `goal` is set where a claim was turned down. */
  problems: { goal?: string; text: string }[];
}

/** Applies the `add`, `done` and `blocked` of an `update_goals` or `finish` call, as far as each holds up. */
export function updateGoals(state: State, args: JsonObject, answer = state.turn.draft): GoalUpdate {
  const update: GoalUpdate = { goals: [...state.turn.goals], closed: [], problems: [] };
  for (const item of toList(args.add)) addGoal(state, update, isObject(item) ? item.text : item);
  for (const item of toList(args.blocked)) {
    changeGoal(update, item, (goal, { reason }) => {
      if (typeof reason !== 'string' || !reason.trim()) return toModel.blockNeedsReason(goal);
      return { ...goal, state: 'blocked', note: reason };
    });
  }
  for (const item of toList(args.done)) {
    changeGoal(update, item, (goal, { evidence, call, calls }) => {
      const closed = closeGoal(state, goal, [evidence, call, calls].flatMap(toList), answer);
      if (typeof closed !== 'string') update.closed.push(goal.id);
      else if (!goal.refused) update.goals[update.goals.indexOf(goal)] = { ...goal, refused: true };
      return closed;
    });
  }
  return update;
}

/** Models fill in optional fields with words for "nothing". */
const NOTHING =
  /^(-*|none|no|null|false|n\/?a|(no|not)( hand-?off)?( is)?( needed| required| necessary| applicable)?|无|否|(无需|不需要|不用)(转?人工.{0,2})?)[.。]?$/i;

export function saysNothing(value: Json | undefined): boolean {
  return value === null || value === false || (typeof value === 'string' && NOTHING.test(value.trim()));
}

/** What is wrong with the entries of `blocked` that name no goal. They admit a failure all the same. */
export function strayBlocks(goals: readonly GoalRecord[], args: JsonObject): string[] {
  return toList(args.blocked)
    .map(readFields)
    .filter((fields) => Object.keys(fields).length > 0 && !saysNothing(fields.id) && !saysNothing(fields.reason))
    .flatMap(({ id }) => (findGoal(goals, id) < 0 ? toModel.noSuchGoal(id, goals) : []));
}

export function changedGoals(state: State, goals: readonly GoalRecord[]): GoalRecord[] {
  return goals.filter((goal, place) => goal !== state.turn.goals[place]);
}

function addGoal(state: State, { goals, problems }: GoalUpdate, text: Json | undefined): void {
  if (state.config.planning === 'off') problems.push({ text: toModel.GOALS_ARE_FIXED });
  else if (typeof text !== 'string' || !text.trim()) problems.push({ text: toModel.ADD_NEEDS_TEXT });
  else if (goals.length >= MOST_GOALS) problems.push({ text: toModel.tooManyGoals(MOST_GOALS) });
  else if (!goals.some((goal) => !goal.bare && goal.text === text.trim()))
    goals.push(openGoal(goals.length + 1, text.trim()));
}

/** `change` gives the goal as it should be, or why it stays as it is. */
function changeGoal(
  update: GoalUpdate,
  item: Json,
  change: (goal: GoalRecord, fields: JsonObject) => GoalRecord | string,
): void {
  const fields = readFields(item);
  const place = findGoal(update.goals, fields.id);
  const goal = update.goals[place];
  const changed = goal ? change(goal, fields) : toModel.noSuchGoal(fields.id, update.goals);
  if (typeof changed === 'string') update.problems.push({ goal: goal?.id, text: changed });
  else update.goals[place] = changed;
}

function readFields(item: Json): JsonObject {
  return (isObject(item) ? item : { id: item }) as JsonObject;
}

function findGoal(goals: readonly GoalRecord[], given: Json | undefined): number {
  const id = String(given).trim().toLowerCase();
  return goals.findIndex((goal) => goal.id === id || goal.id === `g${id}`);
}

/** One piece of evidence that holds is enough. */
function closeGoal(state: State, goal: GoalRecord, given: Json[], answer: string): GoalRecord | string {
  if (goal.state === 'verified') return goal;
  const pieces = given.map((piece) => (typeof piece === 'string' ? piece : JSON.stringify(piece)));
  const found = pieces.map((piece) => findEvidence(state, piece, answer));
  const evidence = found.filter((one) => typeof one !== 'string');
  const { note: _note, refused: _refused, ...rest } = goal;
  if (evidence.length > 0) return { ...rest, state: 'supported', evidence };
  if (goal.state === 'supported') return goal;
  // The task itself needs no evidence, so a paraphrase does no harm, unless there was nothing to paraphrase.
  const isHarmless = goal.bare && (pieces.length === 0 || state.calls.observations !== undefined);
  if (isHarmless) return { ...rest, state: 'claimed' };
  const [fault] = found;
  return typeof fault === 'string' ? toModel.badQuote(goal, pieces[0] ?? '', fault) : { ...goal, state: 'claimed' };
}

/** Whether a reading may close it: it is listed or planned, has no check, and is neither proven nor blocked. */
export function awaitsReading({ bare, check, state }: GoalRecord): boolean {
  return !bare && check === undefined && (state === 'open' || state === 'claimed');
}

/**
 * Closes the goals that an answer meets. One that a call can be cited for is `supported`. Another, such as a text to
 * write, is `claimed`: that takes a reading, and a turn in which no look-up has failed.
 */
export function closeGoals(
  state: State,
  goals: readonly GoalRecord[],
  { answer, reading, facts }: { answer: string; reading: Reading | undefined; facts: readonly Suspicion[] },
): GoalRecord[] {
  const { ending = 'done', about = '' } = reading ?? {};
  const isNamed = ({ id, text }: GoalRecord): boolean =>
    reading?.unmet?.includes(id) || (about !== '' && (about === id || about.includes(text) || text.includes(about)));
  const knowsWhich = ending === 'done' || ((ending === 'failed' || ending === 'skips') && goals.some(isNamed));
  const hasFailedChange = facts.some(({ code, weak }) => !weak && code !== 'call_failed');
  // A model that closes goals itself in `finish` has left the others open.
  const closesItself = state.calls.open.some(({ call }) => toList(call.args.done).length > 0);
  const isMet = (goal: GoalRecord): boolean =>
    awaitsReading(goal) &&
    !goal.refused &&
    !(closesItself && goal.state === 'open') &&
    !reading?.unmet?.includes(goal.id) &&
    (ending === 'done' || !isNamed(goal));
  if (!hasTools(state) || !knowsWhich || (ending === 'done' && hasFailedChange)) return [...goals];

  const sources = findSources(state, goals.filter(isMet), answer);
  const takesWord = reading !== undefined && facts.length === 0 && !state.allowance.wrapUp;
  return goals.map((goal): GoalRecord => {
    const { note: _note, ...rest } = goal;
    const source = sources.get(goal.id);
    if (source) return { ...rest, state: 'supported', evidence: [source] };
    return takesWord && isMet(goal) ? { ...rest, state: 'claimed', bare: true } : goal;
  });
}

/** Models often give one item where a list is asked for, or the list as JSON text. */
function toList(value: Json | undefined): Json[] {
  if (value === undefined || value === null || value === '') return [];
  if (typeof value === 'string' && /^\s*\[\s*["{]/.test(value)) {
    try {
      return JSON.parse(value) as Json[];
    } catch {
      return [value];
    }
  }
  return Array.isArray(value) ? value : [value];
}
