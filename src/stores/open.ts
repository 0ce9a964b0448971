import { fileURLToPath } from 'node:url';
import { HaltwiseError } from '../core/base/errors.js';
import type { Store } from '../core/contracts/store.js';

export function isPostgres(address: string): boolean {
  return /^\s*postgres(ql)?:/i.test(address);
}

/** Undefined for what is no file's path. A mistyped URL may hold a password, which must not become a file's name. */
export function pathIn(address: string): string | undefined {
  const path = address.startsWith('file:///') ? fileURLToPath(address) : address;
  return isPostgres(path) || /^\s*$|^:memory:$|:\/\/|\bpassword\s*=|:[^/\\]+@/i.test(path) ? undefined : path;
}

/** Opens a `postgres://` URL or the path of a SQLite file, and fails now if the store cannot be used. */
export async function openStore(address: string): Promise<Store> {
  if (isPostgres(address)) return openPostgres(address);
  const path = pathIn(address);
  if (path === undefined) {
    throw new HaltwiseError(
      'CONFIG',
      'A store is the path of a file, such as runs.db, or a URL such as postgres://user:password@host/database.',
    );
  }
  const { sqliteStore } = await import('./sqlite/index.js');
  return sqliteStore(path);
}

async function openPostgres(url: string): Promise<Store> {
  const { postgresStore } = await import('./postgres/store.js');
  const store = postgresStore(url);
  try {
    await store.list({ limit: 1 });
    return store;
  } catch (error) {
    await store.close();
    throw error;
  }
}
