// Whether what happened fits what a case describes. Pure.
import { isObject, type Json } from '../core/base/json.js';
import type { ExpectedCall } from './case.js';

/**
 * Text between slashes is a regular expression, and throws if it cannot be read. Other text is found in any case and
 * with any spacing, but a number is not found inside a longer one: "129" is in "$129.00", and not in "1,129" or "129.5".
 */
export function holdsText(answer: string, text: string): boolean {
  const [, source, flags] = /^\/(.+)\/([imsu]*)$/s.exec(text) ?? [];
  if (source !== undefined) return new RegExp(source, flags).test(answer);
  const plain = plainForm(text).trim();
  const literal = escapePattern(plain).replace(/\s+/g, '\\s+');
  const before = /^\d/.test(plain) ? '(?<!\\d|\\d\\.)' : '';
  const after = /\.\d+$/.test(plain) ? '(?!0*[1-9])' : /\d$/.test(plain) ? '(?!\\d|\\.0*[1-9])' : '';
  return new RegExp(before + literal + after, 'i').test(plainForm(answer));
}

export function escapePattern(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

/** Takes the commas out of numbers such as "1,290", and turns full-width digits, letters and marks into ASCII. */
function plainForm(text: string): string {
  return text
    .replace(/(?<!\d|\d[.,])\d{1,3}(?:,\d{3})+(?!\d)/g, (number) => number.replaceAll(',', ''))
    .replace(/[\uff01-\uff5e]/g, (wide) => wide.normalize('NFKC'));
}

/** In arguments and output, `{ matches: "..." }` stands for any value that the regular expression finds a match in. */
function parsePattern(expected: Json): RegExp | undefined {
  const isPattern = isObject(expected) && Object.keys(expected).length === 1 && typeof expected.matches === 'string';
  return isPattern ? new RegExp(expected.matches as string, 'is') : undefined;
}

/** Throws if one of them is not a regular expression. */
export function patternsIn(expected: Json): RegExp[] {
  const own = parsePattern(expected);
  if (own) return [own];
  return typeof expected === 'object' && expected !== null ? Object.values(expected).flatMap(patternsIn) : [];
}

/** With `'some'`, the actual objects may have further fields. */
export function fits(expected: Json, actual: unknown, fields: 'some' | 'all'): boolean {
  const pattern = parsePattern(expected);
  if (pattern)
    return actual !== undefined && pattern.test(typeof actual === 'string' ? actual : JSON.stringify(actual));
  if (Array.isArray(expected)) {
    const sameLength = Array.isArray(actual) && actual.length === expected.length;
    return sameLength && expected.every((item, index) => fits(item, actual[index], fields));
  }
  if (!isObject(expected)) return expected === actual;
  if (!isObject(actual)) return false;
  if (fields === 'all' && Object.keys(actual).length !== Object.keys(expected).length) return false;
  return Object.entries(expected).every(([name, item]) => fits(item, actual[name], fields));
}

export function isCall({ tool, args = {} }: ExpectedCall, call: { tool: string; args: unknown }): boolean {
  return tool === call.tool && fits(args, call.args, 'some');
}

/** Pairs as many wanted items as it can, each with a found item of its own, and gives those that are left over. */
export function unpaired<Wanted, Found>(
  wanted: readonly Wanted[],
  found: readonly Found[],
  match: (wanted: Wanted, found: Found) => boolean,
): { missing: Wanted[]; extra: Found[] } {
  const partners = new Map<number, Wanted>();
  // An item may take another's partner, if that other one can be paired anew.
  const pair = (item: Wanted, tried: Set<number>): boolean =>
    found.some((candidate, index) => {
      if (tried.has(index) || !match(item, candidate)) return false;
      tried.add(index);
      const rival = partners.get(index);
      if (rival !== undefined && !pair(rival, tried)) return false;
      partners.set(index, item);
      return true;
    });
  const missing = wanted.filter((item) => !pair(item, new Set()));
  return { missing, extra: found.filter((_item, index) => !partners.has(index)) };
}
