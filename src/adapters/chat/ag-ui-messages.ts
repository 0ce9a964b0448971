// The conversation as AG-UI's messages. An answer becomes several: its thoughts, its calls, their results and its text.
import type { Part } from '../../core/contracts/model.js';
import { filesIn, textOf } from '../../core/contracts/parts.js';
import type { Conversation, Entry } from '../../core/conversation/conversation.js';
import { stepsOf } from '../../core/conversation/live.js';
import type { ShownCall, ShownStep } from '../../core/conversation/work.js';
import type { FileUrl } from './protocol.js';

export type AgUiMessage = { id: string; role: string } & Record<string, unknown>;

export function agUiMessagesOf(conversation: Conversation, entries: readonly Entry[], urlOf: FileUrl): AgUiMessage[] {
  return entries.flatMap((entry) => {
    if (entry.role === 'user') return { id: entry.id, role: 'user', content: contentOf(entry.content, urlOf) };
    return stepsOf(conversation, entry).flatMap((step, place) => stepMessages(entry.id, step, place));
  });
}

function contentOf(content: readonly Part[], urlOf: FileUrl): string | object[] {
  if (filesIn(content).length === 0) return textOf(content);
  return content.map((part) => {
    if (part.type === 'text') return { type: 'text', text: part.text };
    const type = /^(image|audio|video)\//.exec(part.mediaType)?.[1] ?? 'document';
    const source = { type: 'url', value: urlOf(part), mimeType: part.mediaType };
    return { type, source, ...(part.name && { metadata: { filename: part.name } }) };
  });
}

/** The text has the answer's own id. */
export function idsOf(answer: string, place: number): Record<keyof ShownStep, string> {
  return { thought: `${answer}-thought-${place}`, calls: `${answer}-calls-${place}`, text: answer };
}

export function resultId({ id }: ShownCall): string {
  return `result-${id}`;
}

export function stepMessages(answer: string, { thought, calls, text }: ShownStep, place: number): AgUiMessage[] {
  const ids = idsOf(answer, place);
  const toolCalls = calls.map(({ id, tool: name, args }) => ({
    id,
    type: 'function',
    function: { name, arguments: JSON.stringify(args) },
  }));
  const results = calls.flatMap((call) =>
    call.result ? { id: resultId(call), role: 'tool', toolCallId: call.id, content: call.result.content } : [],
  );
  return [
    ...(thought ? [{ id: ids.thought, role: 'reasoning', content: thought }] : []),
    ...(calls.length > 0 ? [{ id: ids.calls, role: 'assistant', toolCalls }, ...results] : []),
    ...(text ? [{ id: ids.text, role: 'assistant', content: text }] : []),
  ];
}
