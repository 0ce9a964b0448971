// Turns the bytes of a user's file into text.

import { isUtf8 } from 'node:buffer';
import chardet from 'chardet';
import iconv from 'iconv-lite';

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
