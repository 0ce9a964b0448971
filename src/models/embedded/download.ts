import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, open, readdir, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../core/base/errors.js';
import { type ProgressBar, progressBar, type Terminal } from './terminal.js';

const CONNECT_SECONDS = 10;
const SILENCE_SECONDS = 60;
/** Attempts in a row that may bring nothing before the download is given up. */
const ATTEMPTS = 3;

/** The hub did not answer at all, so asking it for another model is pointless. */
export class Unreachable extends Error {}

export interface RemoteFile {
  url: URL;
  /** 0 when the hub does not say. */
  size: number;
  /** Changes with the content, so that parts of two versions are never joined. */
  version: string;
  sha256: string | undefined;
}

/** Asks the hub about a file. Errors name the host alone, because a mirror's address may hold a secret. */
export async function locate(url: URL): Promise<RemoteFile> {
  const head = (redirect: 'manual' | 'follow'): Promise<Response> =>
    fetch(url, {
      method: 'HEAD',
      redirect,
      headers: { 'accept-encoding': 'identity' },
      signal: AbortSignal.timeout(patience('HF_HUB_ETAG_TIMEOUT', CONNECT_SECONDS)),
    }).catch((error: unknown) => {
      throw new Unreachable(`${url.host} cannot be reached (${explainError(error)})`);
    });
  // The checksum of a large file is on the hub's redirect, not on the storage server's answer.
  const first = await head('manual');
  const last = first.headers.has('location') ? await head('follow') : first;
  if (!last.ok) throw new Error(`${url.host} answered ${last.status}`);
  const sha256 = /\b[0-9a-f]{64}\b/.exec(first.headers.get('x-linked-etag') ?? '')?.[0];
  const size = Number(last.headers.get('content-length') ?? first.headers.get('x-linked-size'));
  const version = createHash('sha256').update(`${size} ${sha256 ?? last.headers.get('etag')}`);
  return { url, size, sha256, version: version.digest('hex').slice(0, 12) };
}

/** `target` appears whole or not at all. What a broken attempt fetched is kept, and the next one goes on from there. */
export async function download(remote: RemoteFile, target: string, terminal: Terminal): Promise<void> {
  await mkdir(dirname(target), { recursive: true });
  const part = await claimPart(target, remote.version);
  const bar = progressBar(terminal, remote.size);
  try {
    for (let fruitless = 0, most = 0; ; ) {
      try {
        await fetchRest(remote, part, bar);
        break;
      } catch (error) {
        if (error instanceof Error && 'syscall' in error) throw error;
        const have = await readFileSize(part);
        fruitless = have > most ? 0 : fruitless + 1;
        most = Math.max(most, have);
        if (fruitless === ATTEMPTS)
          throw new Error(`the download from ${remote.url.host} broke off (${explainError(error)})`);
        await sleep(250 * 2 ** fruitless);
      }
    }
  } finally {
    bar.close();
  }
  if (!(await isIntact(part, remote))) {
    await rm(part);
    throw new Error(`the file from ${remote.url.host} does not match its published size and checksum`);
  }
  await rename(part, target);
}

/** Each process writes a part of its own. It takes over one that a dead process left, by renaming it. */
async function claimPart(target: string, version: string): Promise<string> {
  const mine = `${target}.${version}.${process.pid}.part`;
  for (const name of await readdir(dirname(target))) {
    const [, file, itsVersion, pid] = /^(.+)\.(\w+)\.(\d+)\.part$/.exec(name) ?? [];
    if (file !== basename(target) || isAlive(Number(pid))) continue;
    const orphan = join(dirname(target), name);
    // Another process may claim it first.
    await (itsVersion === version ? rename(orphan, mine) : rm(orphan)).catch(() => {});
  }
  return mine;
}

async function fetchRest(remote: RemoteFile, part: string, bar: ProgressBar): Promise<void> {
  let have = remote.size > 0 ? await readFileSize(part) : 0;
  if (have > 0 && have >= remote.size) return;
  const stop = new AbortController();
  const silence = setTimeout(
    () => stop.abort(new Error('nothing came in time')),
    patience('HF_HUB_DOWNLOAD_TIMEOUT', SILENCE_SECONDS),
  );
  try {
    const headers = { 'accept-encoding': 'identity', ...(have > 0 && { range: `bytes=${have}-` }) };
    const response = await fetch(remote.url, { headers, signal: stop.signal });
    if (!response.ok || !response.body) throw new Error(`status ${response.status}`);
    if (response.status !== 206) have = 0;
    const file = await open(part, have > 0 ? 'a' : 'w');
    try {
      for await (const chunk of response.body) {
        await file.writeFile(chunk);
        have += chunk.length;
        bar.update(have);
        silence.refresh();
      }
      await file.sync();
    } finally {
      await file.close();
    }
    if (have < remote.size) throw new Error('it ended early');
  } finally {
    clearTimeout(silence);
    stop.abort();
  }
}

async function isIntact(path: string, { size, sha256 }: RemoteFile): Promise<boolean> {
  if (size > 0 && (await readFileSize(path)) !== size) return false;
  if (sha256 === undefined) return true;
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest('hex') === sha256;
}

export async function readFileSize(path: string): Promise<number> {
  return (await stat(path).catch(() => undefined))?.size ?? 0;
}

/** In milliseconds, and at most a day. A slow mirror is given more time with the variables of the hub's own client. */
function patience(variable: string, leastSeconds: number): number {
  return Math.round(1000 * Math.min(86_400, Math.max(leastSeconds, Number(process.env[variable]) || 0)));
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

function explainError(error: unknown): string {
  const { name, cause } = error as Error & { cause?: NodeJS.ErrnoException };
  return name === 'TimeoutError' ? 'no answer in time' : (cause?.code ?? messageOf(cause ?? error));
}
