// Goals in the plain form. Left to choose, a small model calls `update_goals` never or for ever; asked for the parts
// of a request, it lists them well. So each request opens with that list, and we make the call.
import { isObject } from '../../core/base/json.js';
import type { ModelRequest, ToolSpec } from '../../core/contracts/model.js';
import type { Write } from './opening.js';

const LABEL = 'Parts: ';
const GRAMMAR = String.raw`root ::= "${LABEL}[" part ("," " "? part){0,5} "]\n"
part ::= "\"" [^"\\\x00-\x20] [^"\\\x00-\x1F]{0,120} "\""`;

export function partsLine(parts: unknown): string {
  return LABEL + JSON.stringify(parts);
}

export function canAddGoals(tools: readonly ToolSpec[]): boolean {
  const fields = tools.find(({ name }) => name === 'update_goals')?.schema.properties;
  return isObject(fields) && 'add' in fields;
}

/** Listed goals follow a request as a notice, so a request that is the last message has none. */
export function partsAreDue({ tools, messages, purpose, forceTool }: ModelRequest): boolean {
  const last = messages.at(-1);
  const isFresh = forceTool ? forceTool === 'update_goals' : last?.role === 'user' && !last.notice;
  return purpose === 'step' && isFresh && canAddGoals(tools);
}

export async function writeParts(write: Write, { onDelta }: ModelRequest): Promise<{ line: string; parts: string[] }> {
  const { text, cut } = await write({ after: '', grammar: GRAMMAR, onText: () => void onDelta('text', '') });
  return { line: text, parts: cut ? [] : [...new Set<string>(JSON.parse(text.slice(LABEL.length)))] };
}
