// Repairs of a call that its tool's schema makes unambiguous. Whatever else is wrong is left for the validator.
import { isDeeperThan, isObject, type Json, type JsonObject } from '../core/base/json.js';
import type { ToolSpec } from '../core/contracts/model.js';
import { MAX_DEPTH, TOO_DEEP } from './arguments.js';
import { isLongInteger } from './long-integers.js';
import { allowsValueType, type Form, listForms, listValues, readProperties, readRequired } from './schema-forms.js';
import { parseValue, toolNamed } from './text-values.js';

/** Keys under which a model may put the whole of its arguments. */
const WRAPPERS = ['arguments', 'parameters', 'args'];
/** How null arrives from a chat format in which every value is text. */
const NULL_WORDS: Json[] = ['null', 'None'];

/** A control token, such as `<|channel|>`, `</arg_value>` or `[ARGS]`. */
const TOKEN = String.raw`(?:<[^<>\s]+>|\[[A-Z_]+\])`;
/** What chat formats put before a name: a recipient's header, or the name of the group that holds all tools. */
const PREFIX = String.raw`(?:(?:\S*\s)?to=)?(?:(?:functions|default_api)[./:])?`;
const MARKED_NAME = new RegExp(
  String.raw`^\s*${TOKEN}*${PREFIX}([\w-]+)(?::\d+|\(\))?\s*(?:(?:<[|｜]|${TOKEN}).*)?$`,
  's',
);

/** The tool that a name means, once the marks of the model's chat format are taken off it. */
export function toolMeant(name: string, tools: readonly ToolSpec[]): ToolSpec | undefined {
  const exact = tools.find((tool) => tool.name === name);
  if (exact) return exact;
  return toolNamed(MARKED_NAME.exec(name)?.[1] ?? '', tools);
}

interface Walk {
  root: JsonObject;
  problems: string[];
}

/** The arguments with slips of type put right, or the problem if one of them cannot be delivered exactly. */
export function fitArguments(args: JsonObject, schema: JsonObject): { args: JsonObject } | { problem: string } {
  const walk: Walk = { root: schema, problems: [] };
  const forms = listForms(schema, schema);
  const fitted = fitObject(unwrapped(args, forms), forms, [], walk);
  return walk.problems.length > 0 ? { problem: walk.problems.slice(0, 3).join(' ') } : { args: fitted };
}

function unwrapped(args: JsonObject, forms: Form[]): JsonObject {
  const [key = '', ...others] = Object.keys(args);
  const inner = args[key];
  if (others.length > 0 || !WRAPPERS.includes(key) || !isObject(inner)) return args;
  const names = forms.flatMap((form) => Object.keys(readProperties(form)));
  const isWrapper =
    names.length > 0 && !names.includes(key) && Object.keys(inner).every((name) => names.includes(name));
  return isWrapper ? (inner as JsonObject) : args;
}

function fitValue(given: Json, forms: Form[], path: string[], walk: Walk): Json {
  const value = typeof given === 'string' && !allows(forms, given) ? valueInString(given, forms) : given;
  if (value !== given && isDeeperThan(value, MAX_DEPTH - path.length)) {
    walk.problems.push(TOO_DEEP);
    return given;
  }
  if (Array.isArray(value)) {
    const lists = forms.filter((form) => allowsValueType(form, value));
    return value.map((item, index) => {
      const itemForms = lists.flatMap((form) => listForms(itemSchema(form, index), walk.root));
      return fitValue(item, itemForms, [...path, String(index)], walk);
    });
  }
  if (isObject(value)) return fitObject(value as JsonObject, forms, path, walk);
  const problem = inexact(value, forms, path.join('.'));
  if (problem) walk.problems.push(problem);
  return value;
}

function fitObject(object: JsonObject, forms: Form[], path: string[], walk: Walk): JsonObject {
  const objects = forms.filter((form) => allowsValueType(form, object));
  const chosen = objects.length > 1 ? objects.filter((form) => !isRuledOut(form, object)) : objects;
  const fields: [string, Json][] = [];
  for (const [name, value] of Object.entries(object)) {
    const fieldForms = fieldSchemas(chosen, name).flatMap((schema) => listForms(schema, walk.root));
    const isNull = value === null || (NULL_WORDS.includes(value) && !allows(fieldForms, value));
    const isStrayNull = isNull && fieldForms.length > 0 && !allows(fieldForms, null);
    if (isStrayNull && !chosen.some((form) => readRequired(form).includes(name))) continue;
    fields.push([name, fitValue(value, fieldForms, [...path, name], walk)]);
  }
  return Object.fromEntries(fields);
}

/** Whether a field that tells a union's branches apart, such as `kind`, names another branch. */
function isRuledOut(form: Form, object: JsonObject): boolean {
  return Object.entries(readProperties(form)).some(([name, schema]) => {
    const value = object[name];
    return typeof value === 'string' && isObject(schema) && listValues(schema)?.includes(value) === false;
  });
}

function fieldSchemas(forms: Form[], name: string): unknown[] {
  const named = forms.map(readProperties).filter((properties) => Object.hasOwn(properties, name));
  if (named.length > 0) return named.map((properties) => properties[name]);
  return forms.map((form) => (form.patternProperties ? true : form.additionalProperties));
}

function itemSchema({ items, prefixItems, additionalItems }: Form, index: number): unknown {
  if (Array.isArray(items)) return items[index] ?? additionalItems;
  return (Array.isArray(prefixItems) ? prefixItems[index] : undefined) ?? items;
}

function allows(forms: Form[], value: Json): boolean {
  return forms.some((form) => allowsValueType(form, value));
}

function valueInString(text: string, forms: Form[]): Json {
  const value = parseValue(text) as Json | undefined;
  return value !== undefined && allows(forms, value) ? value : text;
}

/** A rounded id would name another record, so a long integer reaches a tool as a string or not at all. */
function inexact(value: Json, forms: Form[], field: string): string | undefined {
  if (typeof value === 'object' || !isLongInteger(String(value))) return undefined;
  const takesString = forms.length === 0 || allows(forms, '');
  if (!takesString) return `${field}: the number is too long to reach this tool exactly. Do not shorten or round it.`;
  // It was parsed before it reached us, so its last digits may be lost already.
  return typeof value === 'number' ? `${field}: write a number this long as a string, in quotes.` : undefined;
}
