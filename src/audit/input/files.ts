import { readdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { HaltwiseError, messageOf } from '../../core/base/errors.js';

export const STDIN = '-';

export interface InputFile {
  path: string;
  /** Unknown for a pipe. */
  size: number | undefined;
  /** Named by the user, rather than found in a folder. */
  named: boolean;
  /** Why it is not read. */
  skip?: string;
}

const SKIPPED_FOLDERS = new Set(['.git', 'node_modules']);

/** The files at these paths, each once. Links inside a folder are not followed: they may lead out of it. */
export async function listFiles(paths: readonly string[]): Promise<InputFile[]> {
  const files = new Map<string, InputFile>();
  const add = (file: InputFile): void => {
    const key = resolve(file.path);
    if (file.named || !files.has(key)) files.set(key, file);
  };

  async function walk(folder: string): Promise<void> {
    const entries = await readdir(folder, { withFileTypes: true });
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) {
        if (!SKIPPED_FOLDERS.has(entry.name)) await walk(path);
      } else if (entry.isFile()) {
        // One that has gone since is reported when it is opened.
        add({ path, size: (await stat(path).catch(() => undefined))?.size ?? 0, named: false });
      } else add({ path, size: 0, named: false, skip: entry.isSymbolicLink() ? 'a link' : 'not a regular file' });
    }
  }

  for (const path of paths) {
    try {
      const info = path === STDIN ? undefined : await stat(path);
      if (info?.isDirectory()) await walk(path);
      else add({ path, size: info?.isFile() ? info.size : undefined, named: true });
    } catch (error) {
      const where = (error as NodeJS.ErrnoException).path ?? path;
      throw new HaltwiseError('CONFIG', `Cannot read ${where}: ${explainFileError(error)}. Check the path.`, {
        cause: error,
      });
    }
  }
  return [...files.values()];
}

/** A file system error's cause, without its code and path. */
export function explainFileError(error: unknown): string {
  const message = messageOf(error);
  return /^E[A-Z]+: ([^,]+)/.exec(message)?.[1] ?? message;
}
