import type { ToolSpec } from '../core/contracts/model.js';

/** Stand-ins where a provider refuses an empty message, or two in a row from one side. */
export const FILLER = { user: '(continue)', assistant: '(no reply)', empty: '(empty)' };

/** Teaches the Thought / Action / Observation form. */
export function textFormInstructions(tools: readonly ToolSpec[]): string {
  const list = tools.map(({ name, description, schema }) => {
    const { $schema: _, ...input } = schema;
    return `${name}: ${description}\nInput schema: ${JSON.stringify(input)}`;
  });
  const ending = tools.some((tool) => tool.name === 'finish')
    ? 'When you have the answer, use the finish tool in the same way.'
    : 'When you have the answer, write "Final Answer:" and then the answer.';
  return `These tools are at hand:

${list.join('\n\n')}

To use one, reply with exactly these three lines and then stop:

Thought: why this is the next step
Action: the tool's name
Action Input: one JSON object that fits its input schema

The result comes in the next message, after "Observation:". Never write an observation yourself. ${ending}`;
}

/** Comes before the files that a protocol takes only from the user's side. */
export const FILES_OF_RESULTS = 'These files are part of the tool results above. They are not from the user.';
