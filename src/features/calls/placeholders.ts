// A model that reads a redacted value and writes it back would replace the real one with the placeholder. The `redact`
// hook does not say what its placeholders are, so they are found by comparing a text before and after it.
import type { Json } from '../../core/base/json.js';

const LONGEST_PLACEHOLDER = 64;
/** After a difference, the two texts count as matching again once this many characters agree. */
const AGREEMENT = 8;
const LONGEST_SECRET = 8192;
const MOST_REPLACEMENTS = 500;
/** A label in brackets, or one sign repeated. */
const USUAL_FORM = /[[<{【][^[<{【]*?[\]>}】]|([\p{P}\p{S}])\1{2,}/gu;

type Range = [start: number, end: number];

/**
 * The placeholders that turned `original` into `clean`. One that could be ordinary text, such as `***`, is given with
 * the few characters before it. None of them occurs in `original`.
 */
export function placeholdersIn(original: string, clean: string): string[] {
  const found = new Set<string>();
  for (const [start, end] of insertions(original, clean).flatMap((range) => narrow(clean, range))) {
    const placeholder = clean.slice(start, end);
    const isDistinct = placeholder.length >= 4 && /\p{L}/u.test(placeholder) && !original.includes(placeholder);
    const before = /[^\n\r\t]*$/.exec(clean.slice(Math.max(0, start - 4), start))?.[0] ?? '';
    found.add(isDistinct ? placeholder : before + placeholder);
  }
  return [...found].filter((placeholder) => placeholder.trim().length >= 3 && !original.includes(placeholder));
}

/** Replacements that are close together come as one range. Those of a usual form can be told apart again. */
function narrow(clean: string, [start, end]: Range): Range[] {
  const matches = [...clean.slice(start, end).matchAll(USUAL_FORM)];
  if (matches.length < 2) return [[start, end]];
  return matches.map(({ index, 0: { length } }) => [start + index, start + index + length]);
}

/** The ranges of `clean` that `original` lacks. */
function insertions(original: string, clean: string): Range[] {
  const ranges: Range[] = [];
  for (let from = 0, at = 0, count = 0; count < MOST_REPLACEMENTS; count++) {
    while (at < clean.length && original[from] === clean[at]) [from, at] = [from + 1, at + 1];
    if (at === clean.length) break;
    const ahead = original.slice(from, from + LONGEST_SECRET);
    const skipFor = (length: number): number => {
      const rest = clean.slice(at + length, at + length + AGREEMENT);
      if (rest.length === AGREEMENT) return ahead.indexOf(rest);
      return original.endsWith(rest) ? Math.max(0, original.length - rest.length - from) : -1;
    };
    let length = 0;
    while (length < LONGEST_PLACEHOLDER && skipFor(length) < 0) length++;
    if (length > 0) ranges.push([at, at + length]);
    if (skipFor(length) < 0) break;
    [from, at] = [from + skipFor(length), at + length];
  }
  return ranges;
}

/** The first of the placeholders that a call's arguments hold. */
export function placeholderWithin(args: Json, placeholders: ReadonlySet<string>): string | undefined {
  if (placeholders.size === 0 || args === null) return undefined;
  if (typeof args === 'object') {
    for (const item of Array.isArray(args) ? args : Object.entries(args).flat()) {
      const found = placeholderWithin(item, placeholders);
      if (found !== undefined) return found;
    }
  }
  if (typeof args !== 'string') return undefined;
  // A value that is nothing but `***` needs no characters before it to be recognised.
  const isMask = /^[\p{P}\p{S}]{3,}$/u.test(args);
  return [...placeholders].find((placeholder) => args.includes(placeholder) || (isMask && placeholder.endsWith(args)));
}
