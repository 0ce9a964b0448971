import type { Scan } from './scan.js';

/** Remembers what a run has seen. */
export interface Meter {
  /** The share of the text's words that stand in phrases not seen before, from 0 to 1. Then remembers them. */
  measure(text: Scan): number;
}

const FIRST_SLOTS = 256;
/** Two tables of this many 4-byte slots, 1 MB in all, hold the last 2 to 4 MB of distinct text. */
const MAX_SLOTS = 128 * 1024;

/** The slot that holds `hash`, or the empty one where it belongs. */
function slotOf(table: Int32Array, hash: number): number {
  const mask = table.length - 1;
  let slot = (hash ^ (hash >>> 16)) & mask;
  while (table[slot] !== 0 && table[slot] !== hash) slot = (slot + 1) & mask;
  return slot;
}

export function createMeter(): Meter {
  let table: Int32Array = new Int32Array(FIRST_SLOTS);
  let older: Int32Array | undefined;
  let count = 0;

  function makeRoom(): void {
    const full = table;
    table = new Int32Array(Math.min(full.length * 2, MAX_SLOTS));
    if (full.length === MAX_SLOTS) {
      older = full;
      count = 0;
      return;
    }
    for (let slot = 0; slot < full.length; slot++) {
      const hash = full[slot] as number;
      if (hash !== 0) table[slotOf(table, hash)] = hash;
    }
  }

  function remember(hash: number): void {
    const slot = slotOf(table, hash);
    if (table[slot] !== 0) return;
    table[slot] = hash;
    if (++count * 4 > table.length * 3) makeRoom();
  }

  const has = (hash: number): boolean =>
    table[slotOf(table, hash)] !== 0 || (older !== undefined && older[slotOf(older, hash)] !== 0);

  return {
    measure({ digest, words, phrases, size }) {
      let fresh = 0;
      for (let at = 0; at < size; at += 2) {
        if (!has(phrases[at] || 1)) fresh += phrases[at + 1] as number;
      }
      for (let at = 0; at < size; at += 2) remember(phrases[at] || 1);
      const seen = has(digest || 1);
      remember(digest || 1);
      // Known items in another order make new phrases where they meet.
      if (seen) return 0;
      // A text without words, such as `[]`, is new once.
      return words > 0 ? fresh / words : 1;
    },
  };
}
