import { isObject } from '../core/base/json.js';
import { pointedAt } from '../core/base/json-pointer.js';

/** One way to satisfy a schema, with its references followed and its choices made. */
export type Form = Record<string, unknown>;

/** Beyond these, a schema is taken to allow anything, and nothing in it is repaired. */
const MAX_FORMS = 200;
const MAX_STEPS = 2000;
const MAX_DEPTH = 32;

/** All the forms that a schema allows. `root` is what its references point into. */
export function formsOf(schema: unknown, root: unknown, budget = { steps: MAX_STEPS }, depth = 0): Form[] {
  if (schema === false) return [];
  if (!isObject(schema) || depth > MAX_DEPTH || budget.steps-- <= 0) return [{}];
  // Most schemas have one form, which is the schema itself.
  if (!(schema.$ref || schema.allOf || schema.anyOf || schema.oneOf || schema.nullable) && schema.$ref !== '')
    return [schema];
  const { $ref, allOf, anyOf, oneOf, ...own } = schema;
  const inner = (part: unknown): Form[] => formsOf(part, root, budget, depth + 1);
  const demands = [
    ...(typeof $ref === 'string' ? [inner(pointedAt(root, $ref))] : []),
    ...(Array.isArray(allOf) ? allOf.map(inner) : []),
    ...[anyOf, oneOf].filter(Array.isArray).map((choices) => choices.flatMap(inner)),
  ];
  const forms = demands.reduce(
    (soFar, next) =>
      soFar.length * next.length > MAX_FORMS
        ? [{}]
        : soFar.flatMap((first) => next.map((second) => both(first, second))),
    [own],
  );
  return own.nullable === true ? [...forms, { type: 'null' }] : forms;
}

function both(first: Form, second: Form): Form {
  const properties = { ...propertiesOf(first) };
  for (const [name, schema] of Object.entries(propertiesOf(second))) {
    properties[name] = Object.hasOwn(properties, name) ? { allOf: [properties[name], schema] } : schema;
  }
  return { ...first, ...second, properties, required: [...requiredOf(first), ...requiredOf(second)] };
}

export function propertiesOf(form: Form): Record<string, unknown> {
  return isObject(form.properties) ? form.properties : {};
}

export function requiredOf(form: Form): unknown[] {
  return Array.isArray(form.required) ? form.required : [];
}

/** The only values that a form allows, if it lists them. */
export function valuesOf(form: Form): unknown[] | undefined {
  return 'const' in form ? [form.const] : Array.isArray(form.enum) ? form.enum : undefined;
}

/** Whether a form allows values of this value's type. */
export function allowsTypeOf(form: Form, value: unknown): boolean {
  if (form.type === typeOf(value)) return true;
  const types = form.type === undefined ? valuesOf(form)?.map(typeOf) : [form.type].flat();
  return !types || types.includes(typeOf(value)) || (Number.isInteger(value) && types.includes('integer'));
}

function typeOf(value: unknown): string {
  return value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
}
