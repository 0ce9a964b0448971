// The one place where the bytes of a user's file become text.
import iconv from 'iconv-lite';
import { chardet } from 'jschardet';

export interface Encoding {
  name: string;
  /** The byte-order mark that the file starts with; empty if none. */
  bom: Buffer;
}

export const UTF8: Encoding = { name: 'UTF-8', bom: Buffer.alloc(0) };

/** The fewer the candidates, the better the guess for a short file. */
const CANDIDATES = [
  ...['ascii', 'utf-8', 'utf-8-sig', 'utf-16', 'utf-16-le', 'utf-16-be', 'utf-32'],
  ...['gb18030', 'big5', 'cp932', 'euc-kr', 'cp1252', 'cp1251'],
];
/** The detector's names for text that starts with a byte-order mark. */
const MARKED = /^UTF-(8(?=-SIG$)|16$|32$)/;

/** The encoding of a text, or of its start. The detector names none for a log in colours, which is ASCII too. */
export function detectEncoding(bytes: Buffer): Encoding {
  const { encoding } = chardet.detect(sampleOf(bytes), { includeEncodings: CANDIDATES });
  if (encoding === null || encoding === 'ascii') return UTF8;
  const found = encoding.toUpperCase();
  const marked = MARKED.exec(found)?.[0];
  if (!marked) return { name: found.replace(/-(?=[LB]E$)/, ''), bom: UTF8.bom };
  // A changed file is written back in the byte order that it had.
  const name = marked === UTF8.name ? marked : marked + (bytes[0] === 0xff ? 'LE' : 'BE');
  return { name, bom: iconv.encode('\ufeff', name) };
}

/**
 * Shortens each long run of ASCII, which would outweigh a few Chinese comments in source code.
 * Bytes are dropped in fours, so that UTF-16 and UTF-32 stay aligned.
 */
function sampleOf(bytes: Buffer): Buffer {
  const shorten = (run: string): string => run.slice(0, 16) + run.slice(-16 - (run.length % 4));
  return Buffer.from(bytes.toString('latin1').replace(/[^\x80-\xff]{48}[^\x80-\xff]*/g, shorten), 'latin1');
}

export function decode(bytes: Buffer, { name, bom }: Encoding = detectEncoding(bytes)): string {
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
