// Which files a command changed: the working folder is compared before and after it.

import { lstatSync } from 'node:fs';
import { isBookkeeping, unlessUnreadable, walk } from './walk.js';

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
  const isWhole = await walk(root, (folder, entries) => {
    const stamps = new Map<string, string>();
    folders.set(folder, stamps);
    for (const entry of entries) {
      if (isBookkeeping(entry)) continue;
      if (entry.isDirectory()) stamps.set(`${entry.name}/`, '');
      else stamps.set(entry.name, stampFile(`${root}/${folder}${entry.name}`));
    }
    return entries;
  });
  return { folders, isWhole };
}

function stampFile(path: string): string {
  const stats = unlessUnreadable(() => lstatSync(path));
  return `${stats?.ino} ${stats?.size} ${stats?.mtimeMs} ${stats?.ctimeMs}`;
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
