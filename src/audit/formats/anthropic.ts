import type { Entry, Fields } from '../types.js';
import { callOf, listOf, nameOf, plainEntry, proseOf, textOf, tokensOf, wordsOf } from './values.js';

// Tools that the provider runs have longer names: `server_tool_use`, `web_search_tool_result`.
const isUse = (block: Fields): boolean => typeof block.type === 'string' && block.type.endsWith('tool_use');
const isResult = (block: Fields): boolean => typeof block.type === 'string' && block.type.endsWith('tool_result');

export function isAnthropicMessage(message: Fields): boolean {
  return listOf(message.content).some((block) => isUse(block) || isResult(block) || block.type === 'thinking');
}

export function anthropicEntries(message: Fields): Entry[] {
  const blocks = listOf(message.content);
  const text = proseOf(message.content);
  const results = blocks.filter(isResult).map(
    (block): Entry => ({
      type: 'result',
      id: nameOf(block.tool_use_id),
      text: textOf(block.content),
      ok: block.is_error !== true,
    }),
  );
  if (message.role === 'assistant' || blocks.some(isUse)) {
    const calls = blocks.filter(isUse).map((block) => callOf(block.id, block.name, block.input));
    return [{ type: 'reply', ...wordsOf(message.content), calls, tokens: tokensOf(message.usage) }, ...results];
  }
  // Text that travels with results is the harness's: the model had not yet given the turn back.
  return results.length > 0 ? [...results, { type: 'context', text }] : [plainEntry(message.role, text)];
}
