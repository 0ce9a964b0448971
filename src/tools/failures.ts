import { messageOf } from '../core/base/errors.js';
import { isToolError, ToolError } from '../core/contracts/tool.js';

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

export function errnoOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** A file system error as the model should see it. Only for errors after which nothing has changed. */
export function fileFailure(error: unknown, name: string): ToolError {
  if (isToolError(error)) return error;
  const [code, problem, hint] = KNOWN[errnoOf(error) ?? ''] ?? ['FILE_ERROR', `cannot be used: ${messageOf(error)}`];
  return new ToolError({ code, message: `${name} ${problem}.`, hint });
}
