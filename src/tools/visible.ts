import { spell } from '../core/base/text.js';

const HIDDEN = /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu;

/** Spells out the characters that could redraw or reorder what a person is asked to approve. */
export function visible(text: string): string {
  return text.replace(HIDDEN, spell);
}
