import type { FileRef, Message, Prompt } from '../core/contracts/model.js';
import { textFormInstructions } from './wording.js';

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
