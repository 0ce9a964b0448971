// Which of a run's files a model is shown.
import { toArray } from '../../core/base/chain.js';
import type { EventBody } from '../../core/contracts/events.js';
import type { FilePart, FileRef, Message, Model } from '../../core/contracts/model.js';
import { FILE_LIMITS, filesOf, isTextType, takesType } from '../../core/contracts/parts.js';
import { withData } from '../../core/log/files.js';
import type { State } from '../../core/log/state.js';
import { withFilesReplaced } from '../../core/log/transcript.js';
import { fileNotShown, fileRemoved } from '../../core/wording/files.js';

export type FilesRemoved = Extract<EventBody, { type: 'files_removed' }>;
type Placed = { place: number; file: FileRef };

export function canRead({ fileTypes }: Model, { mediaType }: FileRef): boolean {
  return isTextType(mediaType) || takesType(fileTypes, mediaType);
}

/** Why the model cannot be asked about these files, if it cannot. */
export function cannotRead(model: Model, files: readonly FileRef[]): string | undefined {
  const file = files.find((one) => !canRead(model, one));
  if (!file) return undefined;
  const takes = model.fileTypes?.length ? `text and ${model.fileTypes.join(', ')}` : 'only text';
  return `cannot take the file ${file.name ? `${file.name} (${file.mediaType})` : `of type ${file.mediaType}`}: it takes ${takes}.`;
}

/** The messages with the bytes of their files. A file that the model does not take becomes its text, or a note. */
export function messagesFor(state: State, model: Model, messages: readonly Message<FileRef>[]): readonly Message[] {
  if (!state.files.stored) return messages as readonly Message[];
  const forModel = (file: FileRef): FilePart | string => {
    if (takesType(model.fileTypes, file.mediaType)) return withData(state, file);
    if (!isTextType(file.mediaType)) return fileNotShown(file, 'type');
    return textInFile(withData(state, file));
  };
  return messages.map((message) => withFilesReplaced(message, forModel));
}

/** A text file's name and its text. */
export function textInFile({ text, data }: FilePart): string {
  return `${text}\n${new TextDecoder().decode(Buffer.from(data, 'base64'))}`;
}

/**
 * Providers limit the bytes and the pictures of a request, whatever its tokens. Once the prompt holds more than one
 * message may, the oldest files go until half of that is left. The newest message's and this turn's files stay.
 */
export function removalForRoom(state: State): FilesRemoved | undefined {
  const files = filesInPrompt(state);
  const left = { bytes: files.reduce((sum, { file }) => sum + file.size, 0), count: files.length };
  const isOver = (share: number): boolean =>
    left.bytes > FILE_LIMITS.message * share || left.count > FILE_LIMITS.count * share;
  if (!isOver(1)) return undefined;
  const gone = files.filter(({ place, file }) => {
    if (!isOver(0.5) || place === files.at(-1)?.place || isOfTurn(state, file)) return false;
    left.bytes -= file.size;
    left.count--;
    return true;
  });
  return gone.length > 0 ? removal(gone, 'room', fileRemoved) : undefined;
}

/**
 * What to leave out after a provider has refused the prompt, in the order to try it. It may limit how many files a
 * request has, so the oldest go first: half of those that a model has read, and then all of those. Next come the files
 * that no model has read yet, and last all. The user's files for this turn are never left out.
 */
export function removalsAfterRefusal(state: State, blamesFile: boolean): FilesRemoved[] {
  const all = filesInPrompt(state).filter(({ file }) => !isOfTurn(state, file));
  const lastReply = lastReplyPlace(state);
  const unread = all.filter(({ place }) => place > lastReply);
  const read = blamesFile ? all.filter(({ place }) => place <= lastReply) : [];
  const forRoom = (files: Placed[]): FilesRemoved => removal(files, 'room', fileRemoved);
  const refused = (files: Placed[]): FilesRemoved => removal(files, 'refused', (file) => fileNotShown(file, 'refused'));
  const removals =
    unread.length === 0
      ? [refused(read)]
      : [forRoom(read.slice(0, read.length / 2)), forRoom(read), refused(unread), refused(read.length > 0 ? all : [])];
  return removals.filter(({ files }) => files.length > 0);
}

/** The user's files for this turn that no model has read yet. */
export function unreadFilesOfTurn(state: State): FileRef[] {
  const lastReply = lastReplyPlace(state);
  return filesInPrompt(state).flatMap(({ place, file }) => (place > lastReply && isOfTurn(state, file) ? file : []));
}

/** Replies in the run's history have no model. */
function lastReplyPlace({ transcript }: State): number {
  return toArray(transcript.entries).findLastIndex(
    ({ message }) => message.role === 'assistant' && message.model !== undefined,
  );
}

function filesInPrompt({ files, transcript }: State): Placed[] {
  if (!files.stored) return [];
  return toArray(transcript.entries).flatMap(({ message }, place) => filesOf(message).map((file) => ({ place, file })));
}

function isOfTurn({ files }: State, { digest }: FileRef): boolean {
  return files.ofTurn.some((file) => file.digest === digest);
}

function removal(files: Placed[], why: FilesRemoved['why'], note: (file: FileRef) => string): FilesRemoved {
  return {
    type: 'files_removed',
    why,
    files: files.map(({ place, file }) => ({ place, digest: file.digest, text: note(file) })),
  };
}
