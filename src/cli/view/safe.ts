import { spell } from '../../core/base/text.js';

const CONTROLS = /(?![\n\t])[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029]/gu;

/** Text that cannot drive a terminal: whatever moves the cursor or reorders a line is spelled out. */
export function safe(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(CONTROLS, spell);
}

/** Safe, and on one line. */
export function inline(text: string): string {
  return safe(text).replace(/\s+/g, ' ').trim();
}
