import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';
import { stringify } from '../core/base/json.js';

/** A result as text. Media are named, not passed on: as base64 they would fill the window and say nothing. */
export function resultText({ content, structuredContent }: CallToolResult): string {
  const blocks = content ?? [];
  const parts = blocks.map(blockText);
  // Servers are asked to repeat structured content as text, but some give only a caption.
  const data = structuredContent === undefined ? undefined : stringify(structuredContent);
  const onlyText = blocks.every(({ type }) => type === 'text');
  if (data && onlyText && !repeats(parts.join('\n'), structuredContent)) parts.push(data);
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

/** Whether `text` is JSON, or holds every value in `data`. */
function repeats(text: string, data: unknown): boolean {
  const holds = (value: unknown): boolean =>
    typeof value === 'object' ? Object.values(value ?? {}).every(holds) : text.includes(String(value));
  return /^\s*(?:\{\s*"|\[\s*[{"])/.test(text) || holds(data);
}
