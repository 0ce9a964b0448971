// What a person has typed and not sent. It outlasts a reload and a new sign-in, and is forgotten with the tab.
import { useLayoutEffect, useState } from 'preact/hooks';
import type { Me } from '../server/responses.js';
import { BASE, loadFromTab, saveInTab } from './storage.js';

/** Holds every draft too, since the browser may refuse to store one. */
const drafts = new Map<string, unknown>();
/** A form may be replaced while its request is under way, and the new one must see the draft being discarded. */
const readers = new Set<(key: string) => void>();
let author = '';

/** Each person has their own drafts, which the next one to sign in does not see. Gives this person's key. */
export function draftAs({ by, owner }: Me): string {
  author = JSON.stringify([by, owner]);
  return author;
}

/** Like `useState`. Setting it to undefined discards the draft. */
export function useDraft<Value>(name: string): [Value | undefined, (value: Value | undefined) => void] {
  const [, redraw] = useState({});
  const key = `haltwise ${BASE} draft ${author} ${name}`;
  if (!drafts.has(key)) drafts.set(key, loadFromTab(key));
  useLayoutEffect(() => {
    const hear = (changed: string): unknown => changed === key && redraw({});
    readers.add(hear);
    return () => void readers.delete(hear);
  }, [key]);
  function set(value: Value | undefined): void {
    drafts.set(key, value);
    saveInTab(key, value);
    for (const hear of readers) hear(key);
  }
  return [drafts.get(key) as Value | undefined, set];
}

/** A chosen file, as it is known after a reload has dropped its bytes. */
export type FileMark = Pick<File, 'name' | 'size'>;

export interface Outgoing {
  /** `file` is missing after a reload. */
  files: (FileMark & { file?: File })[];
  setFiles(files: Outgoing['files']): void;
  /** The id of the last try, while that has not been answered. */
  triedId: string | undefined;
  /** While the content and the files stay the same, so does the id. A request whose answer was lost is then safe to send again. */
  idFor(content: unknown): string;
  /** Call it once the request has been answered. */
  forget(): void;
}

/** The files and the id of a task or a message that is being sent. */
export function useOutgoing(name: string): Outgoing {
  const [last, setLast] = useDraft<{ id: string; content: string }>(`id of ${name}`);
  const [chosen = [], setFiles] = useDraft<Outgoing['files']>(`files of ${name}`);
  const marks = chosen.map(({ name, size }) => ({ name, size }));
  return {
    files: chosen.map((each) => (each.file instanceof File ? each : { ...each, file: undefined })),
    setFiles,
    triedId: last?.id,
    idFor(value) {
      const content = JSON.stringify([value, marks]);
      const id = last?.content === content ? last.id : randomId();
      setLast({ id, content });
      return id;
    },
    forget() {
      setLast(undefined);
      setFiles(undefined);
    },
  };
}

/** `crypto.randomUUID` is missing on a page that is served over plain HTTP. */
function randomId(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(10)), (byte) => byte.toString(16).padStart(2, '0')).join('');
}
