import { stripVTControlCharacters } from 'node:util';
import { decode, detectEncoding, UTF8 } from './encoding.js';
import { showSize } from './text.js';

const KEPT_BYTES = 2 ** 18;

export interface Output {
  add(bytes: Buffer): void;
  /** All the bytes seen, kept or not. */
  size(): number;
  text(): string;
}

/** Keeps the first and the last 256 KB of a command's output. */
export function boundedOutput(): Output {
  const head = Buffer.allocUnsafe(KEPT_BYTES);
  const ring = Buffer.allocUnsafe(KEPT_BYTES);
  let size = 0;
  return {
    size: () => size,
    add(bytes) {
      for (let from = 0; from < bytes.length; ) {
        const copied = bytes.copy(size < KEPT_BYTES ? head : ring, size % KEPT_BYTES, from);
        from += copied;
        size += copied;
      }
    },
    text() {
      if (size <= 2 * KEPT_BYTES) return readable(Buffer.concat([head, ring], size), false);
      const oldest = size % KEPT_BYTES;
      const tail = Buffer.concat([ring.subarray(oldest), ring.subarray(0, oldest)]);
      // Starting at a line keeps a character from being cut in two.
      const start = tail.subarray(0, 1000).indexOf('\n') + 1;
      const gap = `[${showSize(size - 2 * KEPT_BYTES + start)} of output left out]`;
      return `${readable(head, true)}\n${gap}\n${readable(tail.subarray(start), true)}`;
    },
  };
}

/** Text as a terminal would leave it: without colours, and with only the last state of a progress bar. */
function readable(bytes: Buffer, partial: boolean): string {
  const found = detectEncoding(bytes, partial);
  // Names that are separated by NULs can pass for UTF-16.
  const encoding = found && (found.bom.length > 0 || !bytes.includes(0)) ? found : UTF8;
  return stripVTControlCharacters(decode(bytes, encoding))
    .split('\n')
    .map((line) => line.split('\r').findLast(Boolean) ?? '')
    .join('\n')
    .replaceAll('\0', '␀')
    .trimEnd();
}
