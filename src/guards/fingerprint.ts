import { join, mix } from './hash.js';

const MAX_DEPTH = 32;
const COMMA = 44;

/**
 * Hashes a text so that the order of its lines, and of the items between its brackets, makes no difference.
 * Items without a letter keep their order, since they are coordinates or cells more often than records.
 */
export class Fingerprint {
  /** The hash of the item being read, and whether it has a letter so far. */
  private item = 0;
  private lettered = false;
  /** The sum of the finished items of the innermost list. */
  private sum = 0;
  /** The `item` and the `sum` of each list around it, in turn. */
  private readonly outer: number[] = [];

  get atLineStart(): boolean {
    return this.item === 0 && this.outer.length === 0;
  }

  word(hash: number, lettered: boolean): void {
    this.item = join(this.item, hash);
    this.lettered ||= lettered;
  }

  mark(code: number): void {
    // These match [ and {, then ] and }.
    if ((code | 32) === 123 && this.outer.length < 2 * MAX_DEPTH) this.open(code);
    else if ((code | 32) === 125 && this.outer.length > 0) this.close();
    else if (code === COMMA && this.outer.length > 0 && this.lettered) this.endItem();
    else this.item = mix(this.item, code);
  }

  endItem(): void {
    if (!this.lettered) return;
    this.sum = (this.sum + join(this.item, 1)) | 0;
    this.item = 0;
    this.lettered = false;
  }

  finish(): number {
    while (this.outer.length > 0) this.close();
    this.endItem();
    return join(this.sum, this.item);
  }

  private open(code: number): void {
    // The lowest bit keeps `lettered`.
    this.outer.push((mix(this.item, code) << 1) | Number(this.lettered), this.sum);
    this.item = this.sum = 0;
    this.lettered = false;
  }

  private close(): void {
    this.endItem();
    const list = join(this.sum, this.item);
    const hadLetters = this.sum !== 0;
    this.sum = this.outer.pop() as number;
    const start = this.outer.pop() as number;
    this.item = join(start, list);
    this.lettered = hadLetters || (start & 1) === 1;
  }
}
