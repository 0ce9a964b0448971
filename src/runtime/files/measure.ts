// Estimates the room that a file takes in a prompt. Providers differ, and their own count corrects it after one step.
import { GIF } from 'image-size/types/gif';
import { JPG } from 'image-size/types/jpg';
import { PNG } from 'image-size/types/png';
import { WEBP } from 'image-size/types/webp';
import { estimateTokens } from '../../core/base/tokens.js';
import { isTextType } from '../../core/contracts/parts.js';

/** Providers scale a large picture down, so none costs much more than `most`. */
const PICTURE = { pixelsPerToken: 750, least: 85, most: 1600 };
const TOKENS_PER_PAGE = 1500;
/** For a PDF whose pages cannot be counted, and for sound and video. */
const BYTES_PER_TOKEN = 100;
/** The most bytes that are unpacked to count a PDF's pages. */
const MOST_UNPACKED = 16_000_000;
/** The kinds of picture that providers take. */
const READERS = { 'image/png': PNG, 'image/jpeg': JPG, 'image/gif': GIF, 'image/webp': WEBP };
/** A damaged JPEG would otherwise be searched to its end. */
const HEADER_BYTES = 512 * 1024;

export function estimateFileTokens(bytes: Buffer, mediaType: string): number {
  if (isTextType(mediaType)) return estimateTokens(bytes.toString());
  if (mediaType.startsWith('image/')) {
    const pixels = pictureIn(bytes)?.pixels || Number.POSITIVE_INFINITY;
    return Math.min(PICTURE.most, Math.max(PICTURE.least, Math.ceil(pixels / PICTURE.pixelsPerToken)));
  }
  const pages = mediaType === 'application/pdf' ? pagesIn(bytes) : 0;
  return pages * TOKENS_PER_PAGE || Math.max(TOKENS_PER_PAGE, Math.ceil(bytes.length / BYTES_PER_TOKEN));
}

/** Undefined unless the bytes begin as a picture of a kind that providers take. */
export function pictureIn(bytes: Buffer): { mediaType: string; pixels: number } | undefined {
  const header = bytes.subarray(0, HEADER_BYTES);
  try {
    const [mediaType, reader] = Object.entries(READERS).find(([, { validate }]) => validate(header)) ?? [];
    const size = reader?.calculate(header);
    return mediaType && size ? { mediaType, pixels: size.width * size.height } : undefined;
  } catch {
    return undefined;
  }
}

/** Counts a PDF's page objects, since its size says too little to hold a limit on cost. Newer files keep them in compressed object streams. */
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
