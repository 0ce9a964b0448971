import { isObject } from '../core/base/json.js';
import {
  both,
  listParts,
  type Place,
  readProperties,
  readRequired,
  type Form as Schema,
  startAt,
  toList,
} from '../reply/schema-forms.js';
import { digested } from './digested.js';

export interface PortableInput {
  schema: Schema;
  /** The own name of each argument that was renamed, by its new one. */
  originals: ReadonlyMap<string, string>;
  /** Gives renamed arguments their own names back. */
  restore(args: Record<string, unknown>): Record<string, unknown>;
}

const TYPES = ['string', 'number', 'integer', 'boolean', 'object', 'array', 'null'];
const BOUNDS = [
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'exclusiveMaximum',
  'minLength',
  'maxLength',
  'minItems',
  'maxItems',
];
const ARGUMENT_NAME = /^[\w.-]{1,64}$/;

const RECURSIVE: Schema = { description: 'Has the same form as the value that holds it.' };
const NOTED = ['multipleOf', 'uniqueItems', 'examples'];

/** Whether a schema has none of the things that make a provider refuse a request. */
export function isPortable(schema: Schema, plainNames: boolean): boolean {
  const hasChoice = ['anyOf', 'oneOf', 'allOf', 'enum', 'not'].some((keyword) => keyword in schema);
  const namesFit = !plainNames || Object.keys(readProperties(schema)).every((name) => ARGUMENT_NAME.test(name));
  return !hasChoice && namesFit && isObject(schema.properties) && isPlain(schema);
}

function isPlain(node: unknown): boolean {
  if (!isObject(node)) return true;
  const types = [node.type ?? []].flat();
  const { items, required = [] } = node;
  const isRefused =
    ['$ref', 'definitions', 'prefixItems', 'nullable'].some((keyword) => keyword in node) ||
    Array.isArray(items) ||
    (types.includes('array') && items === undefined) ||
    types.some((type) => !TYPES.includes(type as string)) ||
    BOUNDS.some((bound) => bound in node && typeof node[bound] !== 'number') ||
    ('pattern' in node && !isPortablePattern(node.pattern)) ||
    !Array.isArray(required);
  const parts = [items, node.additionalProperties, ...[node.anyOf, node.oneOf, node.allOf].flatMap(toList)];
  return !isRefused && [...parts, ...Object.values(readProperties(node))].every(isPlain);
}

/**
 * An input schema in the subset that providers share: an object at the top, no references, no unknown keywords.
 * What cannot be said in that subset is loosened, never tightened, since the arguments are checked against the original.
 */
export function portableInput(input: unknown, plainNames = true): PortableInput {
  const top = asObject(simplify(input, startAt(input, ['#'])));
  const originals = new Map<string, string>();
  const rename = (name: string): string => {
    if (!plainNames || ARGUMENT_NAME.test(name)) return name;
    const portable = digested(name.replace(/[^\w.-]+/g, '_'), [name]);
    originals.set(portable, name);
    return portable;
  };
  const properties = Object.entries(readProperties(top)).map(([name, schema]) => {
    if (rename(name) === name) return [name, schema];
    return [rename(name), { ...schema, description: [`${name}.`, schema.description].filter(Boolean).join(' ') }];
  });
  const required = readRequired(top).map(rename);
  return {
    schema: { ...top, properties: Object.fromEntries(properties), ...(required.length > 0 && { required }) },
    originals,
    restore: (args) =>
      Object.fromEntries(Object.entries(args).map(([name, value]) => [originals.get(name) ?? name, value])),
  };
}

/** A reference that is recursive, remote or broken allows anything. */
function simplify(node: unknown, scope: Place): Schema {
  const parts = listParts(node, scope);
  const schema = parts.map(({ own, place }) => (own ? ownKeywords(own, place) : RECURSIVE)).reduce(merge, {});
  const types = [schema.type].flat();
  if (types.includes('array')) schema.items ??= {};
  if (types.includes('object')) schema.properties ??= {};
  // Some providers refuse a required name that is not among the properties.
  for (const name of readRequired(schema)) schema.properties = { [name]: {}, ...readProperties(schema) };
  return parts.some(({ own }) => own?.nullable === true) ? { anyOf: [schema, { type: 'null' }] } : schema;
}

