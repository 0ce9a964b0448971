// Which store a command uses: --store, else the agent file's own, else HALTWISE_STORE, else the working folder's.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Agent } from '../agent/types.js';
import { HaltwiseError, messageOf } from '../core/base/errors.js';
import type { Store } from '../core/contracts/store.js';
import { countTurns, longestWaiting } from '../stores/find.js';
import { memoryStore } from '../stores/memory.js';
import { openStore, pathIn } from '../stores/open.js';
import { loadAgent } from './agent-file.js';
import { fromOrigin, type PlaceFlags, workingFolder } from './flags.js';

export interface Place {
  store: Store;
  /** For people. It holds no password. */
  name: string;
  /** The `.haltwise` folder, when the store is the one kept there. */
  home?: string;
}

/** What to do about a file that is not there: `create` it on first use, or take it as `empty` until someone does. */
export type Missing = 'create' | 'empty';

export function findHome(flags: PlaceFlags): string {
  return join(workingFolder(flags), '.haltwise');
}

export function findAddress(flags: PlaceFlags): string | undefined {
  return flags.store ?? (process.env.HALTWISE_STORE?.trim() || undefined);
}

export async function openPlace(flags: PlaceFlags, agent: Agent | undefined, missing: Missing): Promise<Place> {
  if (flags.store === undefined && agent?.options.store) return { store: agent.store, name: "the agent's store" };
  const home = findHome(flags);
  const usual = join(home, 'runs.db');
  const address = findAddress(flags) ?? usual;
  // Anything but a plain path goes to PostgreSQL's store, which refuses a bad URL without quoting it.
  const given = pathIn(address);
  if (given === undefined) return { store: await openStore(address), name: 'the PostgreSQL store' };
  const path = fromOrigin(given);
  let opened: Promise<Store> | undefined;
  const open = async (): Promise<Store> => {
    if (dirname(path) === home && missing === 'create') makeHome(home);
    return await openStore(path);
  };
  const reach = async (): Promise<Store> => {
    if (missing === 'create' || existsSync(path)) opened ??= open();
    return (await opened) ?? memoryStore();
  };
  if (existsSync(path)) await reach();
  const close = async (): Promise<void> => (await opened?.catch(() => undefined))?.close();
  return { store: { ...onFirstUse(reach), close }, name: path, ...(path === usual && { home }) };
}

/** For the commands that need no agent, except to find its store. */
export async function withPlace<Result>(
  flags: PlaceFlags,
  missing: Missing,
  work: (place: Place) => Promise<Result>,
): Promise<Result> {
  process.chdir(workingFolder(flags));
  const agent = flags.agent === undefined || flags.store !== undefined ? undefined : await loadAgent(flags.agent);
  const place = await openPlace(flags, agent, missing);
  try {
    return await work(place);
  } finally {
    await place.store.close();
  }
}

export function noSuchRun(runId: string, { name }: Place): HaltwiseError {
  const advice = 'List the runs with "haltwise runs", or name their place with --store, --cwd or --agent.';
  return new HaltwiseError('RUN_NOT_FOUND', `There is no run ${JSON.stringify(runId)} in ${name}. ${advice}`);
}

export function makeHome(home: string): void {
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    if (!existsSync(join(home, '.gitignore'))) writeFileSync(join(home, '.gitignore'), '*\n');
  } catch (error) {
    throw new HaltwiseError('STORE', `Cannot keep runs in ${home} (${messageOf(error)}). Name a place with --store.`);
  }
}

/** A request that is refused before it reaches the store then leaves no file behind. */
function onFirstUse(store: () => Promise<Store>): Omit<Store, 'close'> {
  return {
    append: async (...args) => (await store()).append(...args),
    read: async (...args) => (await store()).read(...args),
    summary: async (runId) => (await store()).summary(runId),
    list: async (query) => (await store()).list(query),
    stats: async (query = {}) => countTurns(await store(), query),
    inbox: async (query = {}) => longestWaiting(await store(), query),
    delete: async (filter) => (await store()).delete(filter),
    lock: async (runId) => (await store()).lock(runId),
    interrupt: async (...args) => (await store()).interrupt(...args),
    watch(runId, onAppend) {
      // A store that cannot be opened says so to whoever reads it.
      const watching = store()
        .then((real) => real.watch(runId, onAppend))
        .catch(() => undefined);
      return () => void watching.then((stop) => stop?.());
    },
  };
}
