import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';
import { parseJson } from '../reply/text-values.js';

/** A result as text. Media are named, not passed on: as base64 they would fill the window and say nothing. */
export function resultText({ content, structuredContent }: CallToolResult): string {
  const blocks = content ?? [];
  const parts = blocks.map(blockText);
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
