// Files in the form that an AI SDK model takes.
import type { LanguageModelV4, LanguageModelV4FilePart, LanguageModelV4TextPart } from '@ai-sdk/provider';
import type { FilePart } from '../../core/contracts/model.js';
import { isTextType } from '../../core/contracts/parts.js';
import { textInFile } from '../../features/context/files.js';

export type UserPart = LanguageModelV4TextPart | LanguageModelV4FilePart;

export interface FileStyle {
  /** AI SDK 5 and 6 take the base64 itself, and 7 takes it in an object. */
  bareData: boolean;
  /** The protocol takes pictures and PDFs inside a tool's result. Otherwise they follow it, from the user's side. */
  inResults: boolean;
}

export function fileStyleOf({ provider, specificationVersion }: LanguageModelV4): FileStyle {
  const bareData = specificationVersion !== 'v4';
  return { bareData, inResults: !bareData && /^google|anthropic|^(?:openai|azure)\.responses$/.test(provider) };
}

export function fitsInResult({ mediaType }: FilePart, style: FileStyle): boolean {
  return style.inResults && (mediaType.startsWith('image/') || mediaType === 'application/pdf');
}

/** A text file goes as text, which every provider takes. `named` puts the file's name before it. */
export function userParts(file: FilePart, style: FileStyle, named: boolean): UserPart[] {
  if (isTextType(file.mediaType)) return [{ type: 'text', text: textInFile(file) }];
  return [...(named ? [{ type: 'text' as const, text: file.text }] : []), sdkFile(file, style)];
}

export function sdkFile({ mediaType, data, name = '' }: FilePart, { bareData }: FileStyle): LanguageModelV4FilePart {
  // OpenAI tells a PDF by its name.
  const filename = mediaType === 'application/pdf' && !/\.pdf$/i.test(name) ? `${name || 'file'}.pdf` : name;
  const tagged = { type: 'data' as const, data };
  return { type: 'file', mediaType, data: bareData ? (data as never) : tagged, ...(filename && { filename }) };
}
