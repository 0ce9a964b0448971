import { spell } from './text.js';

/**
 * Characters that can redraw or reorder text, are invisible, or look like a space. The Chinese wide space is not one of
 * them.
 */
const HIDDEN = /(?![\n\t \u3000])[\p{Cc}\p{Cs}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** Spells out hidden characters as escapes, so that a person sees exactly what they are asked to approve. */
export function spellHidden(text: string): string {
  return text.replace(HIDDEN, spell);
}
