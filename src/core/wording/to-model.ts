// What the runtime says to a model in its instructions and notices.

import type { JsonObject } from '../base/json.js';
import { duration, oneLine } from '../base/text.js';
import type { Cause, GoalRecord } from '../contracts/events.js';
import type { Finding } from '../contracts/guard.js';
import { spendLimits, type Used } from '../log/budget.js';
import type { State } from '../log/state.js';

export const MARK = '[runtime]';

// Instructions

/** The agent's own instructions. The runtime adds to them only to ask for structured output. */
export function instructions(own: string, { tools, output }: { tools: boolean; output?: JsonObject }): string {
  if (!output) return own;
  const rule = tools
    ? "Always end by calling finish, with the result in its 'output'."
    : `Reply with only JSON that fits this schema:\n${JSON.stringify(output)}`;
  return own ? `${own}\n\n${rule}` : rule;
}

// Notices

export function notice(text: string): string {
  return `${MARK} ${text}`;
}

export const REPLY_WAS_EMPTY = `${MARK} Your reply was empty. Make a call or give your answer.`;
export const CALL_WAS_LOST = `${MARK} Your tool call did not arrive, so nothing ran. Make the call again.`;
export const REPLY_REPEATED = `${MARK} Your reply repeated one passage without end and was discarded. Reply again, briefly.`;

export function budgetLow(state: State, used: Used): string {
  return `${MARK} The budget is running low: ${spending(state, used)}. Do only what the open goals need, then answer.`;
}

export function warning(state: State, findings: readonly Finding[], used: Used): string {
  const found = [...new Set(findings.map((finding) => finding.message))].slice(-3).join(' ');
  const waysOut = `${state.config.unattended ? '' : 'ask the user, '}or answer with what you have`;
  if (findings.some((finding) => finding.guard === 'stall')) {
    return `${MARK} ${found}\nGoals:\n${goalLines(state.turn.goals)}\nSpent: ${spending(state, used)}.\nConclude, or say what is missing: act on what you know, ${waysOut}.`;
  }
  return `${MARK} ${found} Asking again needs a new reason. Try something different, ${waysOut}.`;
}

export function withdrawn(state: State, tools: readonly string[]): string {
  return `${MARK} ${tools.join(', ')} failed ${state.config.limits.failures} times in a row and will not run again. Go on with the rest of the task, and tell the user what could not be done.`;
}

const WHY_WRAP_UP: Record<string, string> = {
  steps: 'This is the last step',
  tool_calls: 'The limit on tool calls is reached',
  time: 'Time is nearly up',
  tokens: 'The token budget is nearly spent',
  cost: 'The cost budget is nearly spent',
};

export function wrapUp(state: State, cause: Cause): string {
  const why = cause.detail ?? `${WHY_WRAP_UP[cause.code] ?? 'The run must end'}.`;
  const how = state.config.tools.length > 0 ? ' No other tool will run, so answer now.' : '';
  const listed = state.turn.goals.filter(({ bare }) => !bare);
  return `${MARK} ${why}${how} Say what you found, what is still unknown, and what the user should do next.\n${goalLines(listed)}`.trimEnd();
}

// What is wrong with a call

export const VALIDATION_HUNG = 'validation did not finish in time';
export const QUESTION_NEEDS_TEXT = 'question: must be a non-empty string';
export function goalLines(goals: readonly GoalRecord[]): string {
  const line = ({ id, state, text, bare, check, note }: GoalRecord): string =>
    `${id} [${state}] ${bare ? oneLine(text, 200) : text}${check && state !== 'verified' ? ' (its check has yet to pass)' : ''}${note ? `: ${note}` : ''}`;
  return goals.map(line).join('\n');
}

function spending(state: State, used: Used): string {
  const { limits } = state.config;
  const { tokens, costUsd } = spendLimits(state);
  return [
    `${used.steps} of ${limits.steps} steps`,
    `${used.toolCalls} of ${limits.toolCalls} tool calls`,
    // Time is named only when it is short, so that a prompt does not otherwise depend on the clock.
    used.time > limits.time / 2 && `${duration(used.time)} of ${duration(limits.time)}`,
    tokens !== undefined && `${used.tokens} of ${tokens} tokens`,
    costUsd !== undefined && `$${used.costUsd.toFixed(4)} of $${Number(costUsd.toPrecision(6))}`,
  ]
    .filter(Boolean)
    .join(', ');
}
