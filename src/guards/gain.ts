import type { Scan } from './scan.js';

const FIRST_SLOTS = 256;
/** Two tables of this many 4-byte slots, 1 MB in all, hold the last 2 to 4 MB of distinct text. */
const MAX_SLOTS = 128 * 1024;

/** The slot that holds `hash`, or the empty one where it belongs. */
function findSlot(table: Int32Array, hash: number): number {
  const mask = table.length - 1;
  let slot = (hash ^ (hash >>> 16)) & mask;
  while (table[slot] !== 0 && table[slot] !== hash) slot = (slot + 1) & mask;
  return slot;
}

/** Remembers what a run has seen. */
export class Meter {
  private table: Int32Array = new Int32Array(FIRST_SLOTS);
  private older: Int32Array | undefined;
  private count = 0;

  /** The share of the text's words that stand in phrases not seen before, from 0 to 1. Then remembers them. */
  measure({ digest, words, phrases, size }: Scan): number {
    const fresh = this.countFresh(phrases, size);
    for (let at = 0; at < size; at += 2) this.remember(phrases[at] || 1);
    const seen = this.has(digest || 1);
    this.remember(digest || 1);
    // Known items in another order make new phrases where they meet.
    if (seen) return 0;
    // A text without words, such as `[]`, is new once.
    return words > 0 ? fresh / words : 1;
  }

  private countFresh(phrases: Int32Array, size: number): number {
    let fresh = 0;
    for (let at = 0; at < size; at += 2) if (!this.has(phrases[at] || 1)) fresh += phrases[at + 1] as number;
    return fresh;
  }

  private has(hash: number): boolean {
    const { table, older } = this;
    return table[findSlot(table, hash)] !== 0 || (older !== undefined && older[findSlot(older, hash)] !== 0);
  }

  private remember(hash: number): void {
    const slot = findSlot(this.table, hash);
    if (this.table[slot] !== 0) return;
    this.table[slot] = hash;
    if (++this.count * 4 > this.table.length * 3) this.makeRoom();
  }

  private makeRoom(): void {
    const full = this.table;
    // A large table grows fourfold, since moving its entries costs more than the room.
    const table = new Int32Array(Math.min(full.length * (full.length < 8192 ? 2 : 4), MAX_SLOTS));
    this.table = table;
    if (full.length === MAX_SLOTS) {
      this.older = full;
      this.count = 0;
    } else for (const hash of full) if (hash !== 0) table[findSlot(table, hash)] = hash;
  }
}
