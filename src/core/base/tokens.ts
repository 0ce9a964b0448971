const CHARS_PER_TOKEN = 3.6;

/**
 * A script-aware guess at a text's tokens: ASCII runs at about 3.6 characters a token, Han at about one.
 * UTF-8 length tells them apart (a Han character has two extra bytes) without a pass in JavaScript.
 */
export function estimateTokens(text: string): number {
  const wide = (Buffer.byteLength(text) - text.length) / 2;
  return Math.ceil((text.length - wide) / CHARS_PER_TOKEN + wide);
}
