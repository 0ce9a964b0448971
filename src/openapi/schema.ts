// Turns OpenAPI's schemas into small JSON Schemas with no references. What is left out only loosens them: the service
// has the last word on what it accepts.

import { isObject, type JsonObject } from '../core/base/json.js';
import { oneLine } from '../core/base/text.js';
import { type Fields, fieldsOf, follow, itemsOf } from './document.js';

/** A schema that would be larger than this loses its deepest levels. */
const MAX_CHARS = 16_000;
const DEPTHS = [8, 5, 3, 2, 1];
const DESCRIPTION_CHARS = 400;
const TYPES: unknown[] = ['string', 'number', 'integer', 'boolean', 'object', 'array', 'null'];
const BOUNDS = ['minLength', 'maxLength', 'minItems', 'maxItems'];

interface Walk {
  root: Fields;
  /** The schemas that enclose the one in hand. */
  open: Set<unknown>;
  charsLeft: number;
}

/** The schemas that each document has given for its references. Thousands of operations may share one. */
const CONVERTED = new WeakMap<Fields, Map<unknown, JsonObject>>();

/** The result may be shared, and must not be changed. */
export function toJsonSchema(root: Fields, schema: unknown): JsonObject {
  const { $ref, ...beside } = fieldsOf(schema);
  if ($ref === undefined || Object.keys(beside).length > 0) return convertWithinLimit(root, schema);
  const known = CONVERTED.get(root) ?? new Map<unknown, JsonObject>();
  const converted = known.get($ref) ?? convertWithinLimit(root, schema);
  CONVERTED.set(root, known.set($ref, converted));
  return converted;
}

function convertWithinLimit(root: Fields, schema: unknown): JsonObject {
  for (const depth of DEPTHS) {
    const walk = { root, open: new Set(), charsLeft: MAX_CHARS };
    const converted = convert(schema, depth, walk);
    // At one level every field is kept, however many there are.
    if (walk.charsLeft >= 0 || depth === 1) return converted as JsonObject;
  }
  return {};
}

function convert(node: unknown, depth: number, walk: Walk): Fields {
  const source = flatten(walk.root, node);
  const schema = plainKeywords(source);
  walk.charsLeft -= JSON.stringify(schema).length + 20;
  if (depth === 0 || walk.charsLeft < 0 || walk.open.has(node)) return schema;

  walk.open.add(node);
  // A field that only responses have is neither offered nor required.
  const fields = Object.entries(fieldsOf(source.properties));
  const readOnly = fields.filter(([, field]) => isReadOnly(walk.root, field)).map(([name]) => name);
  const writable = fields.filter(([name]) => !readOnly.includes(name));
  if (writable.length > 0) {
    schema.properties = Object.fromEntries(writable.map(([name, field]) => [name, convert(field, depth - 1, walk)]));
  }
  const required = itemsOf(source.required).filter((name) => typeof name === 'string' && !readOnly.includes(name));
  if (required.length > 0) schema.required = [...new Set(required)];
  if (isObject(source.items) && !source.prefixItems) schema.items = convert(source.items, depth, walk);

  // Real choices often overlap, so `oneOf` would refuse values that the service accepts.
  const choices = itemsOf(source.oneOf ?? source.anyOf).map((choice) => convert(choice, depth, walk));
  const rest = source.patternProperties ? undefined : source.additionalProperties;
  if (choices.length > 0) schema.anyOf = source.nullable === true ? [...choices, { type: 'null' }] : choices;
  else if (isObject(rest)) schema.additionalProperties = convert(rest, depth - 1, walk);
  else if (typeof rest === 'boolean') schema.additionalProperties = rest;
  walk.open.delete(node);
  return schema;
}

function isReadOnly(root: Fields, field: unknown): boolean {
  const { readOnly, allOf } = follow(root, field);
  return (readOnly ?? itemsOf(allOf).some((part) => follow(root, part).readOnly === true)) === true;
}

/** Follows references, and joins the parts of `allOf` into one schema. */
function flatten(root: Fields, node: unknown, open: unknown[] = []): Fields {
  const own = follow(root, node);
  if (!Array.isArray(own.allOf) || open.includes(own.allOf)) return own;
  const isSubtype = own.allOf.length > 1 || own.properties !== undefined;
  const parts = own.allOf.map((part) => {
    const flat = flatten(root, part, [...open, own.allOf]);
    // A base type lists its subtypes, which are no choices inside one of them.
    return isSubtype && flat.discriminator ? { ...flat, oneOf: undefined, anyOf: undefined } : flat;
  });
  parts.push(own);
  const properties = new Map<string, unknown>();
  for (const [name, field] of parts.flatMap((part) => Object.entries(fieldsOf(part.properties)))) {
    properties.set(name, properties.has(name) ? { allOf: [properties.get(name), field] } : field);
  }
  const required = parts.flatMap((part) => itemsOf(part.required));
  return Object.assign({}, ...parts, { properties: Object.fromEntries(properties), required });
}

/** The keywords that hold no other schema, with those of OpenAPI 3.0 in their JSON Schema form. */
function plainKeywords(source: Fields): Fields {
  const schema: Fields = {};
  const nulls = source.nullable === true ? [null] : [];
  const named = [source.type].flat().filter((type) => TYPES.includes(type));
  const types = [...new Set([...named, ...nulls.map(String)])];
  if (named.length > 0) schema.type = types.length === 1 ? types[0] : types;
  const description = source.description ?? source.title;
  if (typeof description === 'string' && description) schema.description = oneLine(description, DESCRIPTION_CHARS);

  // YAML reads `enum: [1, 2]` as numbers, also under `type: string`.
  const values = ('const' in source ? [source.const] : itemsOf(source.enum)).map((value) =>
    source.type === 'string' && value !== null ? String(value) : value,
  );
  if (values.length > 0 && source.type !== 'array') schema.enum = [...new Set([...values, ...nulls])];
  if (source.default != null) schema.default = source.default;
  if (typeof source.format === 'string' && named.includes('string')) schema.format = source.format;
  if (typeof source.pattern === 'string' && compiles(source.pattern)) schema.pattern = source.pattern;
  for (const bound of BOUNDS) if (Number.isFinite(source[bound])) schema[bound] = source[bound];
  for (const [bound, exclusive] of [
    ['minimum', 'exclusiveMinimum'],
    ['maximum', 'exclusiveMaximum'],
  ] as const) {
    if (Number.isFinite(source[bound])) schema[source[exclusive] === true ? exclusive : bound] = source[bound];
    if (Number.isFinite(source[exclusive])) schema[exclusive] = source[exclusive];
  }
  return schema;
}

/** Many patterns are written for Java or Python. */
function compiles(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern, 'u'));
  } catch {
    return false;
  }
}
