// Which places the tools may use, and what the model is told when one cannot be used.

import { existsSync, realpathSync, statSync } from 'node:fs';
import { readlink, realpath } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { HaltwiseError, messageOf } from '../core/base/errors.js';
import { isToolError, ToolError } from '../core/contracts/tool.js';

/** Where the command line keeps its runs. The log holds approvals and hidden context, so no tool may touch it. */
export const STORE_FOLDER = '.haltwise';
const MAX_LINKS = 40;
/** What SQLite and the run store keep beside a database. */
const SIDE_FILE = /-(?:wal|shm|journal|lock-[\da-f]+(?:-interrupt)?)$/i;

export interface Place {
  /** Absolute, with every link resolved. It need not exist. */
  real: string;
  /** Relative to the working folder, with forward slashes. */
  name: string;
  /** The same, but as it was given, before links were resolved. */
  given: string;
}

export function workingFolder(cwd: string): string {
  try {
    if (statSync(cwd).isDirectory()) return realpathSync.native(cwd);
  } catch {
    // Reported below, like a path that is not a folder.
  }
  throw new HaltwiseError('CONFIG', `The working folder ${JSON.stringify(cwd)} is not a folder. Name one that exists.`);
}

export function contains(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** Where `path` really leads. Throws a ToolError unless the model may use that place in that way. */
export async function locate(root: string, path: string, purpose: 'read' | 'change'): Promise<Place> {
  if (path.includes('\0')) throw new ToolError({ code: 'BAD_PATH', message: 'A path cannot hold a NUL character.' });
  const real = await follow(resolve(root, path)).catch((error: unknown) => {
    throw fileFailure(error, path);
  });
  if (!contains(root, real)) {
    throw new ToolError({
      code: 'OUTSIDE_FOLDER',
      message: `${path} leads outside the working folder.`,
      hint: 'Use a path relative to the working folder.',
    });
  }
  const parts = relative(root, real).split(sep);
  // Some file systems ignore case, and Windows ignores trailing dots and spaces.
  const folded = parts.map((part) => part.toLowerCase().replace(/[. ]+$/, ''));
  if (folded.includes(STORE_FOLDER)) {
    throw new ToolError({ code: 'PROTECTED', message: `${path} belongs to the run store, which tools cannot use.` });
  }
  // A store elsewhere is known by its neighbours, unopened: closing a file drops every lock that this process has on it.
  if (['-wal', '-shm'].every((ending) => existsSync(real.replace(SIDE_FILE, '') + ending))) {
    throw new ToolError({
      code: 'PROTECTED',
      message: `${path} belongs to a database in use, which tools cannot use.`,
    });
  }
  if (purpose === 'change' && folded.includes('.git')) {
    throw new ToolError({
      code: 'PROTECTED',
      message: `${path} is one of git's own files.`,
      hint: 'Use git commands.',
    });
  }
  return { real, name: parts.join('/') || '.', given: relative(root, resolve(root, path)).split(sep).join('/') };
}

/** Like `realpath`, but also for a path that does not exist yet and a link that dangles. */
export async function follow(path: string, budget = { links: MAX_LINKS }): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    if (readErrno(error) !== 'ENOENT' || dirname(path) === path) throw error;
  }
  const parent = await follow(dirname(path), budget);
  const here = join(parent, basename(path));
  const target = await readlink(here).catch(() => undefined);
  if (target === undefined) return here;
  if (budget.links-- === 0) throw Object.assign(new Error('Too many links'), { code: 'ELOOP' });
  return follow(resolve(parent, target), budget);
}

const KNOWN: Record<string, [code: string, problem: string, hint?: string]> = {
  ENOENT: ['NOT_FOUND', 'does not exist', 'Read its folder, or search with an empty pattern and a glob.'],
  ENOTDIR: ['BAD_PATH', 'goes through a file as if it were a folder'],
  ELOOP: ['BAD_PATH', 'is a link that cannot be followed'],
  ENAMETOOLONG: ['BAD_PATH', 'is too long a name'],
  EACCES: ['NO_PERMISSION', 'is not open to this user'],
  EPERM: ['NO_PERMISSION', 'is not open to this user'],
  EROFS: ['NO_PERMISSION', 'is on a read-only file system'],
  ENOSPC: ['DISK_FULL', 'cannot be written, because the disk is full'],
};

export function readErrno(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** A file system error as the model should see it. Only for errors after which nothing has changed. */
export function fileFailure(error: unknown, name: string): ToolError {
  if (isToolError(error)) return error;
  const [code, problem, hint] = KNOWN[readErrno(error) ?? ''] ?? ['FILE_ERROR', `cannot be used: ${messageOf(error)}`];
  return new ToolError({ code, message: `${name} ${problem}.`, hint });
}
