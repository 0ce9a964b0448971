// Converts what passes between Haltwise and an AI SDK tool: the messages that it is given, and its model output.

import type { ModelMessage, ToolResultPart } from 'ai';
import type { FileRef, Message } from '../core/contracts/model.js';
import { textOf } from '../core/contracts/parts.js';
import { ToolError } from '../core/contracts/tool.js';

type Output = ToolResultPart['output'];
type OutputPart = Extract<Output, { type: 'content' }>['value'][number];

/** A file is given by its label, without its bytes. */
export function modelMessages(messages: readonly Message<FileRef>[]): ModelMessage[] {
  return messages.map((message): ModelMessage => {
    if (message.role === 'user') return { role: 'user', content: textOf(message.content) };
    if (message.role === 'tool') {
      const output = { type: 'text', value: message.content } as const;
      return {
        role: 'tool',
        content: [{ type: 'tool-result', toolCallId: message.call, toolName: message.tool, output }],
      };
    }
    const calls = message.calls.map(
      ({ id, tool, args }) =>
        ({ type: 'tool-call', toolCallId: id, toolName: tool, input: structuredClone(args) }) as const,
    );
    return {
      role: 'assistant',
      content: [...(message.text ? [{ type: 'text', text: message.text } as const] : []), ...calls],
    };
  });
}

/** What `toModelOutput` gave, as a Haltwise tool would return or throw it. */
export function valueIn(output: Output): unknown {
  switch (output?.type) {
    case 'text':
    case 'json':
      return output.value;
    case 'content':
      return output.value.map(partOf);
    case 'error-text':
      throw new ToolError({ code: 'TOOL_FAILED', message: output.value });
    case 'error-json':
      throw new ToolError({ code: 'TOOL_FAILED', message: JSON.stringify(output.value) });
    case 'execution-denied':
      throw new ToolError({ code: 'EXECUTION_DENIED', message: output.reason ?? 'The tool refused this call.' });
    default:
      throw new Error("toModelOutput must return an output such as { type: 'text', value }.");
  }
}

function partOf(part: OutputPart): object {
  const file = (data: unknown): object => ({
    type: 'file',
    data,
    ...('mediaType' in part && { mediaType: part.mediaType }),
    ...('filename' in part && { filename: part.filename }),
  });
  if (part.type === 'text') return { type: 'text', text: part.text };
  // Before AI SDK 7, the kinds were `media`, `file-data` and `image-data`, and all had base64 here.
  if ('data' in part && typeof part.data === 'string') return file(part.data);
  if (part.type === 'file' && part.data.type === 'data') return file(part.data.data);
  if (part.type === 'file' && part.data.type === 'text') return { type: 'text', text: part.data.text };
  const source = part.type === 'file' ? part.data : part;
  const url = 'url' in source ? String(source.url) : undefined;
  const mediaType = url && /^data:([^;,]+);base64,/i.exec(url)?.[1];
  if (mediaType) return { ...file(url), mediaType };
  return {
    type: 'text',
    text: `[${url ? `The file at ${url}` : 'A part that only its provider can read'} is not shown.]`,
  };
}
