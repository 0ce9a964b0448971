// The files that --file names.
import { readFile, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { messageOf } from '../core/base/errors.js';
import type { Content, FileInput } from '../core/contracts/model.js';
import { PICTURES } from '../models/file-types.js';
import { checkSize } from '../runtime/files/intake.js';
import { usage } from './failure.js';
import { fromOrigin } from './flags.js';

export async function readFiles(paths: readonly string[] = []): Promise<FileInput[]> {
  const files: FileInput[] = [];
  for (const path of paths)
    files.push({ type: 'file', name: basename(path), ...(await typed(path, await bytesAt(path))) });
  return files;
}

export function withFiles(text: string, files: readonly FileInput[]): Content {
  return files.length === 0 ? text : [{ type: 'text', text }, ...files];
}

/** What stands for the text of a message that has only files. */
export function namesOf(files: readonly FileInput[]): string {
  return files.map(({ name }) => name).join(', ');
}

async function bytesAt(path: string): Promise<Buffer> {
  const flag = `--file ${JSON.stringify(path)}`;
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
async function typed(path: string, bytes: Buffer): Promise<Pick<FileInput, 'mediaType' | 'data'>> {
  const [{ fileTypeFromBuffer }, { decode, detectEncoding }] = await Promise.all([
    import('file-type'),
    import('../tools/encoding.js'),
  ]);
  const mime = (await fileTypeFromBuffer(bytes).catch(() => undefined))?.mime.replace('image/apng', 'image/png');
  // Text can begin like another format, as "BMI,age" begins like a bitmap. A PDF can consist of text alone.
  const encoding = mime && [...PICTURES, 'application/pdf'].includes(mime) ? undefined : detectEncoding(bytes);
  if (encoding) return { mediaType: 'text/plain', data: Buffer.from(decode(bytes, encoding).replace(/\r\n?/g, '\n')) };
  if (mime) return { mediaType: mime, data: bytes };
  throw usage(
    `--file ${JSON.stringify(path)} is not a picture, a PDF, text or another known kind of file. Convert it first.`,
  );
}
