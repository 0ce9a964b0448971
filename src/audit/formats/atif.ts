import type { Entry, Fields } from '../types.js';
import { listFormat } from './format.js';
import { callOf, fieldsOf, listOf, nameOf, plainEntry, proseOf, roleOf, textOf, tokensOf, wordsOf } from './values.js';

/** The steps of a trajectory in the Agent Trajectory Interchange Format. */
export const atif = listFormat(
  'atif',
  (record) => 'step_id' in record && typeof record.source === 'string',
  stepEntries,
);

function stepEntries(step: Fields): Entry[] {
  // A copied step was taken in an earlier trajectory, and counts there.
  if (step.is_copied_context === true) return [{ type: 'context', text: proseOf(step.message) }];
  const results = listOf(fieldsOf(step.observation).results).map(
    (result): Entry => ({
      type: 'result',
      id: nameOf(result.source_call_id),
      text: textOf(result.content ?? result.subagent_trajectory_ref),
    }),
  );
  const calls = listOf(step.tool_calls).map((call) => callOf(call.tool_call_id, call.function_name, call.arguments));
  const role = roleOf(step.source);
  if (role !== 'assistant' && calls.length === 0) return [...results, plainEntry(role, step.message)];
  const words = wordsOf(step.message, step.reasoning_content);
  return [{ type: 'reply', ...words, calls, tokens: tokensOf(step.metrics) }, ...results];
}
