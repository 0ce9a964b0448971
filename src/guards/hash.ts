/** Adds one character to a 32-bit hash. */
export const mix = (hash: number, code: number): number => Math.imul(hash ^ code, 0x01000193);

let scratch = Buffer.alloc(0);
let codes = new Uint16Array(0);

/**
 * A text's code units and then a line end, good until the next call. A loop reads them about twice as fast as it
 * reads a string, whose form in memory is looked up for each character.
 */
export function copyCodes(text: string): Uint16Array {
  if (codes.length < text.length + 2) {
    codes = new Uint16Array(2 * text.length + 4096);
    scratch = Buffer.from(codes.buffer);
  }
  scratch.write(text, 'utf16le');
  codes[text.length] = 10;
  return codes;
}

/** A longer text is hashed in pieces of this length, so that the copy stays small. */
const PIECE_CHARS = 32 * 1024;

/** A 32-bit hash of every character. */
export function hashText(text: string, seed = 0x2545f491): number {
  let hash = seed;
  if (text.length < 64) for (let at = 0; at < text.length; at++) hash = mix(hash, text.charCodeAt(at));
  else {
    for (let from = 0; from < text.length; from += PIECE_CHARS) {
      const piece = text.slice(from, from + PIECE_CHARS);
      const units = copyCodes(piece);
      for (let at = 0; at < piece.length; at++) hash = mix(hash, units[at] as number);
    }
  }
  return hash;
}

/** A 32-bit hash of two others, in order. */
export function join(first: number, second: number): number {
  const hash = Math.imul(first ^ (first >>> 15), 0x85ebca6b) + second;
  return Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
}
