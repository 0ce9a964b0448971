/** Adds one character to a 32-bit hash. */
export const mix = (hash: number, code: number): number => Math.imul(hash ^ code, 0x01000193);

/** A 32-bit hash of every character. */
export function hashText(text: string, seed = 0x2545f491): number {
  let hash = seed;
  for (let at = 0; at < text.length; at++) hash = mix(hash, text.charCodeAt(at));
  return hash;
}

/** A 32-bit hash of two others, in order. */
export function join(first: number, second: number): number {
  const hash = Math.imul(first ^ (first >>> 15), 0x85ebca6b) + second;
  return Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
}
