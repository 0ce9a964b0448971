// Checks the parts that a caller or a tool gives, and brings them into the one form that the log holds.

import { HaltwiseError, messageOf } from '../../core/base/errors.js';
import { isObject } from '../../core/base/json.js';
import { misuse } from '../../core/base/options.js';
import { oneLine } from '../../core/base/text.js';
import type { Content, FilePart, TextPart } from '../../core/contracts/model.js';
import { FILE_LIMITS, isTextType, parts, sizeText } from '../../core/contracts/parts.js';
import { fileLabel, fileNotKept } from '../../core/wording/files.js';
import { redacted, type Setup } from '../run/setup.js';
import { estimateFileTokens, pictureIn } from './measure.js';

type Redactor = Pick<Setup, 'redact'>;
type Fields = Record<string, unknown>;

/** `filename` is the AI SDK's word for `name`. */
const FILE_FIELDS = ['type', 'mediaType', 'data', 'name', 'filename'];
const MEDIA_TYPE = /^[a-z\d][\w.+-]{0,60}\/[a-z\d][\w.+-]{0,100}$/;
/** A short one, such as an icon in a style sheet, stays text. */
const DATA_URL = /(data:[\w.+-]{1,60}\/[\w.+-]{1,100}(?:;[\w.=-]{1,60}){0,3};base64,[\w+/-]{512}[\w+/-]*={0,2})/g;
const SHAPES = "{ type: 'text', text } or { type: 'file', mediaType, data }";

/** A task or a message, redacted. Throws `CONFIG` for a part that cannot be taken. */
export function contentOf(setup: Redactor, content: Content | readonly unknown[]): (TextPart | FilePart)[] {
  if (typeof content === 'string') return parts(redacted(setup, content));
  const take = partTaker(setup);
  return content.map(take).filter((part) => part.text.trim() !== '');
}

/**
 * A tool's value as parts, if it is a file part or a list of parts with a file among them. It never throws, since the
 * call has succeeded: a file that cannot be taken becomes a note.
 */
export function resultParts(setup: Redactor, value: unknown): (TextPart | FilePart)[] | undefined {
  const given: unknown[] = Array.isArray(value) ? value : [value];
  if (!given.some(isFile)) return undefined;
  const list = given.map((part) => (typeof part === 'string' ? { type: 'text', text: part } : part));
  if (!list.every((part) => isFile(part) || isText(part))) return undefined;
  return list.flatMap((part) => (isText(part) ? splitAtDataUrls(part.text) : part)).map(resultTaker(setup));
}

/** A result's text with a file's name in place of each long `data:` URL, and those files. JSON stays JSON. */
export function liftDataUrls(setup: Redactor, text: string): { text: string; files: FilePart[] } {
  const take = resultTaker(setup);
  const files: FilePart[] = [];
  const rest = text.replace(DATA_URL, (url) => {
    const part = take(fileAt(url));
    if (part.type === 'file') files.push(part);
    return JSON.stringify(part.text).slice(1, -1);
  });
  return { text: rest, files };
}

function splitAtDataUrls(text: string): Fields[] {
  return text.split(DATA_URL).map((piece, index) => (index % 2 ? fileAt(piece) : { type: 'text', text: piece }));
}

function fileAt(url: string): Fields {
  return { type: 'file', mediaType: url.slice('data:'.length, url.indexOf(';')), data: url };
}

function resultTaker(setup: Redactor): (part: unknown) => TextPart | FilePart {
  const take = partTaker(setup);
  return (part) => {
    try {
      return take(part);
    } catch (error) {
      return { type: 'text', text: fileNotKept(messageOf(error)) };
    }
  };
}

function isText(part: unknown): part is TextPart {
  return isObject(part) && part.type === 'text' && typeof part.text === 'string';
}

/** Bytes are surely meant as a file. With other data, it may be a record that only looks like a part. */
function isFile(part: unknown): boolean {
  if (!isObject(part) || part.type !== 'file' || !part.data) return false;
  const data: unknown = part.data;
  if (ArrayBuffer.isView(data) || data instanceof ArrayBuffer) return true;
  if (typeof part.mediaType !== 'string') return false;
  return typeof data !== 'string' || 'digest' in part || Object.keys(part).every((name) => FILE_FIELDS.includes(name));
}

