// What a model reads in place of a file, and what a user is told when one is refused.
import type { Locale } from '../base/locale.js';
import type { FileRef } from '../contracts/model.js';
import { fileId } from '../contracts/parts.js';

export function fileLabel(file: Pick<FileRef, 'digest' | 'name' | 'mediaType'>): string {
  return `[File ${fileId(file)}: ${file.name ?? file.mediaType}]`;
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

/** An error of a provider that is about a file. */
export const BLAMES_FILE =
  /image|picture|\bpdf|document|\bfiles?\b|file_data|media.?type|mime|multi.?modal|vision|audio|video|too large|图[片像]|文件/i;

export function fileRefusedAdvice(files: readonly FileRef[], locale: Locale): string {
  const names = files.map(({ name, mediaType }) => name ?? mediaType).join(', ');
  return locale === 'zh'
    ? `原因可能是该模型无法读取文件 ${names}。请换一个文件或模型，或发送新消息，不带它继续。`
    : `The model may be unable to read the file ${names}. Try another file or model, or send a new message to go on without it.`;
}
