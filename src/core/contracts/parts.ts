import type { FileRef, Message, Part, TextPart } from './model.js';

const MB = 1024 * 1024;
/** The most bytes of one file, and of all the files of one message or result. */
export const FILE_LIMITS = { file: 10 * MB, message: 20 * MB, count: 50 };

export function parts(text: string): TextPart[] {
  return [{ type: 'text', text }];
}

/** The text of the parts, with each file's name in its place. */
export function textOf(content: readonly Part[]): string {
  return content.map((part) => part.text).join('\n');
}

/** The text without the names of files. */
export function wordsOf(content: readonly Part[]): string {
  return textOf(content.filter((part) => part.type === 'text'));
}

/** What a message asks for: its words, or else the names of its files. */
export function taskOf(content: readonly Part[]): string {
  const words = wordsOf(content);
  return words.trim() ? words : textOf(content);
}

export function filesIn<File extends FileRef>(content: readonly (TextPart | File)[]): File[] {
  return content.filter((part): part is File => part.type === 'file');
}

export function filesOf<File extends FileRef>(message: Message<File>): File[] {
  if (message.role === 'user') return filesIn(message.content);
  return (message.role === 'tool' && message.files) || [];
}

/** The short name by which a model refers to a file. */
export function fileId({ digest }: Pick<FileRef, 'digest'>): string {
  return `f${digest.slice(0, 7)}`;
}

/** Any model can read such a file, as text. */
export function isTextType(mediaType: string): boolean {
  return /^text\/|^application\/(?:json|xml|x-ndjson|(?:x-)?yaml)$/.test(mediaType);
}

/** Whether a model with these `fileTypes` takes a file of this type as a file. */
export function takesType(fileTypes: readonly string[] | undefined, mediaType: string): boolean {
  const matches = (type: string): boolean =>
    type === mediaType || type === '*/*' || (type.endsWith('/*') && mediaType.startsWith(type.slice(0, -1)));
  return fileTypes === undefined || fileTypes.some(matches);
}

export function sizeText(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < MB ? `${Math.round(bytes / 1024)} KB` : `${Math.ceil((bytes / MB) * 10) / 10} MB`;
}
