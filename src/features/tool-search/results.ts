// What a search shows: the best tools whole, and a line for each of the others.
import { isObject, isSameJson, type Json, type JsonObject } from '../../core/base/json.js';
import { headAndTail, oneLine } from '../../core/base/text.js';
import { estimateTokens } from '../../core/base/tokens.js';
import type { CallResult } from '../../core/contracts/events.js';
import type { ToolSpec } from '../../core/contracts/model.js';
import { effectOf, type State } from '../../core/log/state.js';
import { resultRoom } from '../context/compaction.js';
import { gap } from '../context/wording.js';
import { listShown, nameOfRole } from './offer.js';
import { TOOL_SEARCH } from './wording.js';

export const MOST_SHOWN = 10;
/** The tokens for whole definitions in one result. The best match is whole in any case, as is a tool asked for by name. */
const WHOLE_ROOM = 450;
const LINE_CHARS = 110;

export interface Matches {
  /** The best first. */
  tools: ToolSpec[];
  /** The search was nothing but the names of these tools. */
  isByName: boolean;
}

/** Nothing is repeated that the prompt still holds, and only what is new to the model is gain. */
export function showMatches(
  state: State,
  { tools, isByName }: Matches,
): Pick<CallResult, 'content' | 'found' | 'gain'> {
  if (tools.length === 0) return { content: TOOL_SEARCH.nothing, gain: 0 };
  const before = listShown(state);
  const most = resultRoom(state);
  let room = isByName ? most : Math.min(WHOLE_ROOM, most / 2);
  const whole: ToolSpec[] = [];
  const listed: ToolSpec[] = [];
  const again: string[] = [];
  for (const [place, given] of tools.entries()) {
    const tool = shrink(given, most);
    const tokens = estimateTokens(writeDefinition(tool));
    const isWhole = place === 0 || tokens <= room;
    if (isWhole) room -= tokens;
    if (isWhole ? isSameJson({ ...tool }, before.whole.get(tool.name)) : before.names.has(tool.name))
      again.push(tool.name);
    else (isWhole ? whole : listed).push(tool);
  }
  const lines = listed.map((tool) => writeLine(tool, effectOf(state, { tool: tool.name }) === 'read'));
  const rest = joinParts([lines.length > 0 && TOOL_SEARCH.listed(lines), again.length > 0 && TOOL_SEARCH.again(again)]);
  const call = nameOfRole(state.config, 'call');
  const fresh = [...whole, ...listed].filter(({ name }) => isByName || !before.names.has(name));
  return {
    content: joinParts([...whole.map(writeDefinition), rest, call !== undefined && TOOL_SEARCH.howToCall(call)]),
    found: { tools: whole, listed: listed.map(({ name }) => name), rest },
    gain: fresh.length / tools.length,
  };
}

function joinParts(parts: (string | false)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

/** The arguments of a change are not named, so that the model reads what they mean before it fills them in. */
function writeLine({ name, description, schema }: ToolSpec, isRead: boolean): string {
  const names = listArguments(schema).map(([label]) => label);
  const [sentence = ''] = description.trim().split(/(?<=\.)\s|(?<=。)|\n\s*\n/);
  return `${name}(${isRead || names.length === 0 ? oneLine(names.join(', '), LINE_CHARS) : '…'}): ${oneLine(sentence, LINE_CHARS)}`;
}

/** All that the JSON Schema says, in fewer tokens. */
function writeDefinition({ name, description, schema }: ToolSpec): string {
  const text = description.trim().replace(/\s*\n\s*/g, '\n');
  return `${name}(${writeType({ properties: {}, ...schema }, '')})\n${text}`.trim();
}

function listArguments({ properties, required }: JsonObject): [label: string, schema: Json][] {
  return Object.entries(isObject(properties) ? properties : {}).map(([name, schema]) => [
    Array.isArray(required) && required.includes(name) ? name : `${name}?`,
    schema,
  ]);
}

/** In TypeScript's notation. Any keyword that has no place in it follows as JSON. */
function writeType(schema: Json | undefined, indent: string): string {
  if (!isObject(schema)) return schema === false ? 'never' : 'any';
  const { type, properties, required, items, enum: values, anyOf, description, title: _, ...others } = schema;
  if (others.additionalProperties === false) delete others.additionalProperties;
  const writeOne = (kind: Json): string => {
    if (kind === 'array' && isObject(items)) return `Array<${writeType(items, indent)}>`;
    if (kind !== 'object' || !isObject(properties)) return String(kind);
    const fields = listArguments(schema).map(
      ([label, field]) => `\n${indent} ${label}: ${writeType(field, `${indent} `)}`,
    );
    return fields.length > 0 ? `{${fields.join('')}\n${indent}}` : '{}';
  };
  const kinds = Array.isArray(values)
    ? values.map((value) => JSON.stringify(value))
    : [type ?? (properties ? 'object' : [])].flat().map(writeOne);
  const choices = Array.isArray(anyOf) ? anyOf.map((choice) => writeType(choice, indent)) : [];
  const unwritten = { ...others, ...(Array.isArray(items) && { items }), ...(!properties && required && { required }) };
  return [
    [kinds.join('|'), choices.join(' | ')].filter(Boolean).join(' & ') || 'any',
    Object.keys(unwritten).length > 0 && JSON.stringify(unwritten),
    typeof description === 'string' && description.trim() && `/* ${description.trim().replace(/\s+/g, ' ')} */`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** A definition that is too long for one result loses the middle of its description, then its deepest arguments. */
function shrink(tool: ToolSpec, room: number): ToolSpec {
  const fits = (spec: ToolSpec): boolean => estimateTokens(writeDefinition(spec)) <= room;
  if (fits(tool)) return tool;
  const description = headAndTail(tool.description, room / 3, gap);
  const forms = [8, 4, 3, 2, 1, 0].map((depth) => ({ ...tool, description, schema: prune(tool.schema, depth) }));
  return [{ ...tool, description }, ...forms].find(fits) ?? (forms.at(-1) as ToolSpec);
}

function prune(schema: JsonObject, depth: number): JsonObject {
  const { type, properties, required, items, description } = schema;
  const below = (part: unknown): JsonObject => prune(isObject(part) ? (part as JsonObject) : {}, depth - 1);
  if (depth < 0) return type ? { type } : {};
  const fields = isObject(properties) && Object.entries(properties).map(([name, part]) => [name, below(part)]);
  return {
    ...(type && { type }),
    ...(description && { description }),
    ...(depth > 0 && schema.enum && { enum: schema.enum }),
    ...(items && { items: below(items) }),
    ...(fields && { properties: Object.fromEntries(fields), ...(required && { required }) }),
  };
}
