import { existsSync } from 'node:fs';
import { mkdir, readdir, rm, statfs } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { HaltwiseError, messageOf } from '../../core/base/errors.js';
import type { Entry } from './catalog.js';
import { convert, listFiles } from './convert.js';
import { download, locate, type RemoteFile, readFileSize, Unreachable } from './download.js';
import { checkGguf } from './gguf.js';
import { formatSize, isSet, type Terminal } from './terminal.js';

const ALTERNATIVES =
  'Set HF_ENDPOINT to a mirror, or name a model with --model local/NAME, --model FILE.gguf or --model PROVIDER/NAME.';

/** While it is converted, a checkpoint and its GGUF together take this many times the checkpoint's size. */
const ROOM_TO_CONVERT = { Q4_0: 1.3, Q8_0: 1.55 };

/** The person said no to a download, so no other is offered. */
class Declined extends Error {}

/** The first candidate that is cached or can be downloaded. Each one passed over is announced, with the cause. */
export async function obtain(
  candidates: readonly Entry[],
  terminal: Terminal,
): Promise<{ name: string; path: string }> {
  const causes = new Set<string>();
  let onlyCached = isSet(process.env.HF_HUB_OFFLINE) ? 'HF_HUB_OFFLINE is set' : undefined;
  for (const entry of candidates) {
    const path = join(cacheFolder(), entry.file);
    try {
      if (!existsSync(path)) {
        if (onlyCached) throw new Error(onlyCached);
        await fetchEntry(entry, path, terminal);
      }
    } catch (error) {
      if (error instanceof HaltwiseError) throw error;
      const cause = messageOf(error) + (isFileError(error) ? ' (see HALTWISE_CACHE)' : '');
      const isRepeat = onlyCached !== undefined && causes.size > 0;
      if (!isRepeat && entry !== candidates.at(-1)) terminal.write(`Could not get ${entry.name}: ${cause}.\n`);
      if (error instanceof Unreachable || error instanceof Declined) onlyCached = cause;
      causes.add(cause);
      continue;
    }
    const using = `Using ${entry.name}${causes.size > 0 ? ' instead' : ''}.`;
    if (entry.warning) terminal.write(`${using} ${entry.warning}\n${causes.size > 0 ? `${ALTERNATIVES}\n` : ''}`);
    else if (causes.size > 0) terminal.write(`${using}\n`);
    return { name: entry.name, path };
  }
  const what = candidates.length > 1 ? 'any embedded model' : candidates[0]?.name;
  throw new HaltwiseError('CONFIG', `Could not get ${what}: ${[...causes].join('; ')}. ${ALTERNATIVES}`);
}

/** Downloads the model's GGUF or, if the hub refuses that, its checkpoint. */
async function fetchEntry({ name, file, repo, checkpoint }: Entry, path: string, terminal: Terminal): Promise<void> {
  const sources = `${path}.source`;
  const wanted = new Map<string, RemoteFile>();
  try {
    if (repo) wanted.set(path, await locate(hubUrl(repo, file)));
  } catch (error) {
    if (!checkpoint || error instanceof Unreachable) throw error;
  }
  const recipe = wanted.size === 0 ? checkpoint : undefined;
  if (recipe) {
    for (const part of listFiles(recipe)) {
      if (!existsSync(join(sources, part))) wanted.set(join(sources, part), await locate(hubUrl(recipe.repo, part)));
    }
  }

  if (wanted.size > 0) {
    const bytes = [...wanted.values()].reduce((sum, { size }) => sum + size, 0);
    const size = bytes > 0 ? formatSize(bytes) : 'unknown size';
    await checkRoom(path, bytes * (recipe ? ROOM_TO_CONVERT[recipe.type] : 1));
    terminal.write(`${name} needs one download of ${size}, from ${recipe?.repo ?? repo} into ${dirname(path)}.\n`);
    if (recipe) terminal.write('It is then converted to a smaller file, and the download is deleted.\n');
    if ((await terminal.confirm?.('Download it?')) === false) throw new Declined('the download was declined');
    for (const [target, remote] of wanted) await download(remote, target, terminal);
  }

  try {
    if (recipe) {
      terminal.write(`Converting it to GGUF (${recipe.type}).\n`);
      // A process that started at the same time may have finished first and removed the sources.
      await convert(sources, recipe, path).catch((error: unknown) => {
        if (!existsSync(path)) throw error;
      });
    }
    await checkGguf(path);
  } catch (error) {
    await rm(path, { force: true });
    // The download is kept when the fault is the disk's, such as a lack of room.
    if (isFileError(error)) throw error;
    await rm(sources, { recursive: true, force: true });
    throw new Error(`what was downloaded is not a usable model${recipe ? ` (${messageOf(error)})` : ''}`);
  }
  await rm(sources, { recursive: true, force: true });
}

/** Refuses a download that would fill the disk. What earlier attempts left counts as room, since it is reused. */
async function checkRoom(path: string, needed: number): Promise<void> {
  const folder = dirname(path);
  await mkdir(folder, { recursive: true });
  const { bavail, blocks, bsize } = await statfs(folder);
  let room = bavail * bsize;
  for (const name of await readdir(folder, { recursive: true })) {
    const file = join(folder, name);
    if (file.startsWith(path) && file.endsWith('.part')) room += await readFileSize(file);
  }
  // Some network file systems report no size at all.
  if (blocks > 0 && room < needed)
    throw new Error(`it needs ${formatSize(needed)} in ${folder}, which has ${formatSize(room)} (see HALTWISE_CACHE)`);
}

function isFileError(error: unknown): boolean {
  return error instanceof Error && 'syscall' in error;
}

function hubUrl(repo: string, file: string): URL {
  const endpoint = process.env.HF_ENDPOINT?.trim() || 'https://huggingface.co';
  const address = `${endpoint.replace(/\/+$/, '')}/${repo}/resolve/main/${file}`;
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  throw new HaltwiseError(
    'CONFIG',
    'HF_ENDPOINT must start with https:// or http:// and hold no user name or password.',
  );
}

function cacheFolder(): string {
  const { HALTWISE_CACHE, XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  if (HALTWISE_CACHE) return resolve(HALTWISE_CACHE, 'models');
  const usual = process.platform === 'darwin' ? join(homedir(), 'Library', 'Caches') : join(homedir(), '.cache');
  return join(XDG_CACHE_HOME || (process.platform === 'win32' && LOCALAPPDATA) || usual, 'haltwise', 'models');
}
