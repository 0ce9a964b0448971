// The messages of the providers' APIs: OpenAI, Anthropic, Bedrock and Gemini.
import { isObject } from '../../core/base/json.js';
import type { Entry, Fields, RecordedCall, Result } from '../types.js';
import {
  fieldsOf,
  joined,
  listOf,
  plainEntry,
  readCall,
  readName,
  readProse,
  readText,
  readTokens,
  readWords,
  unpack,
} from './values.js';

/** An OpenAI chat message, with `tool_calls` or the older `function_call`. */
export function openaiEntries(message: Fields): Entry[] {
  const { role } = message;
  const content = message.content ?? message.parts;
  if (role === 'tool' || role === 'function') {
    return [{ type: 'result', id: readName(message.tool_call_id ?? message.id), text: readText(content) }];
  }
  const calls = listOf(unpack(message.tool_calls)).map(toolCall);
  if (calls.length === 0 && isObject(message.function_call)) calls.push(toolCall(message.function_call));
  if (role !== 'assistant' && calls.length === 0) return [plainEntry(role, content)];
  const { text, answer } = readWords(content, message.reasoning_content ?? message.reasoning);
  const usage = message.usage ?? fieldsOf(fieldsOf(message.extra).response).usage;
  return [{ type: 'reply', text, answer, calls, tokens: readTokens(usage) }];
}

function toolCall(call: Fields): RecordedCall {
  const body = fieldsOf(call.function ?? call.custom ?? call);
  return readCall(call.id ?? call.toolCallId, body.name ?? body.toolName, body.arguments ?? body.input ?? body.args);
}

const CALL =
  /^(function|custom_tool|local_shell|shell|apply_patch|computer|web_search|file_search|code_interpreter|image_generation|tool_search|mcp)_call$/;
const OUTPUT = /^(\w+_call_(output|result)|tool_search_output)$/;

/** An item of OpenAI's Responses API that a chat message could not be. */
export function isResponsesItem(item: Fields): boolean {
  const { type } = item;
  if (typeof type !== 'string') return false;
  if (type === 'message')
    return Array.isArray(item.content) && /put_text$/.test(readName(fieldsOf(item.content[0]).type) ?? '');
  return CALL.test(type) || OUTPUT.test(type) || (type === 'reasoning' && 'summary' in item);
}

/** A reply is several items in a row: reasoning, a message, calls. */
export function responsesEntries(item: Fields): Entry[] {
  const type = readName(item.type) ?? '';
  const id = readName(item.call_id ?? item.callId ?? item.id);
  if (OUTPUT.test(type)) {
    const { content, success } = fieldsOf(item.output);
    if (typeof success === 'boolean' && content !== undefined)
      return [{ type: 'result', id, text: readText(content), ok: success }];
    return [{ type: 'result', id, text: readText(item.output ?? item.tools) }];
  }
  if (CALL.test(type)) {
    const args =
      item.arguments ?? item.input ?? item.action ?? item.operation ?? item.queries ?? item.code ?? item.revised_prompt;
    const reply: Entry = {
      type: 'reply',
      joins: true,
      calls: [readCall(id, item.name ?? type.replace(/_call$/, ''), args)],
    };
    // A tool that the provider runs has its result in the same item.
    const image = item.result ? { type: 'image', data: item.result } : undefined;
    const output = item.error ?? item.output ?? item.results ?? item.outputs ?? image;
    if (output === undefined || output === null) return [reply];
    return [reply, { type: 'result', id, text: readText(output), ok: !item.error }];
  }
  if (type === 'reasoning') return [{ type: 'reply', joins: true, text: joined(item.summary, item.content) }];
  if (item.role === 'assistant') return [{ type: 'reply', joins: true, ...readWords(item.content) }];
  return [plainEntry(item.role, item.content)];
}

// Tools that the provider runs have longer names: `server_tool_use`, `web_search_tool_result`.
const isUse = (block: Fields): boolean => typeof block.type === 'string' && block.type.endsWith('tool_use');
const isResult = (block: Fields): boolean => typeof block.type === 'string' && block.type.endsWith('tool_result');

export function isAnthropicMessage(message: Fields): boolean {
  return listOf(message.content).some((block) => isUse(block) || isResult(block) || block.type === 'thinking');
}

export function anthropicEntries(message: Fields): Entry[] {
  const blocks = listOf(message.content);
  const text = readProse(message.content);
  const results = blocks.filter(isResult).map(
    (block): Entry => ({
      type: 'result',
      id: readName(block.tool_use_id),
      text: readText(block.content),
      ok: block.is_error !== true,
    }),
  );
  if (message.role === 'assistant' || blocks.some(isUse)) {
    const calls = blocks.filter(isUse).map((block) => readCall(block.id, block.name, block.input));
    return [{ type: 'reply', ...readWords(message.content), calls, tokens: readTokens(message.usage) }, ...results];
  }
  // Text that travels with results is the harness's: the model had not yet given the turn back.
  return results.length > 0 ? [...results, { type: 'context', text }] : [plainEntry(message.role, text)];
}

/** A message of Bedrock's Converse API. Its blocks have no `type`: their one field says what they are. */
export function isBedrockMessage(message: Fields): boolean {
  return listOf(message.content).some((block) => block.toolUse || block.toolResult || block.reasoningContent);
}

export function bedrockEntries(message: Fields): Entry[] {
  const blocks = listOf(message.content);
  const under = (key: string): Fields[] => blocks.map((block) => block[key]).filter(isObject);
  const results = under('toolResult').map(
    ({ toolUseId, content, status }): Entry => ({
      type: 'result',
      id: readName(toolUseId),
      text: Array.isArray(content) ? listOf(content).map(blockText).join('\n') : readText(content),
      ok: status !== 'error',
    }),
  );
  if (message.role !== 'assistant') return results.length > 0 ? results : [plainEntry(message.role, blocks)];
  const calls = under('toolUse').map((use) => readCall(use.toolUseId, use.name, use.input));
  const reasoning = under('reasoningContent').map(({ reasoningText }) => reasoningText);
  const tokens = readTokens(message.usage ?? fieldsOf(message.metadata).usage);
  return [{ type: 'reply', ...readWords(blocks, reasoning), calls, tokens }, ...results];
}

function blockText(block: Fields): string {
  return readText(block.text ?? block.json ?? { type: Object.keys(block)[0], ...block });
}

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
    if (isObject(call)) return [readCall(call.id, call.name, call.args)];
    return isObject(codeIn(part)) ? [readCall(undefined, 'code_execution', codeIn(part))] : [];
  });
  const results = geminiResults(parts);
  if (calls.length > 0) return [{ type: 'reply', ...readWords(parts), calls }, ...results];
  return results.length > 0 ? results : [plainEntry(message.role || 'user', parts)];
}

export function geminiResults(parts: Fields[]): Result[] {
  return parts.flatMap((part): Result[] => {
    const ran = outcomeIn(part);
    if (isObject(ran)) return [{ type: 'result', text: readText(ran.output), ok: ran.outcome === 'OUTCOME_OK' }];
    const answer = responseIn(part);
    if (!isObject(answer)) return [];
    const response = fieldsOf(answer.response);
    const value = Object.keys(response).length === 1 ? (response.output ?? response.error) : undefined;
    const ok = response.error ? false : undefined;
    return [{ type: 'result', id: readName(answer.id), text: readText(value ?? answer.response), ok }];
  });
}
