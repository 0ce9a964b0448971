import { isObject } from '../../core/base/json.js';
import type { Entry, Fields } from '../types.js';
import { openaiEntries } from './openai.js';
import { fieldsOf, listOf, nameOf, roleOf, textOf } from './values.js';

const KIND = /^(human|ai|system|tool|function|chat)(message(chunk)?)?$/i;

/** A message of LangChain's: plain, under `data` as a history stores it, or under `kwargs` as `dumpd` writes it. */
function unwrapped(record: Fields): Fields | undefined {
  const serialized = record.type === 'constructor' && Array.isArray(record.id);
  const kind = KIND.exec(nameOf(serialized ? (record.id as unknown[]).at(-1) : record.type) ?? '')?.[1];
  if (!kind) return 'role' in record && 'additional_kwargs' in record ? record : undefined;
  const body = serialized ? fieldsOf(record.kwargs) : isObject(record.data) ? record.data : record;
  // Claude Code has lines of the type `system` too.
  return 'content' in body && !('subtype' in body || 'parentUuid' in body) ? { role: kind, ...body } : undefined;
}

export const isLangChainMessage = (record: Fields): boolean => unwrapped(record) !== undefined;

export function langChainEntries(record: Fields): Entry[] {
  const message = fieldsOf(unwrapped(record));
  const extra = fieldsOf(message.additional_kwargs);
  // The same calls may stand in three places: parsed, as the provider sent them, and among the content's blocks.
  const calls = [
    [...listOf(message.tool_calls), ...listOf(message.invalid_tool_calls)],
    listOf(extra.tool_calls),
    listOf(message.content).filter(({ type }) => type === 'tool_call' || type === 'tool_use'),
  ].find((list) => list.length > 0);
  // A tool that the provider runs is only among the blocks, and so is its result.
  const blocks = listOf(message.content);
  const served = blocks.filter(({ type }) => type === 'server_tool_call' || type === 'server_tool_use');
  const results = blocks.flatMap((block): Entry[] => {
    const id = nameOf(block.tool_call_id ?? block.tool_use_id);
    if (!served.some((call) => call.id === id)) return [];
    return [{ type: 'result', id, text: textOf(block.output ?? block.content), ok: block.status !== 'error' }];
  });
  const entries = openaiEntries({
    ...extra,
    ...message,
    role: roleOf(message.role),
    tool_calls: [...served, ...(calls ?? [])],
    usage: message.usage_metadata ?? fieldsOf(message.response_metadata).token_usage,
  }).map((entry) => (entry.type === 'result' && message.status === 'error' ? { ...entry, ok: false } : entry));
  return [...entries, ...results];
}
