import { randomBytes } from 'node:crypto';
import { existsSync, rmSync, statfsSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

// SQLite writes a deletion to its log first, so even deleting needs free space. A file beside the store keeps some.

const RESERVE_BYTES = 512 * 1024;

export interface Reserve {
  /** Makes the file, once the store is larger than it and the disk has room to spare. Never throws. */
  keep(): void;
  /** Gives the space back to the disk. */
  spend(): void;
}

export function createReserve(storePath: string): Reserve {
  const file = `${storePath}-reserve`;

  function make(): void {
    if (statSync(storePath).size < RESERVE_BYTES) return;
    const { bavail, bsize } = statfsSync(dirname(file));
    if (bavail * bsize < 2 * RESERVE_BYTES) return;
    // A file system that compresses would store zeros in no space at all.
    writeFileSync(file, randomBytes(RESERVE_BYTES));
  }

  return {
    keep() {
      try {
        if (!existsSync(file)) make();
      } catch {
        // The store works without a reserve, and the next append tries again.
      }
    },
    spend: () => rmSync(file, { force: true }),
  };
}
