// What a model gets that is too small to follow a manual: fewer and simpler tools, and arguments that it only copies.

import { isObject, type JsonObject } from '../../core/base/json.js';
import { isControlTool } from '../../core/contracts/control-names.js';
import type { Message, ModelRequest, ToolSpec } from '../../core/contracts/model.js';
import type { Bounds } from './grammar.js';

export const TINY_PARAMETERS = 300e6;
export const TINY_BOUNDS: Bounds = { string: 300, items: 3 };

const MOST_WORDS = 400;
/** A word with whatever joins it inside, such as `src/a.ts` or `A-1`; or an operator; or one Han character. */
const WORD = /\p{sc=Han}|[./~]*\w(?:[\w./:@-]*\w)?|[+*/=<>-]/gu;

/** The runtime's own tools are offered only where the run cannot do without them. */
export function tinyTools({ tools, forceTool }: ModelRequest): ToolSpec[] {
  return tools.flatMap((tool) => {
    if (!isControlTool(tool.name)) return [simplified(tool)];
    const hasOutput = isObject(tool.schema.properties) && 'output' in tool.schema.properties;
    return tool.name === forceTool || hasOutput ? [tool] : [];
  });
}

/** The words of the user, then those of the newest results. A tiny model that may write any others invents ids. */
export function knownWords(messages: readonly Message[]): string[] {
  const newest = messages.toReversed();
  const said = newest.flatMap((message) => (message.role === 'user' && !message.notice ? message.content : []));
  const results = newest.flatMap((message) => (message.role === 'tool' ? [message.content] : []));
  const words = [...said.map(({ text }) => text), ...results].flatMap((text) => text.match(WORD) ?? []);
  return [...new Set(words)].slice(0, MOST_WORDS);
}

/** One sentence, and only the required arguments if there are any. */
function simplified({ name, description, schema }: ToolSpec): ToolSpec {
  const required = Array.isArray(schema.required) ? schema.required : [];
  const fields = Object.entries(isObject(schema.properties) ? schema.properties : {});
  const properties = Object.fromEntries(fields.filter(([key]) => required.includes(key))) as JsonObject;
  return {
    name,
    description: description.split(/(?<=\.)\s|(?<=。)/)[0] ?? '',
    schema: required.length > 0 ? { ...schema, properties } : schema,
  };
}
