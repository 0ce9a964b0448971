// Choosing files to send with a task or a message.
import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import type { Content } from '../../core/contracts/model.js';
import { FILE_LIMITS, sizeText } from '../../core/contracts/parts.js';
import { t } from '../text/index.js';
import { dataUrlOf } from './files.js';
import { Icon } from './icon.js';

export function Attach({ files, onChange }: { files: File[]; onChange(files: File[]): void }): VNode {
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
          onChange([...files, ...(currentTarget.files ?? [])]);
          currentTarget.value = '';
        }}
      />
      {files.map((file) => (
        <button
          type="button"
          aria-label={t.files.remove(file.name)}
          onClick={() => onChange(files.filter((other) => other !== file))}
        >
          <span>{file.name}</span>
          <Icon name="cross" />
        </button>
      ))}
    </div>
  );
}

/** Tells one choice of files from another without reading them. */
export function marksOf(files: readonly File[]): string[] {
  return files.map(({ name, size, lastModified }) => `${name} ${size} ${lastModified}`);
}

/** Files that are over a limit are refused before they are uploaded. */
export async function contentWith(text: string, files: readonly File[]): Promise<Content> {
  if (files.length === 0) return text;
  const total = files.reduce((sum, { size }) => sum + size, 0);
  if (total > FILE_LIMITS.message || files.some(({ size }) => size > FILE_LIMITS.file)) {
    throw new Error(t.files.tooLarge(sizeText(FILE_LIMITS.file), sizeText(FILE_LIMITS.message)));
  }
  const parts = files.map(async (file) => ({
    type: 'file' as const,
    mediaType: typeOf(file),
    name: file.name,
    data: await dataUrlOf(file),
  }));
  return [{ type: 'text', text }, ...(await Promise.all(parts))];
}

/** Browsers give no type to logs and Markdown, and on Windows they give Excel's to CSV. */
function typeOf({ name, type }: File): string {
  return /\.(?:csv|log|md|ya?ml)$/i.test(name) ? 'text/plain' : type || 'application/octet-stream';
}
