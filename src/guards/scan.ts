import { Fingerprint } from './fingerprint.js';
import { copyCodes, hashText, join, mix } from './hash.js';
import { announcesError, endOf, endOfMeasure, endOfOpaqueId, LABELS } from './volatile.js';

/** A text as the guards see it: without spacing or volatile values, and cut into phrases. */
export interface Scan {
  /** Equal for texts that differ only in volatile values, or in the order of their lines or items. */
  digest: number;
  words: number;
  /** The hash and the length in words of each phrase, in turn. Good until the next scan. */
  phrases: Int32Array;
  /** How much of `phrases` is filled. */
  size: number;
}

/** Of a longer text, half of this is read from each end, along with its length. */
const SCAN_CHARS = 128 * 1024;
const MAX_PHRASE_WORDS = 12;

const SPACE = 0;
const BREAK = 1;
const MARK = 2;
const LOWER = 3;
const DIGIT = 4;
const UPPER = 5;
/** A character of a script written without spaces: a word by itself. */
const GLYPH = 6;

const KINDS = new Uint8Array(0x10000).fill(GLYPH).fill(MARK, 0, 0xc0).fill(SPACE, 0, 33);
KINDS.fill(LOWER, 97, 123).fill(UPPER, 65, 91).fill(DIGIT, 48, 58).fill(BREAK, 10, 11);
KINDS.fill(LOWER, 0xc0, 0xe00).fill(LOWER, 0x1e00, 0x2000).fill(MARK, 0x2000, 0x2c00);
KINDS.fill(MARK, 0x3000, 0x3040).fill(MARK, 0xff00, 0xff10).fill(MARK, 0xff1a, 0xff21);
for (const space of '\u00a0\u202f\u3000') KINDS[space.charCodeAt(0)] = SPACE;

const VALUES = new Map<number, RegExp>();
/** Spares most words a look-up in `VALUES`. */
const MAY_LABEL = new Uint8Array(4096);
for (const [words, value] of LABELS) {
  for (const word of words.split(' ')) {
    for (const form of [word, word.toUpperCase(), word.charAt(0).toUpperCase() + word.slice(1)]) {
      VALUES.set(hashText(form), value);
      MAY_LABEL[hashText(form) >>> 20] = 1;
    }
  }
}

let phrases = new Int32Array(4096);

/**
 * Reads a text in one pass. A phrase ends at a line's end or at about every fourth word, chosen by the word's own
 * hash: so the same passage gives the same phrases wherever it stands, and every word is in exactly one.
 * In a failure no opaque id is a record's, so all of them are left out.
 */
export function scan(whole: string, knownToFail = false): Scan {
  const failed = knownToFail || announcesError(whole);
  const half = SCAN_CHARS / 2;
  const text = whole.length > SCAN_CHARS ? `${whole.slice(0, half)}\n${whole.length}\n${whole.slice(-half)}` : whole;
  const length = text.length;
  if (phrases.length < 2 * length + 2) phrases = new Int32Array(Math.min(4 * length, 2 * SCAN_CHARS + 64));
  const out = phrases;
  const codes = copyCodes(text);
  let size = 0;
  const fingerprint = new Fingerprint();
  let phrase = 0;
  let words = 0;
  let total = 0;
  let at = 0;
  while (at <= length) {
    let code = codes[at] as number;
    let kind = KINDS[code] as number;
    if (code === 92 && codes[at + 1] === 110) {
      kind = BREAK;
      at++;
    }
    let word = 0;
    if (kind <= MARK) {
      at++;
      if (kind === MARK) {
        phrase = mix(phrase, code);
        fingerprint.mark(code);
      }
      if (kind !== BREAK) continue;
      fingerprint.endItem();
    } else {
      const start = at;
      const first = kind;
      word = mix(0x2545f491, code);
      for (at++; first !== GLYPH; at++) {
        code = codes[at] as number;
        const next = KINDS[code] as number;
        if (next < LOWER || next === GLYPH || (next === UPPER && kind === LOWER)) break;
        kind = next;
        word = mix(word, code);
      }
      // A number that a comma or a quote follows is no time or duration, and JSON is full of them.
      const mayMeasure = first === DIGIT && !(kind === DIGIT && (code === 44 || code === 34));
      const before = start > 0 ? codes[start - 1] : 0;
      const mayBeId = at - start >= 8 && (failed || before === 40 || before === 91);
      const skip = mayMeasure || mayBeId ? endOfVolatile(text, start, mayMeasure, mayBeId) : 0;
      if (skip > 0) {
        at = skip;
        continue;
      }
      if (MAY_LABEL[word >>> 20] === 1) at = endOfLabelled(text, at, word);
      // The number of a line in a numbered list is only its place.
      const place = first === DIGIT && at - start < 3 && fingerprint.atLineStart && text.startsWith('. ', at);
      if (!place) fingerprint.word(word, first !== DIGIT);
      phrase = join(phrase, word);
      if (++words < MAX_PHRASE_WORDS && Math.imul(word, 0x9e3779b1) >>> 30 !== 0) continue;
    }
    if (words > 0) {
      out[size++] = phrase;
      out[size++] = words;
      total += words;
    }
    // The next phrase starts from this one's last word, so that a common word alone is not a phrase.
    phrase = word;
    words = 0;
  }
  return { digest: fingerprint.finish(), words: total, phrases: out, size };
}

/** Where a time, a duration or an id ends, or 0. An id is volatile in a failure, or alone in brackets as in a log line. */
function endOfVolatile(text: string, at: number, mayMeasure: boolean, mayBeId: boolean): number {
  return (mayMeasure ? endOfMeasure(text, at) : 0) || (mayBeId ? endOfOpaqueId(text, at) : 0);
}

/** Where the value ends that a word labels, or else where the word does. */
function endOfLabelled(text: string, at: number, word: number): number {
  const value = VALUES.get(word);
  return (value && endOf(value, text, at)) || at;
}
