import type { ToolSpec } from '../core/contracts/model.js';
import { findActionCalls } from './action-calls.js';
import { callInJson, findTaggedCalls } from './tagged-calls.js';
import { parseJson, type TextCall, toolNamed } from './text-values.js';

const HINT = /Action|Final Answer|Finish\[|行动|最终答案|tool[_▁]call|TOOL_CALLS|<function|<invoke|python_tag|^\s*\{/;

/**
 * The calls that a model wrote as text, and the text before them. Undefined when the reply is an answer, even one
 * that shows such syntax. Whatever follows the calls, such as an observation that the model made up, is dropped.
 */
export function findTextCalls(
  text: string,
  tools: readonly ToolSpec[],
): { text: string; calls: TextCall[] } | undefined {
  if (tools.length === 0 || !HINT.test(text)) return undefined;
  return findBareCall(text, tools) ?? findTaggedCalls(text, tools) ?? findActionCalls(text, tools);
}

function findBareCall(text: string, tools: readonly ToolSpec[]): { text: string; calls: TextCall[] } | undefined {
  const value = text.trimStart().startsWith('{') ? parseJson(text) : undefined;
  const call = callInJson(value);
  // A tool's definition has a name and parameters too.
  const isCall = call?.args !== undefined && toolNamed(call.tool, tools) && !('description' in (value as object));
  return isCall ? { text: '', calls: [call] } : undefined;
}
