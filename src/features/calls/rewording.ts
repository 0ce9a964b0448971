import { isObject, isSameJson, type Json } from '../../core/base/json.js';
import { wordsIn } from '../../core/base/text.js';

/** Longer texts are documents, and a second draft of a document is no repeat. */
const MOST_CHARS = 2000;
/** The share of the shorter text's words that the other must have too. */
const ALIKE = 0.5;
/** Arguments that are nested deeper than this are taken to have sentences. */
const MOST_DEPTH = 64;

const HAN = /\p{sc=Han}/u;
const CODE = /[{}=<>|\\`]|\s--?[a-z]/;
/** A number, or a name with a digit, a path or an address in it. */
const FACT = /\d|\w[@./_]\w/;

/** Whether two calls' arguments differ only in sentences that say much the same. It compares words, not meaning. */
export function rewords(earlier: Json, later: Json): boolean {
  return isAlike(earlier, later) && !isSameJson(earlier, later);
}

/** Whether some of the arguments are sentences. If none is, the call rewords no other, and no other rewords it. */
export function hasProse(args: Json, depth = 0): boolean {
  if (!isObject(args)) return typeof args === 'string' && isProse(args);
  return depth > MOST_DEPTH || Object.values(args).some((item) => hasProse(item, depth + 1));
}

function isAlike(one: Json | undefined, other: Json | undefined): boolean {
  if (one === undefined || other === undefined) return one === other;
  if (typeof one === 'string' && typeof other === 'string') return one === other || saysTheSame(one, other);
  if (!isObject(one) || !isObject(other)) return isSameJson(one, other);
  return Object.keys({ ...one, ...other }).every((name) => isAlike(one[name], other[name]));
}

function saysTheSame(one: string, other: string): boolean {
  if (!isProse(one) || !isProse(other) || factsIn(one) !== factsIn(other)) return false;
  const [first, second] = [wordsIn(one), wordsIn(other)];
  const shared = [...first].filter((word) => second.has(word)).length;
  return shared > 0 && shared >= ALIKE * Math.min(first.size, second.size);
}

/** Whether a text is a sentence, and not a name, a command or code. */
function isProse(text: string): boolean {
  if (text.length > MOST_CHARS || CODE.test(text)) return false;
  if (HAN.test(text)) return text.length >= 6;
  const words = text.trim().split(/\s+/).length;
  return words >= 5 || (words >= 3 && /^\p{Lu}|[.!?]$/u.test(text));
}

function factsIn(text: string): string {
  const facts = text.split(/[^\w@./-]+/).filter((word) => FACT.test(word));
  return [...new Set(facts.map((fact) => fact.replace(/\.+$/, '')))].sort().join();
}
