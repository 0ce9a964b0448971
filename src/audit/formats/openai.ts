import { isObject } from '../../core/base/json.js';
import type { Entry, Fields, RecordedCall } from '../types.js';
import { callOf, fieldsOf, listOf, nameOf, plainEntry, textOf, tokensOf, unpack, wordsOf } from './values.js';

/** An OpenAI chat message, with `tool_calls` or the older `function_call`. */
export function openaiEntries(message: Fields): Entry[] {
  const { role } = message;
  const content = message.content ?? message.parts;
  if (role === 'tool' || role === 'function') {
    return [{ type: 'result', id: nameOf(message.tool_call_id ?? message.id), text: textOf(content) }];
  }
  const calls = listOf(unpack(message.tool_calls)).map(toolCall);
  if (calls.length === 0 && isObject(message.function_call)) calls.push(toolCall(message.function_call));
  if (role !== 'assistant' && calls.length === 0) return [plainEntry(role, content)];
  const { text, answer } = wordsOf(content, message.reasoning_content ?? message.reasoning);
  const usage = message.usage ?? fieldsOf(fieldsOf(message.extra).response).usage;
  return [{ type: 'reply', text, answer, calls, tokens: tokensOf(usage) }];
}

function toolCall(call: Fields): RecordedCall {
  const body = fieldsOf(call.function ?? call.custom ?? call);
  return callOf(call.id ?? call.toolCallId, body.name ?? body.toolName, body.arguments ?? body.input ?? body.args);
}
