import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { messageOf } from '../../core/base/errors.js';
import { Cursor } from './cursor.js';
import type { OnProblem } from './limits.js';

/** How much of a file its compression, encoding and syntax are told from. */
const HEAD_BYTES = 64 * 1024;

/** A cursor over the content as UTF-8, with its head read. A stream that fails is reported, and ends there. */
export async function decode(chunks: AsyncIterable<Buffer>, onProblem: OnProblem): Promise<Cursor> {
  let cursor = await peek(chunks);
  if (cursor.ahead[0] === 0x1f && cursor.ahead[1] === 0x8b) cursor = await peek(gunzip(cursor, onProblem));
  const encoding = await encodingOf(cursor.ahead.subarray(0, HEAD_BYTES));
  return encoding ? peek(transcode(cursor, encoding)) : cursor;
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

/** Undefined for UTF-8, and for what is not text. */
async function encodingOf(head: Buffer): Promise<string | undefined> {
  const mark = head.toString('hex', 0, 4);
  if (mark === 'fffe0000' || mark === '0000feff') return 'utf-32';
  if (/^(fffe|(?!00)..00..00)/.test(mark)) return 'utf-16le';
  if (/^(feff|00(?!00)..00..)/.test(mark)) return 'utf-16be';
  if (head.includes(0)) return undefined;

  const text = new TextDecoder().decode(head, { stream: true });
  if (!text.includes('\ufffd')) return undefined;
  const invalid = text.split('\ufffd').length - 1 - (head.toString('latin1').split('\xef\xbf\xbd').length - 1);
  const valid = text.replace(/[\p{ASCII}\ufffd]+/gu, '').length;
  if (invalid <= valid) return undefined;
  const [{ analyse }, { default: iconv }] = await Promise.all([import('chardet'), import('iconv-lite')]);
  return analyse(head).find(({ name }) => !name.startsWith('UTF') && iconv.encodingExists(name))?.name;
}

async function* transcode(cursor: Cursor, encoding: string): AsyncGenerator<Buffer> {
  const { default: iconv } = await import('iconv-lite');
  const decoder = iconv.getDecoder(encoding as 'utf8');
  // A surrogate pair that two chunks share must be encoded whole.
  let held = '';
  for await (const chunk of cursor.rest()) {
    const text = held + decoder.write(chunk);
    held = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : '';
    yield Buffer.from(held ? text.slice(0, -1) : text);
  }
  yield Buffer.from(held + (decoder.end() ?? ''));
}
