import type { Stats } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import iconv from 'iconv-lite';
import { ToolError } from '../core/contracts/tool.js';
import { guessEncoding } from './encoding.js';
import { withFile } from './files.js';
import type { Place } from './paths.js';

/** A file up to this size is held whole, and can be changed. A larger one is only streamed. */
export const WHOLE_FILE_BYTES = 8 * 2 ** 20;
const CHUNK_BYTES = 2 ** 16;

export type LineEnd = '\n' | '\r\n' | '\r';

export interface TextFile {
  text: string;
  encoding: string;
  /** The byte-order mark that stands before `text`; empty if there is none. */
  mark: string;
  /** The commonest line end; undefined in a file with none. */
  lineEnd: LineEnd | undefined;
  /** Whether encoding `text` gives back the very same bytes. */
  lossless: boolean;
  stats: Stats;
}

export interface TextStream {
  encoding: string;
  size: number;
  /** The text in pieces, with every line end as `\n`. */
  chunks: AsyncIterable<string>;
}

export async function loadText(place: Place): Promise<TextFile> {
  return withFile(place, async (file, stats) => {
    if (stats.size > WHOLE_FILE_BYTES) {
      throw new ToolError({
        code: 'TOO_LARGE',
        message: `${place.name} is ${showSize(stats.size)}; files over ${showSize(WHOLE_FILE_BYTES)} cannot be changed.`,
        hint: 'Use a command.',
      });
    }
    const bytes = await file.readFile();
    const encoding = guessEncoding(bytes);
    const whole = requireText(iconv.decode(bytes, encoding, { stripBOM: false }), place, stats.size);
    const mark = whole.startsWith('\ufeff') ? '\ufeff' : '';
    const lossless = iconv.encode(whole, encoding).equals(bytes);
    return { text: whole.slice(mark.length), encoding, mark, lineEnd: detectLineEnd(whole), lossless, stats };
  });
}

/** Reads a text file of any size in constant memory. */
export async function streamText<Result>(place: Place, use: (stream: TextStream) => Promise<Result>): Promise<Result> {
  return withFile(place, async (file, { size }) => {
    const start = await readAt(file, 0, Math.min(size, WHOLE_FILE_BYTES));
    // The start of a larger file is cut at a line, since half a character is not valid UTF-8.
    const encoding = guessEncoding(start.length < size ? start.subarray(0, start.lastIndexOf('\n') + 1) : start);
    const lineEnd = detectLineEnd(requireText(iconv.decode(start.subarray(0, CHUNK_BYTES), encoding), place, size));
    return use({ encoding, size, chunks: readChunks(file, encoding, lineEnd) });
  });
}

/** `text` with `\n` for each line end. A lone `\r` is a line end only in a file that has no other kind. */
export function withNewlines(text: string, lineEnd: LineEnd | undefined): string {
  return text.replace(lineEnd === '\r' ? /\r\n?/g : /\r\n/g, '\n');
}

export function withLineEnds(text: string, lineEnd: LineEnd | undefined): string {
  return lineEnd === undefined ? text : text.replace(/\r?\n/g, lineEnd);
}

export function countOccurrences(part: string, text: string): number {
  let count = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + part.length)) count++;
  return count;
}

export function showSize(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${['bytes', 'KB', 'MB', 'GB'][power]}`;
}

function requireText(text: string, place: Place, size: number): string {
  if (!text.includes('\0')) return text;
  throw new ToolError({
    code: 'BINARY_FILE',
    message: `${place.name} is a binary file of ${showSize(size)}, not text.`,
    hint: 'Use a command that understands its format.',
  });
}

function detectLineEnd(text: string): LineEnd | undefined {
  const newlines = countOccurrences('\n', text);
  if (newlines === 0) return text.includes('\r') ? '\r' : undefined;
  return countOccurrences('\r\n', text) * 2 > newlines ? '\r\n' : '\n';
}

async function* readChunks(file: FileHandle, encoding: string, lineEnd: LineEnd | undefined): AsyncGenerator<string> {
  const decoder = iconv.getDecoder(encoding as iconv.Encoding);
  // A `\r` at the end of a piece may be half of a line end.
  let held = '';
  for (let position = 0; ; ) {
    const bytes = await readAt(file, position, CHUNK_BYTES);
    if (bytes.length === 0) break;
    position += bytes.length;
    const text = held + decoder.write(bytes);
    held = text.endsWith('\r') ? '\r' : '';
    yield withNewlines(held ? text.slice(0, -1) : text, lineEnd);
  }
  yield withNewlines(held + (decoder.end() ?? ''), lineEnd);
}

async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}
