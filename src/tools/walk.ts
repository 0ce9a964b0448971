// Goes through the working folder, within a bound.

import { type Dirent, readdirSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { STORE_FOLDER } from './paths.js';

const MAX_ENTRIES = 200_000;
const ENTRIES_PER_TURN = 2000;

/**
 * `visit` gets each folder, as `a/b/`, and gives back the entries that may be entered. Links, `.git` and the run store
 * never are. The result says whether the walk came to its end.
 */
export async function walk(root: string, visit: (folder: string, entries: Dirent[]) => Dirent[]): Promise<boolean> {
  // Breadth first, so that only the deepest folders are left out of one that is too large.
  const queue = [''];
  let [count, turns] = [0, 0];
  for (const folder of queue) {
    if (count > MAX_ENTRIES) return false;
    const entries = readFolder(`${root}/${folder}`);
    for (const entry of visit(folder, entries)) {
      if (entry.isDirectory() && !isBookkeeping(entry)) queue.push(`${folder}${entry.name}/`);
    }
    count += entries.length;
    // The synchronous calls are several times faster, so the event loop is given its turns by hand.
    if (count > (turns + 1) * ENTRIES_PER_TURN) await setImmediate(turns++);
  }
  return true;
}

export function isBookkeeping({ name }: Dirent): boolean {
  return name === '.git' || name === STORE_FOLDER;
}

export function readFolder(path: string): Dirent[] {
  return unlessUnreadable(() => readdirSync(path, { withFileTypes: true })) ?? [];
}

export function unlessUnreadable<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
