import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { HaltwiseError, messageOf } from '../../core/base/errors.js';
import { convertSmolLm, SOURCE_FILES } from './convert.js';
import { download, locate, Unreachable } from './download.js';
import { checkGguf } from './gguf.js';
import type { Terminal } from './progress.js';

export interface Entry {
  name: string;
  repo: string;
  file: string;
  /** The repository has no GGUF, so `file` is made from its checkpoint. */
  convert?: true;
  warning?: string;
}

/** What `local` tries, best first. These and the next are under the Apache 2.0 licence. */
export const CATALOG: readonly Entry[] = [
  { name: 'local/qwen3-1.7b', repo: 'unsloth/Qwen3-1.7B-GGUF', file: 'Qwen3-1.7B-Q4_K_M.gguf' },
  { name: 'local/qwen2.5-0.5b', repo: 'Qwen/Qwen2.5-0.5B-Instruct-GGUF', file: 'qwen2.5-0.5b-instruct-q4_k_m.gguf' },
  {
    name: 'local/smollm2-135m',
    repo: 'HuggingFaceTB/SmolLM2-135M-Instruct',
    file: 'SmolLM2-135M-Instruct-Q8_0.gguf',
    convert: true,
    warning:
      'It is a real model, but too small to solve much: expect wrong answers. --model local/smollm2-1.7b (3.4 GB) does better.',
  },
];

/** Too large a download to start unasked. */
const BY_NAME: readonly Entry[] = [
  {
    name: 'local/smollm2-1.7b',
    repo: 'HuggingFaceTB/SmolLM2-1.7B-Instruct',
    file: 'SmolLM2-1.7B-Instruct-Q8_0.gguf',
    convert: true,
  },
];

const ALTERNATIVES = 'Set HF_ENDPOINT to a mirror, or name a model with --model FILE.gguf or --model PROVIDER/NAME.';

/** `local` is the whole catalog, in order; `local/NAME` is that model and no other. */
export function candidatesFor(spec: string): readonly Entry[] {
  const known = [...CATALOG, ...BY_NAME];
  const entries = spec === 'local' ? CATALOG : known.filter(({ name }) => name === spec.toLowerCase());
  if (entries.length > 0) return entries;
  const names = known.map(({ name }) => name).join(', ');
  throw new HaltwiseError(
    'CONFIG',
    `Unknown embedded model "${spec}". Use local, ${names}, or a path ending in .gguf.`,
  );
}

/** The first candidate that is cached or can be downloaded. Each one passed over is announced, with the cause. */
export async function obtain(
  candidates: readonly Entry[],
  terminal: Terminal,
): Promise<{ name: string; path: string }> {
  const causes: string[] = [];
  let offline = /^(1|true|yes|on)$/i.test(process.env.HF_HUB_OFFLINE ?? '') ? 'HF_HUB_OFFLINE is set' : undefined;
  for (const entry of candidates) {
    const path = join(cacheFolder(), entry.file);
    try {
      if (!existsSync(path)) {
        if (offline) throw new Error(offline);
        await fetchEntry(entry, path, terminal);
      }
    } catch (error) {
      if (error instanceof HaltwiseError) throw error;
      if (error instanceof Unreachable) offline = error.message;
      const cause = messageOf(error) + (error instanceof Error && 'syscall' in error ? ' (see HALTWISE_CACHE)' : '');
      causes.push(cause);
      if (entry !== candidates.at(-1)) terminal.write(`Could not get ${entry.name}: ${cause}.\n`);
      continue;
    }
    if (causes.length > 0 || entry.warning) {
      terminal.write(
        `${[`Using ${entry.name}${causes.length > 0 ? ' instead' : ''}.`, entry.warning].join(' ').trim()}\n`,
      );
    }
    if (causes.length > 0) terminal.write(`Want a better one? ${ALTERNATIVES}\n`);
    return { name: entry.name, path };
  }
  const what = candidates.length > 1 ? 'any embedded model' : candidates[0]?.name;
  throw new HaltwiseError('CONFIG', `Could not get ${what}: ${[...new Set(causes)].join('; ')}. ${ALTERNATIVES}`);
}

async function fetchEntry(entry: Entry, path: string, terminal: Terminal): Promise<void> {
  const sources = `${path}.source`;
  const files = entry.convert ? SOURCE_FILES : [entry.file];
  for (const file of files) {
    const target = entry.convert ? join(sources, file) : path;
    if (existsSync(target)) continue;
    const remote = await locate(hubUrl(entry.repo, file));
    if (file === files.at(-1)) terminal.write(`Downloading ${entry.repo}, once, into ${cacheFolder()}\n`);
    await download(remote, target, terminal);
  }
  try {
    if (entry.convert) {
      terminal.write('Converting it to GGUF.\n');
      // A process that started at the same time may have finished first and removed the sources.
      await convertSmolLm(sources, path).catch((error: unknown) => {
        if (!existsSync(path)) throw error;
      });
    }
    await checkGguf(path);
  } catch (error) {
    await rm(path, { force: true });
    if (error instanceof Error && 'syscall' in error) throw error;
    throw new Error(`what was downloaded is not a usable model${entry.convert ? ` (${messageOf(error)})` : ''}`);
  } finally {
    await rm(sources, { recursive: true, force: true });
  }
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