/** Takes the parts of one message, which share its limits. */
function partTaker(setup: Redactor): (part: unknown) => TextPart | FilePart {
  const taken = { bytes: 0, count: 0 };
  return (part) => {
    if (isText(part)) return { type: 'text', text: redacted(setup, part.text) };
    if (!isObject(part) || part.type !== 'file') throw misuse(`Each part must be ${SHAPES}.`);
    if (taken.count >= FILE_LIMITS.count) throw misuse(`A message can hold at most ${FILE_LIMITS.count} files.`);
    const file = takeFile(setup, part);
    if (taken.bytes + file.size > FILE_LIMITS.message) {
      throw tooLarge(`The files of one message are over the limit of ${sizeText(FILE_LIMITS.message)}. Send fewer.`);
    }
    taken.bytes += file.size;
    taken.count++;
    return file;
  };
}

function takeFile(setup: Redactor, part: Fields): FilePart {
  const given = part.name ?? part.filename ?? '';
  if (typeof given !== 'string') throw misuse("A file's name must be a string.");
  const name = oneLine(redacted(setup, given).replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}]/gu, ' '), 200).trim();
  const what = name ? `The file ${name}` : 'The file';
  const declared = typeof part.mediaType === 'string' ? (part.mediaType.split(';')[0] ?? '').trim().toLowerCase() : '';
  if (!MEDIA_TYPE.test(declared)) throw misuse(`${what} needs a mediaType, such as 'image/png' or 'application/pdf'.`);

  if (part.data === undefined && 'digest' in part) {
    throw misuse(`${what} only refers to a file of another run. Give what agent.file(runId, digest) returns.`);
  }
  let bytes = decodeBytes(part.data ?? part.url, what);
  if (bytes.length === 0) throw misuse(`${what} is empty.`);
  checkSize(bytes.length, what);
  // A picture often has the wrong extension, and providers refuse one whose type does not match its bytes.
  const mayBePicture = declared.startsWith('image/') || declared === 'application/octet-stream';
  const mediaType = (mayBePicture && pictureIn(bytes)?.mediaType) || declared;
  if (isTextType(mediaType) && !process.getBuiltinModule('node:buffer').isUtf8(bytes)) {
    throw misuse(`${what} is ${mediaType}, but its bytes are not UTF-8. Save it as UTF-8.`);
  }
  if (isTextType(mediaType) && setup.redact) bytes = Buffer.from(setup.redact(bytes.toString()));
  const digest = process.getBuiltinModule('node:crypto').createHash('sha256').update(bytes).digest('hex');
  const file = { type: 'file' as const, mediaType, ...(name && { name }), digest, size: bytes.length };
  return {
    ...file,
    tokens: estimateFileTokens(bytes, mediaType),
    text: fileLabel(file),
    data: bytes.toString('base64'),
  };
}

function decodeBytes(data: unknown, what: string): Buffer {
  if (ArrayBuffer.isView(data)) return Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return Buffer.from(data);
  if (typeof data !== 'string' && !(data instanceof URL)) {
    throw misuse(`${what} needs data: a Uint8Array, a Buffer, an ArrayBuffer or base64.`);
  }
  const text = String(data);
  const header = /^data:[^,]{0,200};base64,/i.exec(text)?.[0] ?? '';
  if (!header && /^data:/i.test(text)) throw misuse(`${what} is a data: URL that is not base64. Give its bytes.`);
  if (!header && /^[a-z][a-z\d+.-]{1,20}:/i.test(text)) {
    throw misuse(`${what} is given as a URL, which is never fetched. Download it, and give its bytes or base64.`);
  }
  // Base64 that is far too long is refused before it is read. Line breaks may add a little.
  if (text.length > FILE_LIMITS.file * 1.5) checkSize(Math.floor(text.length * 0.75), what);
  const base64 = text
    .slice(header.length)
    .replace(/[\r\n]/g, '')
    .trim();
  if (/[^\w+/=-]|=[^=]/.test(base64) || base64.length % 4 === 1) {
    throw misuse(`${what} has data that is not base64. Give its bytes or base64, and not a path or plain text.`);
  }
  return Buffer.from(base64, 'base64');
}

/** Throws if a file of this many bytes is over the limit. `what` names it. */
export function checkSize(bytes: number, what: string): void {
  if (bytes <= FILE_LIMITS.file) return;
  throw tooLarge(
    `${what} is too large: ${sizeText(bytes)}, and the limit is ${sizeText(FILE_LIMITS.file)}. Send a smaller one.`,
  );
}

/** The server tells it by its cause, and answers 413. */
function tooLarge(message: string): HaltwiseError {
  return new HaltwiseError('CONFIG', message, { cause: new RangeError(message) });
}
