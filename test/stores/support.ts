import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { sqliteStore } from 'haltwise/sqlite';
import { onTestFinished, vi } from 'vitest';
import { runnable } from '../support/compiled.js';

export { put, said, summaryAt } from './logs.js';

export function scratchPath(name = 'runs.db') {
  const folder = mkdtempSync(join(tmpdir(), 'haltwise-store-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return join(folder, name);
}

export function openSqlite(path = scratchPath()) {
  const store = sqliteStore(path);
  onTestFinished(() => store.close());
  return store;
}

/** Whole numbers below a bound, the same on every run. */
export function seeded(seed: number) {
  let state = seed;
  return (bound: number) => {
    state = (state * 48_271) % 0x7fffffff;
    return state % bound;
  };
}

export function eventually<Result>(check: () => Result | Promise<Result>) {
  return vi.waitFor(check, { timeout: 45_000, interval: 25 });
}

export async function collect<Item>(items: AsyncIterable<Item>) {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

/** Runs a script in a process of its own, optionally under a wrapping command, and gathers the lines that it prints. */
export function startProcess(script: URL, args: string[], wrapper: string[] = []) {
  const [command = '', ...rest] = [...wrapper, process.execPath, runnable(script), ...args];
  const child = spawn(command, rest, { stdio: ['ignore', 'pipe', 'inherit'] });
  const lines: string[] = [];
  createInterface(child.stdout).on('line', (line) => lines.push(line));
  const ended = once(child, 'close').then(([code, signal]) => code ?? signal);
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await ended;
  });
  return { lines, ended, signal: (name: NodeJS.Signals) => child.kill(name) };
}

/** Takes a PostgreSQL store back to the tables of the first version, which had no index. */
export function toFirstVersion(schema: string) {
  const tables = ['index_turns', 'index_texts', 'index_todo', 'index_version', 'live_secret'];
  return `DROP TABLE ${tables.map((name) => `${schema}.${name}`)}; DROP FUNCTION ${schema}.append;
    DROP INDEX ${schema}.index_runs_by_owner; ALTER TABLE ${schema}.runs DROP round, ADD append_id uuid;
    ALTER TABLE ${schema}.events DROP append_id; ALTER TABLE ${schema}.leases DROP aborter;
    UPDATE ${schema}.store_version SET version = 1`;
}
