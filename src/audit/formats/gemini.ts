import { isObject } from '../../core/base/json.js';
import type { Entry, Fields, Result } from '../types.js';
import { callOf, fieldsOf, listOf, nameOf, plainEntry, textOf, wordsOf } from './values.js';

// The REST API writes its names in camel case, and the Python SDK in snake case with null for what is absent.
const callIn = (part: Fields): unknown => part.functionCall ?? part.function_call;
const responseIn = (part: Fields): unknown => part.functionResponse ?? part.function_response;
const codeIn = (part: Fields): unknown => part.executableCode ?? part.executable_code;
const outcomeIn = (part: Fields): unknown => part.codeExecutionResult ?? part.code_execution_result;

/** Gemini's parts have no `type`: the one field that is set says what they are. */
export function isGeminiContent(message: Fields): boolean {
  return listOf(message.parts).some((part) => !('type' in part) && !('part_kind' in part));
}

export function geminiEntries(message: Fields): Entry[] {
  const parts = listOf(message.parts);
  const calls = parts.flatMap((part) => {
    const call = callIn(part);
    if (isObject(call)) return [callOf(call.id, call.name, call.args)];
    return isObject(codeIn(part)) ? [callOf(undefined, 'code_execution', codeIn(part))] : [];
  });
  const results = geminiResults(parts);
  if (calls.length > 0) return [{ type: 'reply', ...wordsOf(parts), calls }, ...results];
  return results.length > 0 ? results : [plainEntry(message.role || 'user', parts)];
}

export function geminiResults(parts: Fields[]): Result[] {
  return parts.flatMap((part): Result[] => {
    const ran = outcomeIn(part);
    if (isObject(ran)) return [{ type: 'result', text: textOf(ran.output), ok: ran.outcome === 'OUTCOME_OK' }];
    const answer = responseIn(part);
    if (!isObject(answer)) return [];
    const response = fieldsOf(answer.response);
    const value = Object.keys(response).length === 1 ? (response.output ?? response.error) : undefined;
    const ok = response.error ? false : undefined;
    return [{ type: 'result', id: nameOf(answer.id), text: textOf(value ?? answer.response), ok }];
  });
}
