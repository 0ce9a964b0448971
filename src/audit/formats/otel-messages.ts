import type { Entry, Fields } from '../types.js';
import { callOf, listOf, nameOf, plainEntry, textOf, wordsOf } from './values.js';

const isCall = (part: Fields): boolean => part.type === 'tool_call';
const isResponse = (part: Fields): boolean => part.type === 'tool_call_response';

export function isOtelMessage(message: Fields): boolean {
  return listOf(message.parts).some((part) => isCall(part) || isResponse(part));
}

/** A message of `gen_ai.input.messages` or `gen_ai.output.messages`. */
export function otelEntries(message: Fields): Entry[] {
  const parts = listOf(message.parts);
  const results = parts
    .filter(isResponse)
    .map((part): Entry => ({ type: 'result', id: nameOf(part.id), text: textOf(part.response ?? part.result) }));
  const calls = parts.filter(isCall).map((part) => callOf(part.id, part.name, part.arguments));
  if (calls.length > 0) return [{ type: 'reply', ...wordsOf(parts), calls }, ...results];
  return results.length > 0 ? results : [plainEntry(message.role, parts)];
}
