import { isObject } from '../core/base/json.js';
import type { ToolSpec } from '../core/contracts/model.js';
import { findClosing, parseValue, type TextCall, toolNamed } from './text-values.js';

/** What may stand around and between calls: space, separators, code fences and end-of-turn tokens. */
const BETWEEN = /^(?:[\s,;]|```(?:json\w?|tool_call|tool_code)?|<\|\w*(?:end|eo[mt])\w*\|>)*/i;
const NAME_KEYS = ['name', 'tool', 'tool_name', 'function', 'action'];
const ARGUMENT_KEYS = ['arguments', 'parameters', 'args', 'input', 'tool_input', 'action_input'];
const SIDE_KEYS = ['id', 'type', 'thought'];
/** A call that is not valid JSON, but whose name can be read. */
const LOOSE_CALL =
  /^\{\s*["']?name["']?\s*:\s*["']([\w.-]+)["']\s*,\s*["']?(?:arguments|parameters)["']?\s*:(.*?)\}?$/s;

/** The calls of a reply that is nothing but call JSON. It must name a real tool, since an answer may be JSON too. */
export function findJsonCalls(
  text: string,
  tools: readonly ToolSpec[],
): { text: string; calls: TextCall[] } | undefined {
  const { calls, rest } = readJsonCalls(text);
  const isMeant = calls.every(({ args }) => args !== undefined) && calls.some(({ tool }) => toolNamed(tool, tools));
  return isMeant && rest === '' ? { text: '', calls } : undefined;
}

/** The calls at the start of the text, alone, in a row, in lists or in code fences, and what follows them. */
export function readJsonCalls(text: string): { calls: TextCall[]; rest: string } {
  const calls: TextCall[] = [];
  for (let rest = text; ; ) {
    rest = rest.replace(BETWEEN, '');
    if (!/^[[{]/.test(rest)) return { calls, rest };
    const end = findClosing(rest) + 1 || rest.length;
    const found = callsInText(rest.slice(0, end));
    if (found.length === 0) return { calls, rest };
    calls.push(...found);
    rest = rest.slice(end);
  }
}

function callsInText(json: string): TextCall[] {
  const value = parseValue(json);
  if (value !== undefined) return callsInValue(value);
  if (json.startsWith('[')) {
    // Lists of lists are data, and reading them here could recurse without bound.
    if (!/^\[\s*\{/.test(json)) return [];
    const { calls, rest } = readJsonCalls(json.slice(1));
    return rest === '' || rest === ']' ? calls : [];
  }
  // The arguments go on as they were written, to be repaired or refused like those of a native call.
  const [, tool, args] = LOOSE_CALL.exec(json.replace(/\s*(?:```\s*)?$/, '')) ?? [];
  return tool ? [{ tool, args }] : [];
}

/** Empty unless every item is a call. */
function callsInValue(value: unknown): TextCall[] {
  const items = [isObject(value) ? (value.tool_calls ?? value.function_call ?? value) : value].flat();
  const calls = items.flatMap((item) => callIn(item) ?? []);
  return calls.length === items.length ? calls : [];
}

/** `{ "name": ..., "arguments": ... }`, under any of the keys that model families use for the two. */
function callIn(value: unknown): TextCall | undefined {
  const call = isObject(value) && isObject(value.function) ? value.function : value;
  if (!isObject(call)) return undefined;
  const name = NAME_KEYS.find((key) => typeof call[key] === 'string');
  const args = ARGUMENT_KEYS.find((key) => call[key] !== undefined);
  if (name === undefined) return undefined;
  // A tool's definition has a name and parameters too, and an answer in JSON may have an action and its input.
  const others = Object.keys(call).filter((key) => key !== name && key !== args && !SIDE_KEYS.includes(key));
  const isData = name === 'name' ? others.includes('description') && args !== 'arguments' : others.length > 0;
  return isData ? undefined : { tool: call[name] as string, args: args && call[args] };
}
