import type { Entry, Fields } from '../types.js';
import { callOf, fieldsOf, listOf, nameOf, OUTPUT_TOOL, textOf, tokensOf, unpack, wordsOf } from './values.js';

/** A request or a response of Pydantic AI's `all_messages_json()`. */
export const isPydanticMessage = ({ kind, parts }: Fields): boolean =>
  (kind === 'request' || kind === 'response') && Array.isArray(parts);

export function pydanticEntries({ kind, parts: given, usage }: Fields): Entry[] {
  const parts = listOf(given).map((part): Fields => ({ ...part, type: part.part_kind }));
  const isOutput = (part: Fields): boolean => part.tool_kind === 'output' || OUTPUT_TOOL.test(textOf(part.tool_name));
  const isCall = (part: Fields): boolean => textOf(part.type).endsWith('tool-call');
  const results = parts
    .filter((part) => part.tool_name && !isCall(part) && !isOutput(part))
    .map(({ type, tool_call_id, content, outcome = 'success' }): Entry => {
      const ok = type !== 'retry-prompt' && outcome === 'success';
      return { type: 'result', id: nameOf(tool_call_id), text: textOf(content), ok };
    });
  if (kind === 'request') {
    // A prompt that travels with results holds the files that the tools returned.
    const said = parts.flatMap(({ type, tool_name, content }): Entry[] =>
      tool_name
        ? []
        : [{ type: type === 'user-prompt' && results.length === 0 ? 'user' : 'context', text: textOf(content) }],
    );
    return [...results, ...said];
  }
  const calls = parts
    .filter((part) => isCall(part) && !isOutput(part))
    .map((part) => callOf(part.tool_call_id, part.tool_name, part.args));
  const output = parts.find((part) => isCall(part) && isOutput(part));
  const tokens = tokensOf(usage) ?? tokensOf({ total: fieldsOf(usage).total_tokens });
  const answer = output && { answer: textOf(unpack(output.args)) };
  return [{ type: 'reply', ...wordsOf(parts), ...answer, calls, tokens }, ...results];
}
