import type { GoalRecord } from '../contracts/events.js';

/** Met on more than the model's word. */
export function isProven(goal: GoalRecord): boolean {
  return goal.state === 'verified' || (goal.state === 'supported' && goal.check === undefined);
}

export function openGoal(number: number, text: string): GoalRecord {
  return { id: `g${number}`, text, state: 'open', evidence: [] };
}
