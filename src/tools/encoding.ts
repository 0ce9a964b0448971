// The one place where the bytes of a user's file become text. A detector library alone is not enough: it misreads
// source code with a few Chinese comments, and UTF-8 with one broken byte.

import { isUtf8 } from 'node:buffer';
import chardet from 'chardet';
import iconv from 'iconv-lite';

export interface Encoding {
  name: string;
  /** The byte-order mark that the file starts with; empty if none. */
  bom: Buffer;
}

const NO_BOM = Buffer.alloc(0);
export const UTF8: Encoding = { name: 'UTF-8', bom: NO_BOM };

/** UTF-32LE comes first: its mark starts with that of UTF-16LE. */
const MARKED: Encoding[] = Object.entries({
  'UTF-32LE': 'fffe0000',
  'UTF-32BE': '0000feff',
  'UTF-8': 'efbbbf',
  'UTF-16LE': 'fffe',
  'UTF-16BE': 'feff',
}).map(([name, hex]) => ({ name, bom: Buffer.from(hex, 'hex') }));

const EAST_ASIAN = new Set(['Big5', 'Shift_JIS', 'EUC-JP', 'EUC-KR']);
const SAMPLE_BYTES = 16_384;
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what tells binary from text
const CONTROLS = /[\0-\x06\x0e-\x19\x1c-\x1f]/g;

/** The encoding that a byte-order mark names, else UTF-8. For files that Haltwise wrote, which need no guess. */
export function markedEncoding(start: Buffer): Encoding {
  return MARKED.find(({ bom }) => bom.equals(start.subarray(0, bom.length))) ?? UTF8;
}

/** The encoding of a text, or undefined if it is binary. `partial` says that the bytes may end in mid-character. */
export function detectEncoding(bytes: Buffer, partial = false): Encoding | undefined {
  const marked = markedEncoding(bytes);
  if (marked.bom.length > 0) return marked;
  if (bytes.includes(0)) return unmarkedUtf16(bytes.subarray(0, SAMPLE_BYTES));
  const whole = partial ? bytes.subarray(0, bytes.findLastIndex((byte) => byte < 0x30) + 1 || undefined) : bytes;
  if (isUtf8(whole)) return UTF8;
  if (shareOf(CONTROLS, whole.toString('latin1', 0, SAMPLE_BYTES)) > 0.05) return undefined;
  return { name: guess(nonAsciiLines(whole)), bom: NO_BOM };
}

export function decode(bytes: Buffer, { name, bom }: Encoding): string {
  return iconv.decode(bytes.subarray(bom.length), name, { stripBOM: false });
}

export function encode(text: string, { name, bom }: Encoding): Buffer {
  return Buffer.concat([bom, iconv.encode(text, name)]);
}

/** Decodes, piece by piece, what follows the byte-order mark. */
export function decoderFor({ name }: Encoding): { write(bytes: Buffer): string; end(): string | undefined } {
  return iconv.getDecoder(name as Parameters<typeof iconv.getDecoder>[0], { stripBOM: false });
}

/** The first character of `text` that would be lost in this encoding. */
export function unencodable(text: string, encoding: Encoding): string | undefined {
  const survives = (part: string): boolean => decode(encode(part, encoding), encoding) === part;
  return survives(text) ? undefined : [...new Set(text)].find((character) => !survives(character));
}

/** UTF-16 without a mark has no control characters, and either has much ASCII or starts as JSON does. */
function unmarkedUtf16(sample: Buffer): Encoding | undefined {
  return ['UTF-16LE', 'UTF-16BE']
    .map((name) => ({ name, text: iconv.decode(sample, name) }))
    .filter(({ text }) => shareOf(CONTROLS, text) === 0)
    .filter(({ text }) => shareOf(/[\t\n\r -~]/g, text) > 0.2 || /^\s*[[{][\s"[{]/.test(text))
    .map(({ name }) => ({ name, bom: NO_BOM }))[0];
}

/** Source code is mostly ASCII, which says nothing of the encoding and drowns what does. */
function nonAsciiLines(bytes: Buffer): Buffer {
  const lines: string[] = [];
  let size = 0;
  for (const [line] of bytes.toString('latin1').matchAll(/[^\r\n]+/g)) {
    const first = line.search(/[\x80-\xff]/);
    if (first < 0) continue;
    const part = line.slice(Math.max(0, first - 80));
    const end = part.slice(SAMPLE_BYTES).search(/[ -/]/);
    lines.push(end < 0 ? part.slice(0, 4 * SAMPLE_BYTES) : part.slice(0, SAMPLE_BYTES + end));
    size += part.length;
    if (size > SAMPLE_BYTES) break;
  }
  return Buffer.from(lines.join('\n'), 'latin1');
}

/** Statistics need more text than a comment or two, so short files lean to GBK and Windows-1252. */
function guess(sample: Buffer): string {
  const asUtf8 = sample.toString('utf8');
  const isDamagedUtf8 = shareOf(/[\x80-\ufffc]/g, asUtf8) >= 2 * shareOf(/\ufffd/g, asUtf8);
  if (isDamagedUtf8) return 'UTF-8';

  const fits = (name: string): boolean =>
    iconv.encodingExists(name) && iconv.encode(iconv.decode(sample, name), name).equals(sample);
  const chinese = ['GBK', 'GB18030'].find(fits);
  const ranked = chardet.analyse(sample).filter(({ name }) => fits(name));
  const best = ranked.find(({ name }) => name === 'GB18030' || EAST_ASIAN.has(name));
  if (best && best.confidence >= 50) return best.name === 'GB18030' ? (chinese ?? best.name) : best.name;

  const raw = sample.toString('latin1');
  if (chinese && looksChinese(raw)) return chinese;
  // Accents stand alone in their words; Cyrillic, Greek, Hebrew and Arabic make whole words of high bytes.
  const hasWholeWords = 3 * shareOf(/[\x80-\xff]{3}/g, raw) > shareOf(/[\x80-\xff]/g, raw) / 2;
  if (hasWholeWords && ranked[0]) return ranked[0].name;
  return fits('Windows-1252') ? 'Windows-1252' : 'ISO-8859-1';
}

/** Whether most byte pairs are GB2312's punctuation and common characters, and not capitals in a Latin word. */
function looksChinese(raw: string): boolean {
  const pairs = raw.match(/[\x81-\xfe]./gs) ?? [];
  const common = pairs.filter((pair) => /[\xa1-\xa3\xb0-\xd7][\xa1-\xfe]/.test(pair)).length;
  const inWords = raw.match(/[a-z][\x81-\xfe]{2}[a-z]/gi)?.length ?? 0;
  return common - inWords >= pairs.length * 0.6;
}

function shareOf(pattern: RegExp, text: string): number {
  return (text.match(pattern)?.length ?? 0) / (text.length || 1);
}

/** The name of a text's encoding, for `iconv-lite`. The bytes may be only its start. */
export function guessEncoding(bytes: Buffer): string {
  // chardet takes plain ASCII for Latin-1, in which the first Chinese character of an edit would not fit.
  if (isUtf8(bytes)) return 'UTF-8';
  return chardet.analyse(bytes.subarray(0, 2 ** 18)).find(({ name }) => iconv.encodingExists(name))?.name ?? 'UTF-8';
}

/** The text of a file, without its byte-order mark. Undefined if the file is binary. */
export function decodeText(bytes: Buffer): string | undefined {
  const text = iconv.decode(bytes, guessEncoding(bytes));
  return text.includes('\0') ? undefined : text;
}
