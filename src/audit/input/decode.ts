// Turns a file's bytes into a stream of text.
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import iconv from 'iconv-lite';
import { messageOf } from '../../core/base/errors.js';
import { guessEncoding } from '../../tools/encoding.js';
import type { OnProblem } from './limits.js';

/** How much of a file its compression, encoding and syntax are told from. */
export const HEAD_SIZE = 64 * 1024;

/** A stream whose start has been looked at. `chunks` still gives all of it. */
export interface Peeked<Chunk> {
  head: Chunk[];
  /** The head is all there is. */
  isWhole: boolean;
  chunks: AsyncIterable<Chunk>;
}

/** Reads on until the head has `size` bytes or characters. */
export async function peek<Chunk extends string | Buffer>(
  source: AsyncIterable<Chunk>,
  size = HEAD_SIZE,
): Promise<Peeked<Chunk>> {
  const iterator = source[Symbol.asyncIterator]();
  const head: Chunk[] = [];
  let length = 0;
  while (length < size) {
    const next = await iterator.next();
    if (next.done) break;
    head.push(next.value);
    length += next.value.length;
  }
  async function* chunks(): AsyncGenerator<Chunk> {
    yield* head;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  return { head, isWhole: length < size, chunks: chunks() };
}

/** The content, unzipped. A stream that fails is reported, and ends there. */
export async function unzip(source: AsyncIterable<Buffer>, onProblem: OnProblem): Promise<Peeked<Buffer>> {
  const bytes = await peek(source);
  async function* gunzip(): AsyncGenerator<Buffer> {
    try {
      yield* pipeline(
        Readable.from(bytes.chunks, { highWaterMark: 1 }),
        createGunzip({ chunkSize: HEAD_SIZE }),
        () => {},
      );
    } catch (error) {
      onProblem(undefined, `the gzip data is damaged (${messageOf(error)}); the rest of the file was not read`);
    }
  }
  return Buffer.concat(bytes.head, 2).toString('hex') === '1f8b' ? peek(gunzip()) : bytes;
}

/** `onDoubt` is told if the text may have been misread, because the file is not Unicode. */
export async function* decode({ head, isWhole, chunks }: Peeked<Buffer>, onDoubt: () => void): AsyncGenerator<string> {
  const start = Buffer.concat(head);
  // The head may end in the middle of a character.
  const encoding = guessEncoding(isWhole ? start : start.subarray(0, start.findLastIndex((byte) => byte < 0x30) + 1));
  if (!encoding.startsWith('UTF')) onDoubt();
  const decoder = iconv.getDecoder(encoding as iconv.Encoding);
  for await (const chunk of chunks) {
    const text = decoder.write(chunk);
    if (encoding === 'UTF-8' && text.includes('\ufffd', 1) && !chunk.includes('\ufffd')) onDoubt();
    yield text;
  }
  yield decoder.end() ?? '';
}
