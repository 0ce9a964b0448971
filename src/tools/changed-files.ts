// Which files a command changed: the working folder is compared before and after it.

import { lstatSync, readdirSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { STORE_FOLDER } from './paths.js';

const MAX_ENTRIES = 200_000;
const ENTRIES_PER_TURN = 2000;
const MAX_LISTED = 100;
const NOT_COMPARED = '(the folder is too large to compare whole, so other files may have changed)';

export interface Snapshot {
  /** What each folder holds: a stamp of each entry by its name, which ends in `/` for a folder. */
  folders: Map<string, Map<string, string>>;
  isWhole: boolean;
}

/** Files that git ignores count too, since nothing else would show their loss. Links are not followed. */
export async function takeSnapshot(root: string): Promise<Snapshot> {
  const folders: Snapshot['folders'] = new Map();
  // Breadth first, so that only the deepest folders are left out of one that is too large.
  const queue = [''];
  let count = 0;
  for (const folder of queue) {
    if (count > MAX_ENTRIES) break;
    const entries = new Map<string, string>();
    folders.set(folder, entries);
    // The synchronous calls are several times faster, so the event loop is given its turns by hand.
    for (const name of unlessUnreadable(() => readdirSync(`${root}/${folder}`)) ?? []) {
      if (name === '.git' || name === STORE_FOLDER) continue;
      const stats = unlessUnreadable(() => lstatSync(`${root}/${folder}${name}`));
      if (stats?.isDirectory()) {
        entries.set(`${name}/`, '');
        queue.push(`${folder}${name}/`);
      } else entries.set(name, `${stats?.ino} ${stats?.size} ${stats?.mtimeMs} ${stats?.ctimeMs}`);
      if (++count % ENTRIES_PER_TURN === 0) await setImmediate();
    }
  }
  return { folders, isWhole: folders.size === queue.length };
}

/** The paths that were made, changed or removed, in order. */
export function listChanges(before: Snapshot, after: Snapshot): string[] {
  const compare = (folder: string): string[] => {
    const [old, now] = [before.folders.get(folder), after.folders.get(folder)];
    if ((!old && !before.isWhole) || (!now && !after.isWhole)) return [];
    const names = [...new Set([...(old?.keys() ?? []), ...(now?.keys() ?? [])])].sort();
    return names.flatMap((name) => {
      const inside = name.endsWith('/') ? compare(folder + name) : [];
      // A folder with many changes, as after an install, is named in their place.
      if (inside.length > MAX_LISTED) return [folder + name];
      return inside.length > 0 || old?.get(name) === now?.get(name) ? inside : [folder + name];
    });
  };
  return [...compare(''), ...(before.isWhole && after.isWhole ? [] : [NOT_COMPARED])];
}

function unlessUnreadable<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
