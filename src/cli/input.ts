// What the user sends to the model: the task, the files that --file names, and whatever is piped in.
import { fstatSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { messageOf } from '../core/base/errors.js';
import type { Content, FileInput } from '../core/contracts/model.js';
import { PICTURES } from '../models/file-types.js';
import { checkSize } from '../runtime/files/intake.js';
import { usage } from './failure.js';
import { type DriveFlags, fromOrigin } from './flags.js';

export interface Message {
  text: string;
  files: FileInput[];
}

const PIPED = 'The piped input';
const NOTE_MS = 2000;
const SILENCE_MS = 5000;

/** What is piped in goes with the text as a file. If the text is missing or `-`, it is the text. */
export async function readMessage(given: string | undefined, flags: DriveFlags): Promise<Message> {
  const files = await readFiles(flags.file);
  const isPiped = given === '-' || (flags.stdin !== false && !process.stdin.isTTY);
  const bytes = isPiped ? await readPipe(given === '-' || (given === undefined && files.length === 0)) : undefined;
  const piped = bytes?.length ? await toFile('stdin', bytes, PIPED) : undefined;
  const text = given === '-' ? undefined : given?.trim();
  if (piped?.mediaType !== 'text/plain') return { text: text ?? '', files: piped ? [...files, piped] : files };
  const words = piped.data.toString().trim();
  return text ? { text, files: words ? [...files, piped] : files } : { text: words, files };
}

export function toContent({ text, files }: Message): Content {
  return files.length === 0 ? text : [{ type: 'text', text }, ...files];
}

/** The names of the files stand for the text of a message that has none. */
export function describe({ text, files }: Message): string {
  return text || files.map(({ name }) => name).join(', ');
}

/**
 * A shell's pipe is read to its end, however slow its writer is. A program that starts the command often leaves a
 * socket open that it never writes to, so a silent one is given up, unless the task has to come from it.
 */
async function readPipe(isNeeded: boolean): Promise<Buffer> {
  const { stdin, stderr } = process;
  const chunks: Buffer[] = [];
  let size = 0;
  let gaveUp = false;
  const advice = isNeeded ? '' : ' If nothing is piped in, add --no-stdin.';
  const note = setTimeout(() => stdin.isTTY || stderr.write(`Waiting for standard input to end.${advice}\n`), NOTE_MS);
  const limit = setTimeout(() => {
    if (isNeeded || size > 0 || ('fd' in stdin && fstatSync(stdin.fd).isFIFO())) return;
    stderr.write('Nothing came from standard input, so the run goes on without it.\n');
    gaveUp = true;
    stdin.destroy();
  }, SILENCE_MS);
  try {
    for await (const chunk of stdin as AsyncIterable<Buffer>) {
      size += chunk.length;
      checkSize(size, PIPED);
      chunks.push(chunk);
    }
  } catch (error) {
    if (!gaveUp) throw error;
  } finally {
    clearTimeout(note);
    clearTimeout(limit);
  }
  return Buffer.concat(chunks);
}

export async function readFiles(paths: readonly string[] = []): Promise<FileInput[]> {
  const files: FileInput[] = [];
  for (const path of paths) {
    const flag = `--file ${JSON.stringify(path)}`;
    files.push(await toFile(basename(path), await readBytes(path, flag), flag));
  }
  return files;
}

async function readBytes(path: string, flag: string): Promise<Buffer> {
  if (/^https?:\/\//i.test(path)) throw usage('--file takes a path, and fetches no URL. Download the file first.');
  const unreadable = (error: unknown): never => {
    const isMissing = (error as { code?: unknown }).code === 'ENOENT';
    throw usage(isMissing ? `${flag} does not exist. Check the path.` : `${flag} cannot be read: ${messageOf(error)}`);
  };
  const found = await stat(fromOrigin(path)).catch(unreadable);
  if (!found.isFile()) throw usage(`${flag} is not a file. Name each file with a --file of its own.`);
  if (found.size === 0) throw usage(`${flag} is empty.`);
  checkSize(found.size, flag);
  return await readFile(fromOrigin(path)).catch(unreadable);
}

/** The type comes from the bytes, whatever the name says. Text in any encoding becomes UTF-8. */
async function toFile(name: string, bytes: Buffer, source: string): Promise<FileInput & { data: Buffer }> {
  const [{ fileTypeFromBuffer }, { decodeText }] = await Promise.all([
    import('file-type'),
    import('../tools/encoding.js'),
  ]);
  const mime = (await fileTypeFromBuffer(bytes).catch(() => undefined))?.mime.replace('image/apng', 'image/png');
  // Text can begin like another format, as "BMI,age" begins like a bitmap. A PDF can consist of text alone.
  const text = mime && [...PICTURES, 'application/pdf'].includes(mime) ? undefined : decodeText(bytes);
  if (text !== undefined)
    return { type: 'file', name, mediaType: 'text/plain', data: Buffer.from(text.replace(/\r\n?/g, '\n')) };
  if (mime) return { type: 'file', name, mediaType: mime, data: bytes };
  throw usage(`${source} is not a picture, a PDF, text or another known kind of file. Convert it first.`);
}
