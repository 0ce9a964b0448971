// Fills the disk that the store is on, deletes every run, and stores some more.
import { sqliteStore } from '../../src/stores/sqlite/index.js';
import { put } from './logs.js';

const store = sqliteStore(process.argv[2] as string);

async function fill(most: number) {
  let count = 0;
  try {
    for (; count < most; count++) await put(store, `r${count}`, 1, {}, 'x'.repeat(20_000));
  } catch {
    // The disk is full.
  }
  return count;
}

const stored = await fill(1000);
const deleted = await store.delete({ before: Date.now() });
console.log(JSON.stringify({ stored, deleted, after: await fill(20) }));
