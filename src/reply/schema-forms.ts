// The one reader of JSON Schemas: for the repair of arguments, for providers' schemas and for grammars.
import { isObject } from '../core/base/json.js';
import { pointedAt } from '../core/base/json-pointer.js';

/** A schema, or one way to satisfy it with its references followed and its choices made. */
export type Form = Record<string, unknown>;

/** Where a walk stands. A few shared references can multiply without bound, so all of a walk shares one budget. */
export interface Place {
  /** What the references point into. */
  root: unknown;
  /** The references that were followed to get here. */
  open: readonly string[];
  budget: { references: number };
}

/** One of the schemas that a value must fit at once. It is `undefined` where a reference leads back to itself. */
export interface Part {
  own: Form | undefined;
  place: Place;
}

const MAX_REFERENCES = 200;
/** A choice that would give more forms than this is taken to allow anything. */
const MAX_FORMS = 200;

export function startAt(root: unknown, open: readonly string[] = []): Place {
  return { root, open, budget: { references: MAX_REFERENCES } };
}

/** What a schema inherits by `$ref` and `allOf`, and then its own keywords. A remote or broken reference adds nothing. */
export function listParts(schema: unknown, place: Place): Part[] {
  if (!isObject(schema)) return [];
  const { $ref, allOf, ...own } = schema;
  const inherited = typeof $ref === 'string' ? follow($ref, place) : [];
  return [...inherited, ...toList(allOf).flatMap((part) => listParts(part, place)), { own, place }];
}

function follow(reference: string, place: Place): Part[] {
  if (place.open.includes(reference)) return [{ own: undefined, place }];
  if (place.budget.references-- <= 0) return [];
  return listParts(pointedAt(place.root, reference), { ...place, open: [...place.open, reference] });
}

/** All the forms that a schema allows. `root` is what its references point into. */
export function listForms(schema: unknown, root: unknown, place?: Place): Form[] {
  if (schema === false) return [];
  if (!isObject(schema)) return [{}];
  // Most schemas have one form, which is the schema itself.
  if (!(schema.$ref || schema.allOf || schema.anyOf || schema.oneOf || schema.nullable)) return [schema];
  const parts = listParts(schema, place ?? startAt(root));
  const demands = parts.flatMap(({ own: { anyOf, oneOf, ...own } = {}, place: inside }) => [
    [own],
    ...[anyOf, oneOf].filter(Array.isArray).map((choices) => choices.flatMap((one) => listForms(one, root, inside))),
  ]);
  const forms = demands.reduce((soFar, next) =>
    soFar.length * next.length > MAX_FORMS ? [{}] : soFar.flatMap((first) => next.map((second) => both(first, second))),
  );
  return parts.some(({ own }) => own?.nullable === true) ? [...forms, { type: 'null' }] : forms;
}

/** A form that demands what both do. `join` does the same for a property that both have. */
export function both(first: Form, second: Form, join = allOfBoth): Form {
  const form = { ...first, ...second };
  if (first.properties && second.properties) {
    const earlier = readProperties(first);
    const joined = Object.entries(readProperties(second)).map(([name, schema]) => [
      name,
      Object.hasOwn(earlier, name) ? join(earlier[name] as Form, schema) : schema,
    ]);
    form.properties = { ...earlier, ...Object.fromEntries(joined) };
  }
  if (first.required && second.required)
    form.required = [...new Set([...readRequired(first), ...readRequired(second)])];
  return form;
}

/** It is flat and has no part twice, so that definitions which inherit recursive fields do not grow at each level. */
function allOfBoth(...schemas: Form[]): Form {
  const isJoined = (schema: Form): boolean => Array.isArray(schema?.allOf) && Object.keys(schema).length === 1;
  return { allOf: [...new Set(schemas.flatMap((schema) => (isJoined(schema) ? schema.allOf : schema)))] };
}

export function toList(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function readProperties(form: Form): Record<string, Form> {
  return isObject(form.properties) ? (form.properties as Record<string, Form>) : {};
}

export function readRequired(form: Form): string[] {
  return toList(form.required).filter((name) => typeof name === 'string');
}

/** The only values that a form allows, if it lists them. */
export function listValues(form: Form): unknown[] | undefined {
  return 'const' in form ? [form.const] : Array.isArray(form.enum) ? form.enum : undefined;
}

/** Whether a form allows values of this value's type. */
export function allowsValueType(form: Form, value: unknown): boolean {
  if (form.type === nameType(value)) return true;
  const types = form.type === undefined ? listValues(form)?.map(nameType) : [form.type].flat();
  return !types || types.includes(nameType(value)) || (Number.isInteger(value) && types.includes('integer'));
}

function nameType(value: unknown): string {
  return value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
}
