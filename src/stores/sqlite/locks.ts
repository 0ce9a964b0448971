import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import Libsql from 'libsql';
import type { Aborter } from '../../core/contracts/outcome.js';
import type { Lease } from '../../core/contracts/store.js';
import { digest } from '../sql/encoding.js';
import { createPoller } from '../watchers.js';
import { isBusy } from './errors.js';

// A run's writer holds the operating system's lock on an empty file beside the store. The kernel lets go of it the
// moment that the process dies, so nothing rests on process ids, which are reused and differ between containers.
// Node cannot lock a file, but SQLite can.

const INTERRUPT_EVERY_MS = 50;

/** The first three must be called inside a transaction, which puts them in one order. */
export interface Locks {
  take(key: string): Lease | undefined;
  /** Also clears away what a dead writer left. */
  isHeld(key: string): boolean;
  interrupt(key: string, aborter?: Aborter): boolean;
  /** How many this store holds. */
  count(): number;
  releaseAll(): Promise<void>;
}

export function createLocks(storePath: string): Locks {
  const leases = new Map<string, Lease>();
  const fileOf = (key: string): string => `${storePath}-lock-${digest(key)}`;
  const poller = createPoller(
    INTERRUPT_EVERY_MS,
    () => leases.size > 0,
    () => leases.forEach(deliverInterrupt),
  );

  function isHeld(key: string): boolean {
    const file = fileOf(key);
    if (!existsSync(file)) return false;
    const letGo = hold(file);
    letGo?.();
    return !letGo;
  }

  return {
    take(key) {
      const file = fileOf(key);
      const letGo = hold(file);
      if (!letGo) return undefined;
      remove(nameFlagFile(file));
      const lease: Lease = {
        async release() {
          if (leases.get(file) !== lease) return;
          leases.delete(file);
          letGo();
        },
      };
      leases.set(file, lease);
      poller.start();
      return lease;
    },
    isHeld,
    interrupt(key, aborter) {
      if (!isHeld(key)) return false;
      const file = fileOf(key);
      if (aborter?.role === 'operator' || !existsSync(nameFlagFile(file))) raiseFlag(file, aborter);
      const own = leases.get(file);
      if (own) queueMicrotask(() => deliverInterrupt(own, file));
      return true;
    },
    count: () => leases.size,
    async releaseAll() {
      await Promise.all([...leases.values()].map((lease) => lease.release()));
    },
  };
}

function nameFlagFile(file: string): string {
  return `${file}-interrupt`;
}

/** The flag holds who asked. It is renamed into place, so that the writer never reads half of it. */
function raiseFlag(file: string, aborter: Aborter | undefined): void {
  const draft = `${nameFlagFile(file)}-new`;
  try {
    writeFileSync(draft, aborter ? JSON.stringify(aborter) : '');
  } catch {
    // A full disk still has room for an empty file, and the run must stop even if it cannot learn who asked.
    writeFileSync(draft, '');
  }
  renameSync(draft, nameFlagFile(file));
}

function aborterIn(file: string): Aborter | undefined {
  try {
    return JSON.parse(readFileSync(nameFlagFile(file), 'utf8')) as Aborter;
  } catch {
    return undefined;
  }
}

function deliverInterrupt(lease: Lease, file: string): void {
  if (!lease.onInterrupt || !existsSync(nameFlagFile(file))) return;
  const aborter = aborterIn(file);
  remove(nameFlagFile(file));
  lease.onInterrupt(aborter);
}

/** Locks the file and gives the function that lets go, or undefined if another has it. */
function hold(file: string): (() => void) | undefined {
  const connection = new Libsql(file);
  try {
    connection.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
  } catch (error) {
    connection.close();
    if (isBusy(error)) return undefined;
    if (existsSync(file)) throw error;
    return hold(file);
  }
  if (!existsSync(file)) {
    // Its holder removed it after we had opened it, so nobody else would see our lock.
    connection.close();
    return hold(file);
  }
  return () => {
    remove(nameFlagFile(file));
    const removed = remove(file);
    connection.close();
    // Windows removes a file only when nobody has it open.
    if (!removed) remove(file);
  };
}

function remove(file: string): boolean {
  try {
    rmSync(file, { force: true });
    return true;
  } catch {
    return false;
  }
}
