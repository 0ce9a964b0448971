// What a model is told about the messages and goals that it is given.

import type { GoalRecord } from '../../core/contracts/events.js';
import { goalLines, MARK } from '../../core/wording/to-model.js';

/** It has no mark and is no list, because with either a small model tends to write a plan in place of a call. */
export function goalsListed(goals: readonly GoalRecord[], tools: boolean): string {
  const texts = goals.map(({ text }) => text.replace(/[.。]$/, '')).join('; ');
  return `${tools ? 'Call the tools first. ' : ''}Your final answer must cover: ${texts}.`;
}

export function goOn(goals: readonly GoalRecord[]): string {
  return `${MARK} The user has given you a fresh budget, and all tools are available. Carry on with:\n${goalLines(goals)}`;
}

export const QUESTION_IS_OPEN =
  'The user wrote that before they saw your question, so the question has no answer yet. Ask it again.';

export const MESSAGE_CROSSED =
  'The user wrote the next message before they saw your last reply, so it does not answer that.';
