// Checks options without a schema library, whose import would take several times as long as the package's own.
import { HaltwiseError } from './errors.js';
import { isObject } from './json.js';

/** A test of an option's value, and what to call the values that pass it. */
export type Rule = [test: (value: unknown) => boolean, expected: string];
export type Rules = Record<string, Rule>;

export const isText = (value: unknown): value is string => typeof value === 'string' && value.trim() !== '';
export const isFunction = (value: unknown): boolean => typeof value === 'function';
export const isAmount = (value: unknown): value is number =>
  typeof value === 'number' && Number.isFinite(value) && value >= 0;
/** A Map or a promise is an object too, but it would be read as an empty one. */
export const isByName = (value: unknown): boolean =>
  isObject(value) && !(Symbol.iterator in value) && !isFunction(value.then);
export const listOf = (test: (item: unknown) => boolean) => (value: unknown) =>
  Array.isArray(value) && value.every(test);
export const oneOf = (...values: string[]): Rule => [
  (value) => values.includes(value as string),
  values.map((value) => `'${value}'`).join(' or '),
];
export const atLeast = (least: number): Rule => [
  (value) => typeof value === 'number' && value >= least,
  `a number from ${least}`,
];
export const wholeNumber = (least: number, most = Infinity): Rule => [
  (value) => Number.isSafeInteger(value) && Number(value) >= least && Number(value) <= most,
  `a whole number from ${least}${most < Infinity ? ` to ${most}` : ''}`,
];

/** Checked where it is used. */
export const LATER: Rule = [() => true, ''];
export const STRING: Rule = [(value) => typeof value === 'string', 'a string'];
export const TEXT: Rule = [isText, 'a non-empty string'];
export const FLAG: Rule = [(value) => typeof value === 'boolean', 'true or false'];
export const FUNCTION: Rule = [isFunction, 'a function'];
export const OBJECT: Rule = [isObject, 'an object'];

/** An unknown option is refused, since a mistyped `approval` or `limits` would otherwise be silently missing. So is an `owner` that is undefined, which would reach everyone's runs. */
export function checkOptions(
  options: unknown,
  rules: Rules,
  what: string,
  required: string[] = [],
): Record<string, unknown> {
  if (!isObject(options)) throw misuse(`${what} takes an object of options.`);
  for (const name of [...required, ...Object.keys(options)]) {
    const rule = Object.hasOwn(rules, name) ? rules[name] : undefined;
    if (!rule) throw misuse(`${what} has no option "${name}". It takes ${Object.keys(rules).join(', ')}.`);
    if (name === 'owner' && options.owner === undefined)
      throw misuse(`${what}: owner is undefined. Give the owner's id, or leave the option out to act as an operator.`);
    if (options[name] === undefined && !required.includes(name)) continue;
    if (!rule[0](options[name])) throw misuse(`${what}: ${name} must be ${rule[1]}.`);
  }
  return options;
}

export function misuse(message: string): HaltwiseError {
  return new HaltwiseError('CONFIG', message);
}
