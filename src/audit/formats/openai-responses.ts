import type { Entry, Fields } from '../types.js';
import { callOf, fieldsOf, joined, nameOf, plainEntry, textOf, wordsOf } from './values.js';

const CALL =
  /^(function|custom_tool|local_shell|shell|apply_patch|computer|web_search|file_search|code_interpreter|image_generation|tool_search|mcp)_call$/;
const OUTPUT = /^(\w+_call_(output|result)|tool_search_output)$/;

/** An item of OpenAI's Responses API that a chat message could not be. */
export function isResponsesItem(item: Fields): boolean {
  const { type } = item;
  if (typeof type !== 'string') return false;
  if (type === 'message')
    return Array.isArray(item.content) && /put_text$/.test(nameOf(fieldsOf(item.content[0]).type) ?? '');
  return CALL.test(type) || OUTPUT.test(type) || (type === 'reasoning' && 'summary' in item);
}

/** A reply is several items in a row: reasoning, a message, calls. */
export function responsesEntries(item: Fields): Entry[] {
  const type = nameOf(item.type) ?? '';
  const id = nameOf(item.call_id ?? item.callId ?? item.id);
  if (OUTPUT.test(type)) {
    const { content, success } = fieldsOf(item.output);
    if (typeof success === 'boolean' && content !== undefined)
      return [{ type: 'result', id, text: textOf(content), ok: success }];
    return [{ type: 'result', id, text: textOf(item.output ?? item.tools) }];
  }
  if (CALL.test(type)) {
    const args =
      item.arguments ?? item.input ?? item.action ?? item.operation ?? item.queries ?? item.code ?? item.revised_prompt;
    const reply: Entry = {
      type: 'reply',
      joins: true,
      calls: [callOf(id, item.name ?? type.replace(/_call$/, ''), args)],
    };
    // A tool that the provider runs has its result in the same item.
    const image = item.result ? { type: 'image', data: item.result } : undefined;
    const output = item.error ?? item.output ?? item.results ?? item.outputs ?? image;
    if (output === undefined || output === null) return [reply];
    return [reply, { type: 'result', id, text: textOf(output), ok: !item.error }];
  }
  if (type === 'reasoning') return [{ type: 'reply', joins: true, text: joined(item.summary, item.content) }];
  if (item.role === 'assistant') return [{ type: 'reply', joins: true, ...wordsOf(item.content) }];
  return [plainEntry(item.role, item.content)];
}
