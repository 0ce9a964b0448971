import { HaltwiseError, messageOf } from '../../core/base/errors.js';
import { damaged } from '../sql/encoding.js';

const BUSY = /SQLITE_BUSY|database is locked/;
const FULL = /SQLITE_FULL|ENOSPC|EDQUOT|disk is full/;
const DISK_ERROR = /SQLITE_IOERR|disk I\/O error/;

/** libsql gives some failures a code and others only a message. */
function describeError(error: unknown): string {
  return `${(error as { code?: unknown }).code} ${messageOf(error)}`;
}

export function isBusy(error: unknown): boolean {
  return !(error instanceof HaltwiseError) && BUSY.test(describeError(error));
}

/** Takes an error that `explain` gave. SQLite reports some writes to a full disk as disk errors. */
export function mayBeFull(error: unknown): boolean {
  const { cause } = error as Error;
  return cause !== undefined && [FULL, DISK_ERROR].some((sign) => sign.test(describeError(cause)));
}

export function foreign(path: string): HaltwiseError {
  return new HaltwiseError('STORE', `${path} is not a Haltwise store, or is damaged. Give the store another path.`);
}

export function cutOff(path: string): HaltwiseError {
  return new HaltwiseError(
    'STORE',
    `The store ${path} is in use, but its -wal file was removed. Restart this process, and let nothing in it read, copy or remove the store's files.`,
  );
}

export function explain(error: unknown, path: string): HaltwiseError {
  if (error instanceof HaltwiseError) return error;
  const text = describeError(error);
  if (/SQLITE_NOTADB|not a database/.test(text)) return foreign(path);
  if (/SQLITE_CORRUPT|malformed|no such (table|column)/.test(text)) return damaged(path);
  return new HaltwiseError('STORE', `The store ${path} ${trouble(text) ?? `failed: ${messageOf(error)}`}`, {
    cause: error,
  });
}

function trouble(text: string): string | undefined {
  if (FULL.test(text)) {
    return 'cannot grow: the disk is full. Nothing stored was lost; free some space and resume.';
  }
  if (DISK_ERROR.test(text)) {
    return 'met a disk error: the disk may be full or failing. Check it, then resume.';
  }
  if (BUSY.test(text)) return 'is held by another process. End that process or its transaction, then try again.';
  if (/SQLITE_(READONLY|CANTOPEN)|EACCES|EROFS|EPERM|ENOTDIR|EEXIST|readonly|[uU]nable to open/.test(text)) {
    return 'cannot be opened for writing. Give the path of a file in a folder that you may write to.';
  }
  return undefined;
}
