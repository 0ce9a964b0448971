import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';
import type { Content, FileInput } from '../core/contracts/model.js';
import { parseJson } from '../reply/text-values.js';

/** A result as text, or as parts if it holds files. `clean` hides secrets in the text. */
export function resultValue(result: CallToolResult, clean: (text: string) => string): Content {
  const files = (result.content ?? []).flatMap((block) => fileIn(block) ?? []);
  const text = clean(resultText(result, (block) => !fileIn(block)));
  if (files.length === 0) return text;
  const named = files.map((file) => (file.name ? { ...file, name: clean(file.name) } : file));
  return text ? [{ type: 'text', text }, ...named] : named;
}

/** A result as text, in which media are only named. Only the blocks that `isWritten` picks are written. */
export function resultText(
  { content, structuredContent }: CallToolResult,
  isWritten = (_: ContentBlock) => true,
): string {
  const blocks = content ?? [];
  const parts = blocks.filter(isWritten).map(blockText);
  // Servers are asked to repeat structured content as text, but some give only a caption.
  if (structuredContent !== undefined && !repeats(blocks, structuredContent)) {
    const media = new Set<unknown>(blocks.map(base64In).filter(Boolean));
    parts.push(JSON.stringify(structuredContent, (_, value: unknown) => (media.has(value) ? '[not shown]' : value)));
  }
  return parts.join('\n');
}

function blockText(block: ContentBlock): string {
  switch (block.type) {
    case 'text':
      return block.text;
    case 'resource_link':
      return `[Link: ${block.name} ${block.uri}]`;
    case 'resource':
      if ('text' in block.resource) return block.resource.text;
      return `[Binary resource ${block.resource.uri}, not shown]`;
    default:
      return `[${block.mimeType} of ${Buffer.byteLength(block.data, 'base64')} bytes, not shown]`;
  }
}

function fileIn(block: ContentBlock): FileInput | undefined {
  const data = base64In(block);
  if (!data) return undefined;
  const { mimeType, uri } = (block.type === 'resource' ? block.resource : block) as { mimeType?: string; uri?: string };
  const name = uri
    ?.replace(/[?#].*/s, '')
    .split('/')
    .at(-1);
  return { type: 'file', mediaType: mimeType || 'application/octet-stream', data, ...(name && { name }) };
}

function base64In(block: ContentBlock): string | undefined {
  if (block.type === 'resource') return 'blob' in block.resource ? block.resource.blob : undefined;
  return 'data' in block ? block.data : undefined;
}

/** Whether the blocks hold every value in `data`. */
function repeats(blocks: ContentBlock[], data: unknown): boolean {
  const texts = blocks.flatMap((block) => (block.type === 'text' ? block.text : []));
  const text = texts.join('\n');
  const numbers = (text.match(/-?\d+(?:\.\d+)?/g) ?? []).map(Number);
  const shown = new Set([...valuesIn([blocks, texts.map(parseJson)]), ...numbers]);
  const isShown = (value: unknown): boolean =>
    shown.has(value) || (typeof value !== 'number' && text.includes(String(value)));
  const values = valuesIn(data);
  // An empty list is a result too, which an image or a link does not show.
  return values.length > 0 ? values.every(isShown) : texts.length > 0;
}

function valuesIn(value: unknown): unknown[] {
  return typeof value === 'object' ? Object.values(value ?? {}).flatMap(valuesIn) : [value];
}
