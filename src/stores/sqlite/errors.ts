import { HaltwiseError, messageOf } from '../../core/base/errors.js';
import { damaged } from '../encoding.js';

const BUSY = /SQLITE_BUSY|database is locked/;

/** libsql gives some failures a code and others only a message. */
function textOf(error: unknown): string {
  return `${(error as { code?: unknown }).code} ${messageOf(error)}`;
}

export function isBusy(error: unknown): boolean {
  return !(error instanceof HaltwiseError) && BUSY.test(textOf(error));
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
  const text = textOf(error);
  if (/SQLITE_NOTADB|not a database/.test(text)) return foreign(path);
  if (/SQLITE_CORRUPT|malformed|no such (table|column)/.test(text)) return damaged(path);
  return new HaltwiseError('STORE', `The store ${path} ${trouble(text) ?? `failed: ${messageOf(error)}`}`, {
    cause: error,
  });
}

function trouble(text: string): string | undefined {
  if (/SQLITE_FULL|ENOSPC|EDQUOT|disk is full/.test(text)) {
    return 'cannot grow: the disk is full. Nothing stored was lost; free some space and resume.';
  }
  if (/SQLITE_IOERR|disk I\/O error/.test(text)) {
    return 'met a disk error: the disk may be full or failing. Check it, then resume.';
  }
  if (BUSY.test(text)) return 'is held by another process. End that process or its transaction, then try again.';
  if (/SQLITE_(READONLY|CANTOPEN)|EACCES|EROFS|EPERM|ENOTDIR|EEXIST|readonly|[uU]nable to open/.test(text)) {
    return 'cannot be opened for writing. Give the path of a file in a folder that you may write to.';
  }
  return undefined;
}
