import { spell } from '../../core/base/text.js';

const CONTROLS = /(?![\n\t])[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029]/gu;
const INVISIBLE = /(?![\n\t ])[\p{Cc}\p{Cs}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** Text that cannot drive a terminal: whatever moves the cursor or reorders a line is spelled out. */
export function safe(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(CONTROLS, spell);
}

/** For what a person approves: characters that show as nothing, or pass for a space, are spelled out too. */
export function exact(text: string): string {
  return text.replace(INVISIBLE, (character) => (character === '\u3000' ? character : spell(character)));
}

/** Safe, and on one line. */
export function inline(text: string): string {
  return safe(text).replace(/\s+/g, ' ').trim();
}
