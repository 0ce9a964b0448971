import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { beforeEach, expect, test, vi } from 'vitest';
import { CATALOG, candidatesFor } from '../../src/models/embedded/catalog.js';
import { locate } from '../../src/models/embedded/download.js';
import { obtain } from '../../src/models/embedded/obtain.js';
import { confirm, progressBar } from '../../src/models/embedded/terminal.js';
import { checkpoint, gguf } from './checkpoint.js';

const [best, fallback, , smaller, last] = CATALOG;
const SPLIT = checkpoint({}, [...fallback.checkpoint.weights]);
const MODEL = await gguf(400_000);

let hub: {
  files: Record<string, Buffer>;
  gets: string[];
  breakAt?: number;
  noRanges?: true;
  corrupt?: true;
  size?: number;
};
let server: ReturnType<typeof createServer>;
let cache: string;
let said: string;
const get = (spec = 'local', confirm = undefined) =>
  obtain(candidatesFor(spec), { write: (text) => (said += text), confirm });
const seed = ({ file }) => {
  mkdirSync(cache, { recursive: true });
  writeFileSync(join(cache, file), MODEL);
};

// Like the real hub, it redirects to a storage address and puts the checksum on the redirect.
beforeEach(async () => {
  hub = { files: {}, gets: [] };
  said = '';
  server = createServer((request, response) => {
    const name = request.url.split('/').at(-1);
    const file = hub.files[name];
    if (!file) return response.writeHead(403).end();
    if (request.url.startsWith('/mirror/') && request.url.includes('/resolve/main/')) {
      const sha256 = createHash('sha256').update(file).digest('hex');
      return response.writeHead(302, { location: `/storage/${name}`, 'x-linked-etag': `"${sha256}"` }).end();
    }
    const from = hub.noRanges ? 0 : Number(/\d+/.exec(request.headers.range ?? '0'));
    response.writeHead(from > 0 ? 206 : 200, { 'content-length': hub.size ?? file.length - from });
    if (request.method === 'HEAD') return response.end();
    hub.gets.push(`${name} from ${from}`);
    if (hub.breakAt === undefined) return response.end(hub.corrupt ? Buffer.alloc(file.length) : file.subarray(from));
    response.write(file.subarray(from, hub.breakAt), () => setTimeout(() => response.destroy(), 200));
    hub.breakAt = undefined;
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const folder = mkdtempSync(join(tmpdir(), 'haltwise-'));
  cache = join(folder, 'models');
  vi.stubEnv('HF_ENDPOINT', `http://127.0.0.1:${server.address().port}/mirror/`);
  vi.stubEnv('HF_HUB_OFFLINE', '');
  vi.stubEnv('HALTWISE_CACHE', folder);
  return () => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
    rmSync(folder, { recursive: true });
  };
});

test('the default is downloaded once, and then needs no hub', async () => {
  hub.files[best.file] = MODEL;
  const { name, path } = await get();
  expect(name).toBe(best.name);
  expect(readFileSync(path).equals(MODEL)).toBe(true);
  expect(readdirSync(cache)).toEqual([best.file]);

  server.close().closeAllConnections();
  said = '';
  expect(await get()).toEqual({ name, path });
  expect(said).toBe('');
});

test('a smaller model is announced with the cause', async () => {
  hub.files[smaller.file] = MODEL;
  expect((await get()).name).toBe(smaller.name);
  expect(said).toMatch(/^Could not get local\/qwen3-1.7b: 127.0.0.1:\d+ answered 403\.\n/);
  expect(said).toContain('Using local/qwen2.5-0.5b instead.');
});

test("a fallback's GGUF is preferred to its checkpoint", async () => {
  hub.files = { ...SPLIT, [fallback.file]: MODEL };
  expect((await get()).name).toBe(fallback.name);
  expect(hub.gets).toEqual([`${fallback.file} from 0`]);
});

test('without a GGUF the fallback is made from its checkpoint, although the smallest model is cached', async () => {
  seed(last);
  hub.files = SPLIT;
  expect((await get()).name).toBe(fallback.name);
  expect(readdirSync(cache).sort()).toEqual([last.file, fallback.file].sort());

  hub.gets = [];
  expect((await get()).name).toBe(fallback.name);
  expect(hub.gets).toEqual([]);
});

test.each(['qwen3-1.7b', 'qwen2.5-0.5b', 'smollm2-135m', 'smollm2-1.7b', 'granite-3.3-2b', 'SmolLM3-3B'])(
  'local/%s names one model',
  (name) => expect(candidatesFor(`local/${name}`)).toMatchObject([{ name: `local/${name.toLowerCase()}` }]),
);

test('the size of all the files is said, and the person is asked, before any is downloaded', async () => {
  Object.assign(hub, { files: SPLIT, size: 2e6 });
  const ask = vi.fn(async () => {
    expect(said).toContain('needs one download of 10 MB');
    return false;
  });
  await expect(get('local', ask)).rejects.toThrow(/the download was declined.*--model/);
  expect(ask).toHaveBeenCalledTimes(1);
  expect(hub.gets).toEqual([]);
});

test('a no leaves the best cached model, and a yes downloads', async () => {
  seed(smaller);
  hub.files[best.file] = MODEL;
  expect((await get('local', async () => false)).name).toBe(smaller.name);
  expect((await get('local', async () => true)).name).toBe(best.name);
});

test.each([
  ['\n', true],
  ['Y\r\n', true],
  ['what?\nno\n', false],
  ['', false],
])('typing %j at the question is %s', async (typed, expected) => {
  expect(await confirm('Download it?', Readable.from([typed]), { write() {} })).toBe(expected);
});

test('a model that the disk cannot hold is not downloaded', async () => {
  Object.assign(hub, { files: { [best.file]: MODEL }, size: 9e15 });
  await expect(get(best.name)).rejects.toThrow(/it needs [\d.]+ GB in .*HALTWISE_CACHE/);
  expect(hub.gets).toEqual([]);
});

test('the last resort is converted, called too small, and still found when the hub is down', async () => {
  hub.files = checkpoint();
  expect((await get()).name).toBe(last.name);
  expect(said).toContain('too small to solve much');
  expect(readdirSync(cache)).toEqual([last.file]);

  server.close().closeAllConnections();
  expect((await get()).name).toBe(last.name);
  expect(said).toContain('cannot be reached');
});

test('the large checkpoint is fetched only by name', async () => {
  hub.files = checkpoint();
  expect(candidatesFor('local').map(({ name }) => name)).not.toContain('local/smollm2-1.7b');
  expect((await get('local/smollm2-1.7b')).name).toBe('local/smollm2-1.7b');
  expect(said).toContain('from HuggingFaceTB/SmolLM2-1.7B-Instruct');
});

test('a cached fallback gives way once the default can be had', async () => {
  hub.files[smaller.file] = MODEL;
  await get();
  hub.files[best.file] = MODEL;
  expect((await get()).name).toBe(best.name);
});

test('with no model to be had, the error says why and how to name one', async () => {
  await expect(get()).rejects.toMatchObject({
    code: 'CONFIG',
    message: expect.stringMatching(/^Could not get any embedded model: \S+ answered 403\. .*--model FILE\.gguf.*$/),
  });
});

test('a model asked for by name has no fallback', async () => {
  hub.files[smaller.file] = MODEL;
  await expect(get(best.name)).rejects.toThrow(`Could not get ${best.name}`);
});

test('HF_HUB_OFFLINE keeps off the network', async () => {
  hub.files[best.file] = MODEL;
  vi.stubEnv('HF_HUB_OFFLINE', '1');
  await expect(get()).rejects.toThrow('HF_HUB_OFFLINE is set');
  expect(hub.gets).toEqual([]);
});

test('a bad HF_ENDPOINT is refused without being echoed', async () => {
  for (const endpoint of ['secret', process.env.HF_ENDPOINT.replace('//', '//me:secret@')]) {
    vi.stubEnv('HF_ENDPOINT', endpoint);
    await expect(get()).rejects.toThrow(/^HF_ENDPOINT must(?!.*secret)/);
  }
});

test.each([
  ['goes on where it broke', {}, /from [1-9]/],
  ['starts again where the hub has no ranges', { noRanges: true }, /from 0/],
])('a broken download %s', async (_name, options, second) => {
  Object.assign(hub, { files: { [best.file]: MODEL }, breakAt: 150_000 }, options);
  expect(readFileSync((await get()).path).equals(MODEL)).toBe(true);
  expect(hub.gets).toEqual([`${best.file} from 0`, expect.stringMatching(second)]);
});

test("a killed process's part is taken over, and a part of an older file is dropped", async () => {
  hub.files[best.file] = MODEL;
  const { version } = await locate(new URL(`${process.env.HF_ENDPOINT}${best.repo}/resolve/main/${best.file}`));
  const { pid } = spawnSync(process.execPath, ['-e', '']);
  mkdirSync(cache);
  writeFileSync(join(cache, `${best.file}.${version}.${pid}.part`), MODEL.subarray(0, 1234));
  writeFileSync(join(cache, `${best.file}.older.${pid}.part`), 'stale');
  expect(readFileSync((await get()).path).equals(MODEL)).toBe(true);
  expect(hub.gets).toEqual([`${best.file} from 1234`]);
  expect(readdirSync(cache)).toEqual([best.file]);
});

test.each([
  ['wrong bytes', { files: { [best.file]: MODEL }, corrupt: true }, 'checksum'],
  ['a web page', { files: { [best.file]: Buffer.from('<h1>Sign in</h1>') } }, 'not a usable model'],
])('%s never enters the cache', async (_name, options, cause) => {
  Object.assign(hub, options);
  await expect(get(best.name)).rejects.toThrow(cause);
  expect(readdirSync(cache)).toEqual([]);
});

test('progress is a bar on a terminal and a few plain lines in a pipe', () => {
  const draw = (isTTY) => {
    let text = '';
    const bar = progressBar({ isTTY, write: (more) => (text += more) }, 1.1e9);
    for (let done = 1e6; done <= 1.1e9; done += 1e6) bar.update(done);
    bar.close();
    return text;
  };
  vi.stubEnv('TERM', 'xterm');
  expect(draw(true)).toContain('░ 0% of 1.10 GB');
  expect(draw(false)).toMatch(/^( +\d+% of 1\.10 GB\n){6}$/);
});
