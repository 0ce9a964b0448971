import { estimateTokens } from './tokens.js';

/** A call's arguments for people: `id: "A1", limit: 3`. */
export function inlineArgs(args: object): string {
  return Object.entries(args)
    .map(([name, value]) => `${name}: ${JSON.stringify(value)}`)
    .join(', ');
}

/** Writes a character as an escape sequence. */
export function spell(character: string): string {
  const hex = (character.codePointAt(0) ?? 0).toString(16);
  return hex.length > 4 ? `\\u{${hex}}` : `\\u${hex.padStart(4, '0')}`;
}

/** Like `slice`, but a cut inside a surrogate pair moves back: providers reject half a character. */
export function cut(text: string, start: number, end = text.length): string {
  const whole = (at: number): number =>
    at > 0 && at < text.length && (text.charCodeAt(at) & 0xfc00) === 0xdc00 ? at - 1 : at;
  return text.slice(whole(start), whole(end));
}

/** The start of a text on one line. */
export function oneLine(text: string, most: number): string {
  // Lone spaces are left as they are, which saves most of the time.
  const line = cut(text, 0, most * 4)
    .replace(/\s{2,}|[^\S ]/g, ' ')
    .trim();
  return line.length > most || text.length > most * 4 ? `${cut(line, 0, most - 1)}…` : line;
}

/** How many characters from one end of a text fit in `tokens`. */
export function charsWithin(text: string, tokens: number, end: 'head' | 'tail' = 'head'): number {
  let chars = Math.min(text.length, Math.floor(tokens * 4));
  while (chars > 0) {
    const used = estimateTokens(end === 'head' ? text.slice(0, chars) : text.slice(-chars));
    if (used <= tokens) break;
    chars = Math.min(chars - 1, Math.floor((chars * tokens) / used));
  }
  return Math.max(0, chars);
}

/** Shortens a text to about `tokens`. It keeps the start and the end, and puts a note in place of the middle. */
export function headAndTail(text: string, tokens: number, gap: (from: number, to: number) => string): string {
  if (text.length <= tokens / 2 || estimateTokens(text) <= tokens) return text;
  const from = charsWithin(text, tokens * 0.65);
  const to = text.length - charsWithin(text, tokens * 0.3, 'tail');
  return `${cut(text, 0, from)}\n${gap(from, to)}\n${cut(text, to)}`;
}

/** A long text without its middle. `chars` are kept of each end. */
export function bothEnds(text: string, chars = 4000): string {
  return text.length <= 2 * chars ? text : `${cut(text, 0, chars)}\n${cut(text, text.length - chars)}`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  return ms < 120_000 ? `${Math.round(ms / 100) / 10}s` : `${Math.round(ms / 6000) / 10}m`;
}

/** A call for people, on one line. */
export function callText({ tool, args }: { tool: string; args: unknown }): string {
  const inline = typeof args === 'object' && args !== null ? inlineArgs(args) : String(args ?? '');
  return `${tool}(${oneLine(inline, 80)})`;
}

const COMMON = new Set(
  'a an and are as at be been for has have i in is it of on our that the this to was we will with you your'.split(' '),
);

/** The words by which texts are compared, in lower case and without the commonest. Each Chinese character counts as one. */
export function wordsIn(text: string): Set<string> {
  const words =
    text
      .toLowerCase()
      .replace(/\p{sc=Han}/gu, ' $& ')
      .match(/[\p{L}\p{N}]+/gu) ?? [];
  return new Set(words.filter((word) => !COMMON.has(word)));
}
