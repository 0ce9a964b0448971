// The files of a message or a result. The event stream has only their digests, so each is fetched when it is needed.
import { createContext, type VNode } from 'preact';
import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import type { FileRef, Part } from '../../core/contracts/model.js';
import { filesIn, sizeText, wordsOf } from '../../core/contracts/parts.js';
import { explain, runPath, send } from '../api.js';
import { useAction } from '../hooks.js';
import { t } from '../text/index.js';
import { Problem } from './basics.js';
import { Icon } from './icon.js';
import { LongText } from './long-text.js';

/** The id of the run that is shown. */
export const RunId = createContext('');

export function Said({ content }: { content: readonly Part[] }): VNode {
  const words = wordsOf(content);
  return (
    <>
      {words && <LongText text={words} most={600} />}
      <Files files={filesIn(content)} />
    </>
  );
}

export function Files({ files = [] }: { files: readonly FileRef[] | undefined }): VNode | null {
  if (files.length === 0) return null;
  return (
    <div class="files">
      {files.map((file, place) => (
        <Attachment key={`${place} ${file.digest}`} file={file} />
      ))}
    </div>
  );
}

function Attachment({ file }: { file: FileRef }): VNode {
  const path = `${runPath(useContext(RunId))}/files/${encodeURIComponent(file.digest)}`;
  const name = file.name ?? file.mediaType;
  const { busy, error, act } = useAction();
  const [picture, setPicture] = useState<{ url?: string; error?: string }>({});
  const [isLarge, setLarge] = useState(false);
  const box = useRef<HTMLElement>(null);

  useEffect(() => {
    if (!box.current || !file.mediaType.startsWith('image/')) return;
    const leave = new AbortController();
    const observer = new IntersectionObserver((entries) => {
      if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
      observer.disconnect();
      pictureAt(path, leave.signal).then(
        (url) => setPicture({ url }),
        (fault) => leave.signal.aborted || setPicture({ error: explain(fault) }),
      );
    });
    observer.observe(box.current);
    return () => {
      observer.disconnect();
      leave.abort();
    };
  }, [path, file.mediaType]);

  return (
    <figure ref={box} class={isLarge ? 'large' : undefined}>
      {picture.url && (
        <button
          type="button"
          class="picture"
          title={t.files.enlarge}
          aria-pressed={isLarge}
          onClick={() => setLarge(!isLarge)}
        >
          <img src={picture.url} alt={name} onError={() => setPicture({})} />
        </button>
      )}
      <figcaption>
        <button
          type="button"
          class="quiet"
          title={t.files.save}
          disabled={busy}
          onClick={() => act(() => save(path, file))}
        >
          <Icon name="file" />
          <span>{name}</span>
          <small>{sizeText(file.size)}</small>
        </button>
      </figcaption>
      <Problem>{error ?? picture.error}</Problem>
    </figure>
  );
}

/** Undefined unless the server has found from the bytes that it is a picture. */
async function pictureAt(path: string, signal: AbortSignal): Promise<string | undefined> {
  const blob = await (await send(path, { signal })).blob();
  return blob.type.startsWith('image/') ? await dataUrlOf(blob) : undefined;
}

export function dataUrlOf(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/** A plain link could not carry the token. */
async function save(path: string, { name, digest }: FileRef): Promise<void> {
  const href = URL.createObjectURL(await (await send(path)).blob());
  Object.assign(document.createElement('a'), { href, download: name ?? digest.slice(0, 8) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
