import type { FileRef, Message, Prompt, ToolSpec } from '../core/contracts/model.js';

/** A prompt as it is sent in the Thought / Action / Observation form: the tools, calls and results are all text. */
export function inTextForm<File extends FileRef>({ instructions, tools, messages }: Prompt<File>): Prompt<File> {
  return {
    instructions: tools.length > 0 ? `${instructions}\n\n${textFormInstructions(tools)}`.trimStart() : instructions,
    tools: [],
    messages: asText(messages),
  };
}

function asText<File extends FileRef>(messages: readonly Message<File>[]): Message<File>[] {
  const tools = new Map<string, string>();
  return messages.map((message) => {
    if (message.role === 'tool') {
      const text = `Observation: ${tools.get(message.call) ?? ''}${message.content}`;
      return { role: 'user', content: [{ type: 'text', text }, ...(message.files ?? [])] };
    }
    if (message.role === 'user' || message.calls.length === 0) return message;
    const actions = message.calls.map(({ id, tool, args }, index) => {
      if (message.calls.length > 1) tools.set(id, `(action ${index + 1}, ${tool}) `);
      return `Action: ${tool}\nAction Input: ${JSON.stringify(args)}`;
    });
    const thought = message.text.trim() ? [`Thought: ${message.text.trim()}`] : [];
    return { ...message, text: [...thought, ...actions].join('\n'), calls: [] };
  });
}

/** Teaches the Thought / Action / Observation form. */
function textFormInstructions(tools: readonly ToolSpec[]): string {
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
