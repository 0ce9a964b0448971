// The files of a message or a result. The event stream has only their digests, so each is fetched when it is needed.
import { createContext, type VNode } from 'preact';
import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import type { Content, FileRef, Part } from '../../core/contracts/model.js';
import { FILE_LIMITS, filesIn, sizeText, wordsOf } from '../../core/contracts/parts.js';
import { ApiError, runPath, send } from '../api.js';
import type { Outgoing } from '../drafts.js';
import { useAction } from '../hooks.js';
import { t } from '../text/index.js';
import { Failure, LongText } from './basics.js';
import { Icon } from './icon.js';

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
  const [picture, setPicture] = useState<{ url?: string; error?: unknown }>({});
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
        (fault) => leave.signal.aborted || setPicture({ error: fault }),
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
      <Failure error={error ?? picture.error} />
    </figure>
  );
}

async function download(path: string, signal?: AbortSignal): Promise<Blob> {
  // The time limit ends with the headers, since a large file may take longer.
  return (await send(path, { signal }, (response) => response)).blob();
}

/** Undefined unless the server has found from the bytes that it is a picture. */
async function pictureAt(path: string, signal: AbortSignal): Promise<string | undefined> {
  const blob = await download(path, signal);
  return blob.type.startsWith('image/') ? await readAsDataUrl(blob) : undefined;
}

function readAsDataUrl(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/** A plain link could not carry the token. */
async function save(path: string, { name, digest }: FileRef): Promise<void> {
  const href = URL.createObjectURL(await download(path));
  Object.assign(document.createElement('a'), { href, download: name ?? digest.slice(0, 8) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function Attach({ files, setFiles }: Outgoing): VNode {
  const input = useRef<HTMLInputElement>(null);
  return (
    <div class="files attach">
      <button type="button" class="quiet" onClick={() => input.current?.click()}>
        <Icon name="plus" />
        {t.files.attach}
      </button>
      <input
        ref={input}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          const chosen = [...files];
          for (const file of currentTarget.files ?? []) {
            const place = chosen.findIndex((other) => !other.file && other.name === file.name);
            chosen[place < 0 ? chosen.length : place] = { name: file.name, size: file.size, file };
          }
          setFiles(chosen);
          currentTarget.value = '';
        }}
      />
      {files.map((file) => (
        <button
          type="button"
          aria-label={t.files.remove(file.name)}
          onClick={() => setFiles(files.filter((other) => other !== file))}
        >
          <span>{file.name}</span>
          {!file.file && <small class="marks">{t.files.missing}</small>}
          <Icon name="cross" />
        </button>
      ))}
    </div>
  );
}

/** Files that are over a limit are refused before they are uploaded. */
export async function contentWith(text: string, chosen: Outgoing['files']): Promise<Content> {
  if (chosen.length === 0) return text;
  const files = chosen.flatMap(({ file }) => file ?? []);
  if (files.length < chosen.length) throw new ApiError('FILES_MISSING');
  const total = files.reduce((sum, { size }) => sum + size, 0);
  if (total > FILE_LIMITS.message || files.some(({ size }) => size > FILE_LIMITS.file)) {
    throw new ApiError('FILES_TOO_LARGE');
  }
  const parts = files.map(async (file) => ({
    type: 'file' as const,
    mediaType: guessMediaType(file),
    name: file.name,
    data: await readAsDataUrl(file),
  }));
  return [{ type: 'text', text }, ...(await Promise.all(parts))];
}

/** Browsers give no type to logs and Markdown, and on Windows they give Excel's to CSV. */
function guessMediaType({ name, type }: File): string {
  return /\.(?:csv|log|md|ya?ml)$/i.test(name) ? 'text/plain' : type || 'application/octet-stream';
}
