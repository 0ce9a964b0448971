// Estimates the room that a file takes in a prompt. Providers differ, and their own count corrects it after one step.
import { estimateTokens } from '../../core/base/tokens.js';
import { isTextType } from '../../core/contracts/parts.js';

/** Providers scale a large picture down, so none costs much more than `most`. */
const PICTURE = { pixelsPerToken: 750, least: 85, most: 1600 };
const TOKENS_PER_PAGE = 1500;
/** For a PDF whose pages cannot be counted, and for sound and video. */
const BYTES_PER_TOKEN = 100;
/** The most bytes that are unpacked to count a PDF's pages. */
const MOST_UNPACKED = 16_000_000;

export function tokensOf(bytes: Buffer, mediaType: string): number {
  if (isTextType(mediaType)) return estimateTokens(bytes.toString());
  if (mediaType.startsWith('image/')) {
    const pixels = pictureIn(bytes)?.pixels || Number.POSITIVE_INFINITY;
    return Math.min(PICTURE.most, Math.max(PICTURE.least, Math.ceil(pixels / PICTURE.pixelsPerToken)));
  }
  const pages = mediaType === 'application/pdf' ? pagesIn(bytes) : 0;
  return pages * TOKENS_PER_PAGE || Math.max(TOKENS_PER_PAGE, Math.ceil(bytes.length / BYTES_PER_TOKEN));
}

/** Reads the header of the four kinds of picture that providers take. `pixels` is 0 if it does not say. */
export function pictureIn(bytes: Buffer): { mediaType: string; pixels: number } | undefined {
  if (bytes.length < 30) return undefined;
  const head = bytes.toString('latin1', 0, 16);
  if (head.startsWith('\x89PNG\r\n'))
    return { mediaType: 'image/png', pixels: bytes.readUInt32BE(16) * bytes.readUInt32BE(20) };
  if (/^GIF8[79]a/.test(head)) return { mediaType: 'image/gif', pixels: bytes.readUInt16LE(6) * bytes.readUInt16LE(8) };
  if (head.startsWith('\xff\xd8\xff')) return { mediaType: 'image/jpeg', pixels: jpegPixels(bytes) };
  return /^RIFF.{4}WEBP/s.test(head) ? { mediaType: 'image/webp', pixels: 0 } : undefined;
}

function jpegPixels(bytes: Buffer): number {
  for (let at = 2; at + 9 < bytes.length && bytes[at] === 0xff; at += 2 + bytes.readUInt16BE(at + 2)) {
    const startsFrame = [0xc0, 0xc1, 0xc2].includes(bytes[at + 1] as number);
    if (startsFrame) return bytes.readUInt16BE(at + 5) * bytes.readUInt16BE(at + 7);
  }
  return 0;
}

/** Counts a PDF's page objects. Newer files keep them in compressed object streams. */
function pagesIn(bytes: Buffer): number {
  const count = (text: string): number => text.match(/\/Type\s{0,4}\/Page\b/g)?.length ?? 0;
  const text = bytes.toString('latin1');
  const { inflateSync } = process.getBuiltinModule('node:zlib');
  let pages = count(text);
  let room = MOST_UNPACKED;
  let holdsObjects = false;
  for (const match of text.matchAll(/\/ObjStm\b|stream\r?\n/g)) {
    const isObjectStream = holdsObjects && match[0] !== '/ObjStm';
    holdsObjects = match[0] === '/ObjStm';
    if (!isObjectStream) continue;
    try {
      const objects = inflateSync(bytes.subarray(match.index + match[0].length), { maxOutputLength: room });
      pages += count(objects.toString('latin1'));
      room -= Math.max(objects.length, 1000);
    } catch {
      // The file is encrypted, damaged or too large to unpack.
      break;
    }
  }
  return pages;
}
