import { isObject } from '../../core/base/json.js';
import type { Entry, Fields } from '../types.js';
import { callOf, fieldsOf, listOf, nameOf, plainEntry, textOf, tokensOf, wordsOf } from './values.js';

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
      id: nameOf(toolUseId),
      text: Array.isArray(content) ? listOf(content).map(blockText).join('\n') : textOf(content),
      ok: status !== 'error',
    }),
  );
  if (message.role !== 'assistant') return results.length > 0 ? results : [plainEntry(message.role, blocks)];
  const calls = under('toolUse').map((use) => callOf(use.toolUseId, use.name, use.input));
  const reasoning = under('reasoningContent').map(({ reasoningText }) => reasoningText);
  const tokens = tokensOf(message.usage ?? fieldsOf(message.metadata).usage);
  return [{ type: 'reply', ...wordsOf(blocks, reasoning), calls, tokens }, ...results];
}

function blockText(block: Fields): string {
  return textOf(block.text ?? block.json ?? { type: Object.keys(block)[0], ...block });
}
