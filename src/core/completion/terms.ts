// Splitting English and Chinese text into sentences and words that can be compared.
import { cut } from '../base/text.js';
import { ABSTRACT, CHINESE_STOP_WORDS, STOP_WORDS } from '../wording/patterns.js';

/** The gate reads this much of each end of a text, so that its work is bounded. */
const END_CHARS = 4000;

export function bothEnds(text: string, chars = END_CHARS): string {
  return text.length > 2 * chars ? `${cut(text, 0, chars)}\n${cut(text, text.length - chars)}` : text;
}

/** A writer's own words: without code, quoted lines, thinking aloud, and longer quotations. */
export function ownProse(text: string): string {
  return bothEnds(text)
    .replace(/[‘’]/g, "'")
    .replace(/<(think(?:ing)?)>[\s\S]*?<\/\1>|```[\s\S]*?(?:```|$)|^[ \t]*>.*/gm, '\n')
    .replace(/"[^"]{1,600}"|“[^”]{1,600}”|「[^」]{1,600}」|(?<![\p{L}\d])'[^'\n]{1,300}'(?![\p{L}\d])/gu, (quote) =>
      quote.length > 24 || /[?？]/.test(quote) ? `"…"${/[.!。！].$/.test(quote) ? '.' : ''}` : quote,
    )
    .replaceAll('**', '');
}

export function sentencesOf(text: string): string[] {
  return text.split(/(?<=[.!?…])\s+|(?<=[。！？])|\n+/).flatMap((sentence) => sentence.trim() || []);
}

/** Enough stemming for "refunds", "refunded" and "refunding" to match. */
export function stem(word: string): string {
  if (word.length < 4 || /\d/.test(word)) return word.replace(/(?<=^\d+)(?:st|nd|rd|th)$/, '');
  if (!/(?:[sgde]|(.)\1)$/.test(word)) return word;
  return word
    .replace(/(?<=..)ie[sd]$/, 'y')
    .replace(/(?<!s)s$/, '')
    .replace(/(?<=...)(?:ing|ed)$/, '')
    .replace(/(?<=...)e$/, '')
    .replace(/([^aeiou])\1$/, '$1');
}

/** The Latin words of a text or a name, in lower case: `getOrder_id` has three. */
export function latinWords(text: string): string[] {
  const spaced = text.replace(/(?<=[a-z])(?=[A-Z])/g, ' ').toLowerCase();
  return spaced.match(/[\p{Script=Latin}\d]+/gu) ?? [];
}

/** The words that carry a text's meaning: stems, and each pair of Han characters. */
export function termsOf(text: string): Set<string> {
  const terms = new Set(latinWords(text).flatMap((word) => (STOP_WORDS.has(word) ? [] : stem(word))));
  for (const run of text.replace(CHINESE_STOP_WORDS, ' ').match(/\p{Script=Han}{2,}/gu) ?? []) {
    for (let at = 0; at < run.length - 1; at++) terms.add(run.slice(at, at + 2));
  }
  return terms;
}

/** The share of `text`'s terms that `other` has too. */
export function shareIn(text: string, other: string): number {
  const [terms, others] = [[...termsOf(bothEnds(text))], termsOf(bothEnds(other))];
  if (terms.length === 0) return other.includes(text.trim()) ? 1 : 0;
  return terms.filter((term) => others.has(term)).length / terms.length;
}

/** Names made of letters and digits, such as A001 and INV-7, and numbers after a #. */
export function identifiersIn(text: string): string[] {
  return [...new Set(text.match(/(?<![\w-])[A-Za-z]{1,12}[-_]?\d[\w-]*|(?<=#)\d{2,}/g))];
}

/** Whether a text has a value as a whole: A1 is not in A10. */
export function mentions(text: string, value: string): boolean {
  const escaped = value.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');
  return value !== '' && new RegExp(`(?<![a-z\\d])${escaped}(?![a-z\\d])`, 'i').test(text);
}

const ABSTRACT_TERMS = new Set([...ABSTRACT].map(stem));

/** Whether a term, such as that of "cause" or "result", names no subject of its own. */
export function isAbstract(term: string): boolean {
  return ABSTRACT_TERMS.has(term);
}
