// What a model reads in place of a file.
import type { FileRef } from '../contracts/model.js';
import { fileId } from '../contracts/parts.js';

export function fileLabel(file: Pick<FileRef, 'digest' | 'name' | 'mediaType'>): string {
  return `[File ${fileId(file)}: ${file.name ?? file.mediaType}]`;
}

export function withoutFileLabels(text: string): string {
  return text.replace(/^\[File f[\da-f]{7}: .*\]$/gm, '');
}

export function fileRemoved(file: FileRef): string {
  return `[${file.name ?? file.mediaType} was removed to save room; recall({"call":"${fileId(file)}"}) has it]`;
}

const WHY = {
  type: 'this model cannot read this type of file',
  refused: 'the provider refused it',
  size: 'it is too large for the window',
};

export function fileNotShown(file: FileRef, why: keyof typeof WHY): string {
  return `[${file.name ?? file.mediaType} is not shown: ${WHY[why]}]`;
}

/** `problem` says what is wrong with a file that a tool returned. */
export function fileNotKept(problem: string): string {
  return `[A file is not shown. ${problem}]`;
}
