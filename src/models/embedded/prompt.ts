import type { Message, Prompt } from '../../core/contracts/model.js';
import { textOf } from '../../core/contracts/parts.js';
import { plainTurns } from './plain.js';
import { type ChatTemplate, type Turn, wireId } from './template.js';

const MARKER_SHAPE = /<[^\s<>"\\]{1,40}>|\[\/?[A-Z_]{3,30}\]/g;

/**
 * The prompt in the model's own format. A zero-width space breaks up any of the model's markers in it, so that a
 * tool's result cannot pose as another turn.
 */
export function renderPrompt(
  prompt: Prompt,
  template: ChatTemplate,
  isMarker: (text: string) => boolean,
  tiny: boolean,
): string {
  const defuse = (found: string): string => (isMarker(found) ? `${found[0]}\u200B${found.slice(1)}` : found);
  const { instructions, tools, messages }: Prompt = JSON.parse(JSON.stringify(prompt).replace(MARKER_SHAPE, defuse));
  const system: Turn[] = instructions ? [{ role: 'system', content: instructions }] : [];
  if (template.syntax) return template.render([...system, ...messages.map(nativeTurn)], tools);
  return template.render([...system, ...plainTurns(tools, messages, tiny)]);
}

function nativeTurn(message: Message): Turn {
  if (message.role === 'user') return { role: 'user', content: textOf(message.content) };
  if (message.role === 'tool') {
    return { role: 'tool', content: message.content, name: message.tool, tool_call_id: wireId(message.call) };
  }
  const tool_calls = message.calls.map(
    ({ id, tool, args }) => ({ id: wireId(id), type: 'function', function: { name: tool, arguments: args } }) as const,
  );
  return { role: 'assistant', content: message.text, ...(tool_calls.length > 0 && { tool_calls }) };
}
