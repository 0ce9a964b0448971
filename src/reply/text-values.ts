import { isObject } from '../core/base/json.js';
import type { ToolSpec } from '../core/contracts/model.js';
import { parseExactly } from './long-integers.js';

export interface TextCall {
  tool: string;
  args: unknown;
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A value that a model wrote as text, with Python's spelling of the booleans. Long integers keep their digits. */
export function parseValue(text: string): unknown {
  try {
    return parseExactly(/^(?:True|False)$/.test(text) ? text.toLowerCase() : text);
  } catch {
    return undefined;
  }
}

/** The tool that a model meant: by its exact name, else by the only one that differs just in case. */
export function toolNamed(name: string, tools: readonly ToolSpec[]): ToolSpec | undefined {
  const alike = tools.filter((tool) => tool.name.toLowerCase() === name.toLowerCase());
  return alike.length === 1 ? alike[0] : alike.find((tool) => tool.name === name);
}

export function parametersOf(tool: ToolSpec | undefined): Record<string, unknown> {
  return isObject(tool?.schema.properties) ? tool.schema.properties : {};
}

/** Text forms have no types, so the parameter's schema says whether `42` is a number or a string. */
export function typedValue(text: string, schema: unknown): unknown {
  const options = isObject(schema) ? [schema, schema.anyOf, schema.oneOf].flat().filter(isObject) : [];
  const types = options.flatMap((option) => option.type ?? []);
  if (types.includes('string') || types.length === 0) return text;
  const value = parseValue(text);
  return value === undefined ? text : value;
}

/** The first match of a global pattern that is outside code fences and inline code. */
export function findUnquoted(text: string, pattern: RegExp): RegExpExecArray | undefined {
  let fenced = false;
  let inline = false;
  let from = 0;
  for (const match of text.matchAll(pattern)) {
    for (const [mark] of text.slice(from, match.index).matchAll(/`+|~{3,}|\n/g)) {
      if (mark.length >= 3) fenced = !fenced;
      else inline = mark !== '\n' && !inline;
    }
    from = match.index;
    if (!fenced && !inline) return match;
  }
  return undefined;
}

/** Where the bracket that opens the text is closed, or -1. */
export function findClosing(text: string): number {
  const pair = { '[': '[]', '(': '()' }[text[0] as string] ?? '{}';
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"?|[[\](){}]/gs)) {
    if (token === pair[0]) depth++;
    else if (token === pair[1] && --depth === 0) return index;
  }
  return -1;
}
