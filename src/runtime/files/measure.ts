// Estimates the room that a file takes in a prompt. Providers differ, and their own count corrects it after one step.
import { GIF } from 'image-size/types/gif';
import { JPG } from 'image-size/types/jpg';
import { PNG } from 'image-size/types/png';
import { WEBP } from 'image-size/types/webp';
import { estimateTokens } from '../../core/base/tokens.js';
import { isTextType } from '../../core/contracts/parts.js';

/** Providers scale a large picture down, so none costs much more than `most`. */
const PICTURE = { pixelsPerToken: 750, least: 85, most: 1600 };
/** The size of a PDF, a sound or a video says little. `most` is low, so that this guess does not keep a file unsent. */
const OTHER = { bytesPerToken: 100, least: 1500, most: 20_000 };
/** The kinds of picture that providers take. */
const READERS = { 'image/png': PNG, 'image/jpeg': JPG, 'image/gif': GIF, 'image/webp': WEBP };
/** A damaged JPEG would otherwise be searched to its end. */
const HEADER_BYTES = 512 * 1024;

export function tokensOf(bytes: Buffer, mediaType: string): number {
  if (isTextType(mediaType)) return estimateTokens(bytes.toString());
  if (!mediaType.startsWith('image/')) return clamp(bytes.length / OTHER.bytesPerToken, OTHER);
  return clamp((pictureIn(bytes)?.pixels || Number.POSITIVE_INFINITY) / PICTURE.pixelsPerToken, PICTURE);
}

function clamp(tokens: number, { least, most }: { least: number; most: number }): number {
  return Math.min(most, Math.max(least, Math.ceil(tokens)));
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
