import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { messageOf } from '../../core/base/errors.js';
import { decoderFor, detectEncoding, type Encoding, UTF8 } from '../../tools/encoding.js';
import { Cursor } from './cursor.js';
import type { OnProblem } from './limits.js';

/** How much of a file its compression, encoding and syntax are told from. */
const HEAD_BYTES = 64 * 1024;

/** A cursor over the content, unzipped, with its head read. A stream that fails is reported, and ends there. */
export async function unzipped(chunks: AsyncIterable<Buffer>, onProblem: OnProblem): Promise<Cursor> {
  const cursor = await peek(chunks);
  return cursor.ahead[0] === 0x1f && cursor.ahead[1] === 0x8b ? peek(gunzip(cursor, onProblem)) : cursor;
}

/** A cursor over the same text as UTF-8. What is not text stays as it is. */
export async function asUtf8(cursor: Cursor): Promise<Cursor> {
  const encoding = detectEncoding(cursor.ahead.subarray(0, HEAD_BYTES), cursor.ahead.length >= HEAD_BYTES) ?? UTF8;
  return encoding.name === UTF8.name ? cursor : peek(transcode(cursor, encoding));
}

async function peek(chunks: AsyncIterable<Buffer>): Promise<Cursor> {
  const cursor = new Cursor(chunks);
  await cursor.more(HEAD_BYTES);
  return cursor;
}

async function* gunzip(cursor: Cursor, onProblem: OnProblem): AsyncGenerator<Buffer> {
  const unzip = createGunzip({ chunkSize: HEAD_BYTES });
  try {
    yield* pipeline(Readable.from(cursor.rest(), { highWaterMark: 1 }), unzip, () => {});
  } catch (error) {
    onProblem(undefined, `the gzip data is damaged (${messageOf(error)}); the rest of the file was not read`);
  }
}

async function* transcode(cursor: Cursor, encoding: Encoding): AsyncGenerator<Buffer> {
  const decoder = decoderFor(encoding);
  cursor.advance(encoding.bom.length);
  // A surrogate pair that two chunks share must be encoded whole.
  let held = '';
  for await (const chunk of cursor.rest()) {
    const text = held + decoder.write(chunk);
    held = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : '';
    yield Buffer.from(held ? text.slice(0, -1) : text);
  }
  yield Buffer.from(held + (decoder.end() ?? ''));
}
