import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Database } from './database.js';
import { hasIndex } from './index-tables.js';

// Nothing here throws: it follows work that is committed already, and a full disk must not make that look failed.

/** A rewrite blocks this process and every writer for about 20 ms a megabyte. */
const REWRITE_UP_TO_BYTES = 4 * 2 ** 20;

/** Moves the write-ahead log into the file and truncates it, unless readers are in the way at every try. */
export async function emptyLog(db: Database, tries: number): Promise<void> {
  for (let left = tries; left > 0; left--) {
    const rows = await db.use(() => db.all<{ busy: number }>('PRAGMA wal_checkpoint(TRUNCATE)')).catch(() => []);
    if (!rows[0]?.busy) return;
    if (left > 1) await sleep(20);
  }
}

/**
 * Clears away what is left of deleted runs. `secure_delete` has zeroed their rows, but old pages linger in the log,
 * and a row that once moved to another page can have left a piece behind, which only a rewrite removes.
 */
export async function scrub(db: Database): Promise<void> {
  const rewrite = (): void => {
    // FTS5 only marks a row as deleted, until it next merges the segment that holds it.
    if (hasIndex(db)) db.exec("INSERT INTO index_texts (index_texts) VALUES ('optimize')");
    db.exec('VACUUM');
  };
  await db.use(() => statSync(db.path).size <= REWRITE_UP_TO_BYTES && rewrite()).catch(() => undefined);
  await emptyLog(db, 25);
}
