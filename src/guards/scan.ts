// Reads a text as the guards see it: without volatile values, cut into phrases, and with one digest.
import { copyCodes, hashText, join, mix } from './hash.js';

/**
 * Recognises what changes from one call to the next without meaning anything: request ids, clock times,
 * durations, pids. Where there is doubt a value is kept, since hiding a real change could stop a good run.
 * Every pattern is sticky and bounded, so a scan stays linear whatever the text.
 */

const IS = String.raw`[\\"':=#\s：(]{1,7}`;
const EQUALS = String.raw`[\\"' ]{0,3}[:=：][\\"' ]{0,3}`;
const NUMBER = String.raw`\d{1,20}(?:\.\d{1,20})?(?!\.?\d)`;
const UNIT = String.raw`(?:(?:[mnuµμ]?s|m?secs?|(?:milli|micro)?seconds?)(?![a-z\d])|毫?秒)`;
const ANY_ID = String.raw`[\w-][\w.:+/=-]{0,127}`;
/** Six or more characters with both letters and digits, not in the manner of a record number such as R10023. */
const RANDOM_ID = String.raw`(?![a-z]{0,5}[-_]?\d{1,9}(?![\w-]))(?=[\w-]{0,40}\d)[\w-]{6,128}`;

const sticky = (source: string): RegExp => new RegExp(source, 'iy');

/** What may follow each word, when the word labels a volatile value. Han labels go by their last character. */
const LABELS: readonly (readonly [words: string, value: RegExp])[] = [
  [
    'request req trace span correlation invocation ray log 求 踪',
    sticky(`(?<=[a-z]|请求|[追跟]踪)[-_ ]?(?:id|uuid|编?号)${IS}${ANY_ID}|(?:${IS}|[-_])${RANDOM_ID}`),
  ],
  ['requestid reqid traceid spanid correlationid traceparent nonce', sticky(`${IS}${ANY_ID}`)],
  ['pid ppid', sticky(String.raw`${IS}\d{1,10}`)],
  ['process thread 程', sticky(String.raw`(?<=[a-z]|[进线]程)[-_ ]?(?:id|号)${IS}\d{1,10}`)],
  [
    'duration elapsed latency took uptime ms millis 耗',
    sticky(`(?:[-_ ]?(?:time|时))?(?:[-_]?(?:ms|s|secs?|seconds))?${EQUALS}${NUMBER} ?${UNIT}?(?! ?(?:min|h|day))`),
  ],
  [
    'timestamp time ts at now date epoch 间 戳',
    sticky(String.raw`(?:[-_]?ms)?${IS}[12]\d{9}(?:\d{3}){0,3}(?:\.\d{1,9})?(?!\d)`),
  ],
  [
    'response execution processing query wall',
    sticky(`[-_ ]?time(?:[-_]?(?:ms|s))?${EQUALS}${NUMBER} ?${UNIT}?(?! ?(?:min|h|day))`),
  ],
  ['tmp', sticky(String.raw`/tmp[.\w]{6,12}(?!\w)`)],
];

const CLOCK = String.raw`\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?`;
const STARTS_WITH_DIGIT = sticky(
  String.raw`(?:\d{4}[-/]\d\d[-/]\d\d[T ])?${CLOCK}|\d\d?[时点]\d\d?分\d\d?秒|(?<=\w\[)\d{2,7}(?=\]:)|(?:\d{1,3}m ?)?${NUMBER} ?${UNIT}|0x[\da-f]{8,16}(?!\w)`,
);
const OPAQUE_ID = sticky(String.raw`[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?=\d{0,63}[a-f])[\da-f]{12,64}(?!\w)`);

/** Where a match of `pattern` at `at` ends, or 0. */
function findEnd(pattern: RegExp, text: string, at: number): number {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : 0;
}

/** Where the time, duration, syslog pid or memory address that starts at `at` ends, or 0. */
function endOfMeasure(text: string, at: number): number {
  return findEnd(STARTS_WITH_DIGIT, text, at);
}

/** Where the UUID or long hexadecimal id that starts at `at` ends, or 0. */
function endOfOpaqueId(text: string, at: number): number {
  return findEnd(OPAQUE_ID, text, at);
}

const ANNOUNCES_ERROR = sticky(
  String.raw`\W{0,3}(?:\w{0,30}(?:error|exception)|traceback|fatal)\b(?!\W{0,4}(?:null|false))`,
);

function announcesError(text: string): boolean {
  return findEnd(ANNOUNCES_ERROR, text, 0) > 0;
}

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
  return (value && findEnd(value, text, at)) || at;
}

const MAX_DEPTH = 32;
const COMMA = 44;

/**
 * Hashes a text so that the order of its lines, and of the items between its brackets, makes no difference.
 * Items without a letter keep their order, since they are coordinates or cells more often than records.
 */
class Fingerprint {
  /** The hash of the item being read, and whether it has a letter so far. */
  private item = 0;
  private lettered = false;
  /** The sum of the finished items of the innermost list. */
  private sum = 0;
  /** The `item` and the `sum` of each list around it, in turn. */
  private readonly outer: number[] = [];

  get atLineStart(): boolean {
    return this.item === 0 && this.outer.length === 0;
  }

  word(hash: number, lettered: boolean): void {
    this.item = join(this.item, hash);
    this.lettered ||= lettered;
  }

  mark(code: number): void {
    // These match [ and {, then ] and }.
    if ((code | 32) === 123 && this.outer.length < 2 * MAX_DEPTH) this.open(code);
    else if ((code | 32) === 125 && this.outer.length > 0) this.close();
    else if (code === COMMA && this.outer.length > 0 && this.lettered) this.endItem();
    else this.item = mix(this.item, code);
  }

  endItem(): void {
    if (!this.lettered) return;
    this.sum = (this.sum + join(this.item, 1)) | 0;
    this.item = 0;
    this.lettered = false;
  }

  finish(): number {
    while (this.outer.length > 0) this.close();
    this.endItem();
    return join(this.sum, this.item);
  }

  private open(code: number): void {
    // The lowest bit keeps `lettered`.
    this.outer.push((mix(this.item, code) << 1) | Number(this.lettered), this.sum);
    this.item = this.sum = 0;
    this.lettered = false;
  }

  private close(): void {
    this.endItem();
    const list = join(this.sum, this.item);
    const hadLetters = this.sum !== 0;
    this.sum = this.outer.pop() as number;
    const start = this.outer.pop() as number;
    this.item = join(start, list);
    this.lettered = hadLetters || (start & 1) === 1;
  }
}
