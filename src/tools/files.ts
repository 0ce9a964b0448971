import { randomUUID } from 'node:crypto';
import { constants, existsSync, type Stats } from 'node:fs';
import { type FileHandle, lstat, mkdir, open, readlink, realpath, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { ToolError } from '../core/contracts/tool.js';
import { fileFailure, type Place, readErrno } from './paths.js';

/** Linux names each open file here, so a link swapped in after a path was checked cannot redirect us. */
export const OPEN_FILES = '/proc/self/fd';
const HAS_OPEN_FILES = process.platform === 'linux' && existsSync(OPEN_FILES);

/** What is at a place, if anything. */
export async function inspect(place: Place): Promise<Stats | undefined> {
  return lstat(place.real).catch((error: unknown) => {
    if (readErrno(error) === 'ENOENT') return undefined;
    throw fileFailure(error, place.name);
  });
}

/** Opens a regular file for the length of `use`. Never blocks on a pipe or opens a device. */
export async function withFile<Result>(
  place: Place,
  use: (file: FileHandle, stats: Stats) => Promise<Result>,
): Promise<Result> {
  let file: FileHandle | undefined;
  try {
    requireFile(await lstat(place.real), place);
    file = await open(place.real, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    await requireUnmoved(place.real, file);
    const stats = await file.stat();
    requireFile(stats, place);
    return await use(file, stats);
  } catch (error) {
    throw fileFailure(error, place.name);
  } finally {
    await file?.close();
  }
}

/** Replaces or creates a file in one step, with the mode and owner of `like`. If it throws, the file is as it was. */
export async function replaceFile(place: Place, bytes: Buffer, like: Stats | undefined): Promise<void> {
  try {
    await inFolder(dirname(place.real), async (folder) => {
      const draft = join(folder, `.haltwise-${randomUUID()}.tmp`);
      try {
        await writeDraft(draft, bytes, like);
        await rename(draft, join(folder, basename(place.real)));
      } catch (error) {
        await rm(draft, { force: true }).catch(() => {});
        throw error;
      }
    });
  } catch (error) {
    throw fileFailure(error, place.name);
  }
}

async function writeDraft(path: string, bytes: Buffer, like: Stats | undefined): Promise<void> {
  const file = await open(path, 'wx', like ? 0o600 : 0o666);
  try {
    await file.writeFile(bytes);
    if (like) {
      // Only root may give a file away.
      await file.chown(like.uid, like.gid).catch(() => {});
      await file.chmod(like.mode & 0o7777);
    }
    await file.sync();
  } finally {
    await file.close();
  }
}

/** Makes the folder if need be, and gives `use` a path that keeps meaning that very folder. */
async function inFolder(path: string, use: (pinned: string) => Promise<void>): Promise<void> {
  if (!existsSync(path)) {
    await inFolder(dirname(path), async (parent) => {
      await mkdir(join(parent, basename(path))).catch((error: unknown) => {
        if (readErrno(error) !== 'EEXIST') throw error;
      });
    });
  }
  const folder = HAS_OPEN_FILES ? await open(path, constants.O_RDONLY | constants.O_DIRECTORY) : undefined;
  try {
    await requireUnmoved(path, folder);
    await use(folder ? `${OPEN_FILES}/${folder.fd}` : path);
  } finally {
    await folder?.close();
  }
}

async function requireUnmoved(path: string, opened: FileHandle | undefined): Promise<void> {
  const actual = opened && HAS_OPEN_FILES ? await readlink(`${OPEN_FILES}/${opened.fd}`) : await realpath(path);
  if (actual === path) return;
  throw new ToolError({ code: 'PATH_CHANGED', message: 'The path changed while it was in use.', retryable: true });
}

function requireFile(stats: Stats, { name }: Place): void {
  if (stats.isFile()) return;
  const kind = stats.isDirectory() ? 'a folder' : 'a pipe, socket or device';
  throw new ToolError({ code: 'NOT_A_FILE', message: `${name} is ${kind}, not a file.` });
}
