import { isObject } from '../../core/base/json.js';
import type { ToolSpec } from '../../core/contracts/model.js';
import { listForms, listValues, readRequired, type Form as Schema, toList } from '../../reply/schema-forms.js';
import type { CallSyntax } from './template.js';

/** llama.cpp refuses longer counted repetitions; beyond this the runtime's validation takes over. */
const MOST_REPEATS = 1000;
const MOST_ITEMS = 20;
/** Definitions that inherit from each other can give new schemas without end. */
const MOST_LEVELS = 24;

const BASE = String.raw`char ::= [^"\\\x00-\x1F\x7F] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4})
natural ::= "0" | [1-9] [0-9]{0,14}
fraction ::= ("." [0-9]{1,15})?
boolean ::= "true" | "false"
null ::= "null"
sp ::= " "?`;

function literal(text: string): string {
  return JSON.stringify(text).replace(/\\./g, (pair) => ({ '\\b': '\\x08', '\\f': '\\x0C' })[pair] ?? pair);
}

/**
 * A GBNF grammar for a call of any of the tools, from its name on. It holds the arguments to their schema's shape:
 * properties, types, enums, unions and lengths. Patterns, formats and numeric ranges are left to the runtime's
 * validation.
 *
 * It goes on to the end of the call's line, because one token often closes the last string and the call together.
 * A model that may not write that token goes on writing the string.
 */
export function callGrammar(tools: readonly ToolSpec[], { between, after }: Omit<CallSyntax, 'before'>): string {
  return writeGrammar((rule) => {
    const calls = tools.map(({ name, schema }) => `${literal(name + between)} ${rule(schema, schema)}`);
    return `(${calls.join(' | ')}) ${literal(after)} "\\n"?`;
  });
}

/** A grammar for a reply that is JSON of this schema. */
export function jsonGrammar(schema: Schema): string {
  return writeGrammar((rule) => rule(schema, schema));
}

/** `root` writes the first rule, given a function that names the rule of a schema. */
function writeGrammar(root: (rule: (schema: unknown, root: Schema) => string) => string): string {
  const rules: string[] = [];
  const named = new Map<string, string>();
  const roots = new Map<Schema, number>();
  let depth = 0;

  /** Rules are remembered by schema, which also ends the recursion of a `$ref`. */
  function rule(schema: unknown, root: Schema): string {
    if (!isObject(schema)) return 'any';
    if (!roots.has(root)) roots.set(root, roots.size);
    const key = roots.get(root) + JSON.stringify(schema);
    const known = named.get(key);
    if (known || depth >= MOST_LEVELS) return known ?? 'any';
    const name = `r${named.size}`;
    named.set(key, name);
    depth++;
    const bodies = new Set(listForms(schema, root).map((form) => body(form, root)));
    depth--;
    rules.push(`${name} ::= ${[...bodies].join(' | ') || 'any'}`);
    return name;
  }

  function body(schema: Schema, root: Schema): string {
    const values = listValues(schema) ?? [];
    if (values.length > 0) return values.map((value) => literal(JSON.stringify(value))).join(' | ');
    const types = [schema.type ?? (schema.properties ? 'object' : [])].flat();
    return types.map((type) => `(${typed(type, schema, root)})`).join(' | ') || 'any';
  }

  function typed(type: unknown, schema: Schema, root: Schema): string {
    const sign = Number(schema.minimum ?? schema.exclusiveMinimum) >= 0 ? '' : '"-"? ';
    if (type === 'integer') return `${sign}natural`;
    if (type === 'number') return `${sign}natural fraction`;
    if (type === 'boolean' || type === 'null') return type;
    if (type === 'string') {
      const [least, most] = range(schema.minLength, schema.maxLength, MOST_REPEATS);
      return `"\\"" char{${least},${most ?? ''}} "\\""`;
    }
    if (type === 'array') {
      const tuple = toList(schema.prefixItems ?? schema.items).map((item) => rule(item, root));
      if (tuple.length > 0) return `"[" ${tuple.join(' "," sp ')} "]"`;
      return sequence('[]', rule(schema.items, root), range(schema.minItems, schema.maxItems, MOST_ITEMS));
    }
    return type === 'object' ? object(schema, root) : 'any';
  }

  function object(schema: Schema, root: Schema): string {
    if (!isObject(schema.properties)) {
      if (schema.additionalProperties === false) return '"{}"';
      return sequence('{}', `key ":" sp ${rule(schema.additionalProperties, root)}`, [0, undefined]);
    }
    const fields = Object.entries(schema.properties).map(([key, value]) => ({
      text: `${literal(`${JSON.stringify(key)}:`)} sp ${rule(value, root)}`,
      required: readRequired(schema).includes(key),
    }));
    // Fields keep their order. Any of them up to the first required one can come first, and so have no comma.
    const firstRequired = fields.findIndex(({ required }) => required);
    const starts = fields.slice(0, firstRequired < 0 ? undefined : firstRequired + 1).map((first, index) => {
      const rest = fields.slice(index + 1).map(({ text, required }) => `("," sp ${text})${required ? '' : '?'}`);
      return [first.text, ...rest].join(' ');
    });
    return starts.length === 0 ? '"{}"' : `"{" (${starts.join(' | ')})${firstRequired < 0 ? '?' : ''} "}"`;
  }

  const anyType = ['object', 'array', 'string', 'number', 'boolean', 'null'];
  return [
    `root ::= ${root(rule)}`,
    `any ::= ${body({ type: anyType }, {})}`,
    `key ::= ${typed('string', {}, {})}`,
    ...rules,
    BASE,
  ].join('\n');
}

function sequence(brackets: string, item: string, [least, most]: [number, number | undefined]): string {
  if (most === 0) return literal(brackets);
  const more = most === 1 ? '' : ` ("," sp ${item}){${Math.max(0, least - 1)},${most === undefined ? '' : most - 1}}`;
  return `"${brackets[0]}" (${item}${more})${least === 0 ? '?' : ''} "${brackets[1]}"`;
}

function range(min: unknown, max: unknown, limit: number): [number, number | undefined] {
  const least = Math.min(typeof min === 'number' ? min : 0, limit);
  const most = typeof max === 'number' ? max : Number.POSITIVE_INFINITY;
  return [least, most > limit ? undefined : Math.max(least, most)];
}
