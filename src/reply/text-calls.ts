import type { ToolSpec } from '../core/contracts/model.js';
import { ALWAYS_CALLABLE } from '../features/calls/control-tools.js';
import { findActionCalls } from './action-calls.js';
import { findJsonCalls } from './json-calls.js';
import { findTaggedCalls } from './tagged-calls.js';
import type { TextCall } from './text-values.js';

const HINT =
  /Action|Final Answer|Finish\[|行动|最终答案|tool[_▁]call|TOOL_CALLS|<function|<invoke|python_tag|^\s*(?:[[{]|```)/;

/** The tools that a reply may call: those offered, and the runtime's own. */
export function callableTools(offered: readonly ToolSpec[]): ToolSpec[] {
  return [...offered, ...ALWAYS_CALLABLE.filter(({ name }) => !offered.some((tool) => tool.name === name))];
}

/**
 * The calls that a model wrote as text, and the text before them. Undefined when the reply is an answer, even one
 * that shows such syntax. Whatever follows the calls, such as an observation that the model made up, is dropped.
 */
export function findTextCalls(
  text: string,
  offered: readonly ToolSpec[],
): { text: string; calls: TextCall[] } | undefined {
  if (offered.length === 0 || !HINT.test(text)) return undefined;
  const tools = callableTools(offered);
  return findJsonCalls(text, tools) ?? findTaggedCalls(text, tools) ?? findActionCalls(text, tools);
}