function ownKeywords(node: Schema, scope: Place): Schema {
  const schema: Schema = {};
  const types = [node.type].flat();
  if (types.length > 0 && types.every((type) => TYPES.includes(type as string))) schema.type = node.type;
  const places = toList(node.prefixItems ?? node.items).map((item) => simplify(item, scope));
  const notes = [
    node.description,
    typeof node.format === 'string' && `Format: ${node.format}.`,
    places.length > 0 && `Items in order: ${places.map((place) => JSON.stringify(place)).join(', ')}.`,
    ...NOTED.map((keyword) => keyword in node && `${keyword}: ${JSON.stringify(node[keyword])}.`),
  ];
  const description = notes.filter((note) => note && typeof note === 'string').join(' ');
  if (description) schema.description = description;
  if (node.default != null) schema.default = node.default;
  if ('const' in node) schema.enum = [node.const];
  else if (toList(node.enum).length > 0) schema.enum = node.enum;
  for (const bound of BOUNDS) if (typeof node[bound] === 'number') schema[bound] = node[bound];
  if (isPortablePattern(node.pattern)) schema.pattern = node.pattern;

  const choices = toList(node.anyOf ?? node.oneOf);
  if (choices.length > 0) schema.anyOf = choices.map((choice) => simplify(choice, scope));
  const isClosed = node.items === false || node.additionalItems === false || Number(node.maxItems) <= places.length;
  if (node.prefixItems || Array.isArray(node.items)) schema.items = isClosed ? anyOf(places) : {};
  else if (node.items) schema.items = simplify(node.items, scope);

  if (isObject(node.properties)) {
    const properties = Object.entries(node.properties).map(([name, value]) => [name, simplify(value, scope)]);
    schema.properties = Object.fromEntries(properties);
  }
  if (readRequired(node).length > 0) schema.required = readRequired(node);
  if (!node.patternProperties) {
    const rest = node.additionalProperties;
    if (rest !== undefined) schema.additionalProperties = typeof rest === 'boolean' ? rest : simplify(rest, scope);
  }
  return schema;
}

function merge(first: Schema, second: Schema): Schema {
  return both(first, second, merge);
}

/** Providers refuse a choice at the top, so its branches become one object that requires what all of them do. */
function asObject(schema: Schema): Schema {
  const branches = (toList(schema.anyOf) as Schema[]).map(asObject);
  const properties = { ...readProperties(schema) };
  for (const name of new Set(branches.flatMap((branch) => Object.keys(readProperties(branch))))) {
    if (Object.keys(properties[name] ?? {}).length > 0) continue;
    const forms = branches.map((branch) => readProperties(branch)[name]).filter((form) => form !== undefined);
    properties[name] = anyOf(forms);
  }
  const shared = readRequired(branches[0] ?? {}).filter((name) =>
    branches.every((b) => readRequired(b).includes(name)),
  );
  const required = [...new Set([...readRequired(schema), ...shared])];
  const { additionalProperties } = schema;
  return {
    type: 'object',
    properties,
    ...(required.length > 0 && { required }),
    ...(additionalProperties !== undefined && { additionalProperties }),
  };
}

function anyOf(forms: Schema[]): Schema {
  const [only = {}, ...others] = new Map(forms.map((form) => [JSON.stringify(form), form])).values();
  return others.length > 0 ? { anyOf: [only, ...others] } : only;
}

/** Patterns from other languages may not compile here, and providers' engines lack look-around and `\p`. */
function isPortablePattern(pattern: unknown): boolean {
  if (typeof pattern !== 'string' || /\(\?<?[=!]|\\p/i.test(pattern)) return false;
  try {
    return Boolean(new RegExp(pattern, 'u'));
  } catch {
    return false;
  }
}
