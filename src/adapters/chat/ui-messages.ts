// The conversation as the AI SDK's UI messages. Nothing here imports `ai`, so the server does not need it.

import { findLast } from '../../core/base/chain.js';
import { type Json, jsonOrText } from '../../core/base/json.js';
import type { AnswerOutcome } from '../../core/contracts/conversation.js';
import type { Part } from '../../core/contracts/model.js';
import { parseFailure } from '../../core/contracts/tool.js';
import type { AnswerEntry, Conversation } from '../../core/conversation/conversation.js';
import { listSteps, type PageViewer } from '../../core/conversation/live.js';
import { isOwn, type Viewer } from '../../core/conversation/visible.js';
import type { ShownCall, ShownStep } from '../../core/conversation/work.js';
import type { FileUrl } from './protocol.js';

/** The `metadata` of an answer in a chat page. Its `status` is `running` until the run halts. */
export type ChatMetadata = { runId: string; turn?: number; feedback?: { good: boolean } } & Pick<
  AnswerOutcome,
  'status' | 'pending'
> &
  Partial<AnswerOutcome>;

export type UiPart = { type: string } & Record<string, unknown>;

export interface UiMessage {
  id: string;
  role: 'user' | 'assistant';
  parts: UiPart[];
  metadata?: ChatMetadata;
}

/** They have the same ids and parts as a client that read the streams. */
export function toUiMessages(conversation: Conversation, viewer: PageViewer, urlOf: FileUrl): UiMessage[] {
  return conversation.entries.flatMap((entry): UiMessage[] => {
    const { id, role } = entry;
    if (entry.role === 'user') return [{ id, role, parts: entry.content.map((part) => userPart(part, urlOf)) }];
    const parts = listSteps(conversation, entry, viewer).flatMap(stepParts);
    // An answer that has not begun keeps its place before the messages that wait behind it.
    const isAwaited = entry === conversation.answer && entry !== conversation.entries.at(-1);
    return parts.length > 0 || entry.outcome || isAwaited
      ? [{ id, role, parts, metadata: buildMetadata(conversation, entry, viewer) }]
      : [];
  });
}

/** An earlier answer has none if the user's next message came before it had ended. */
export function buildMetadata(
  conversation: Conversation,
  answer: AnswerEntry,
  viewer: Viewer,
): ChatMetadata | undefined {
  const { runId } = conversation.state.header;
  const { turn } = answer;
  const feedback = findLast(conversation.state.feedback, (given) => given.turn === turn && isOwn(given, viewer));
  if (answer.outcome) return { runId, turn, ...answer.outcome, ...(feedback && { feedback: { good: feedback.good } }) };
  const isOpen = answer === conversation.answer || conversation.isAhead(answer);
  return isOpen ? { runId, turn, status: 'running', pending: [] } : undefined;
}

function userPart(part: Part, urlOf: FileUrl): UiPart {
  if (part.type === 'text') return { type: 'text', text: part.text };
  return { type: 'file', mediaType: part.mediaType, filename: part.name, url: urlOf(part) };
}

/** How a text part says that a member of staff wrote it. */
export function markAuthor(from: 'person' | undefined): object | undefined {
  return from && { providerMetadata: { haltwise: { from } } };
}

function stepParts({ thought, calls, text, message }: ShownStep): UiPart[] {
  return [
    { type: 'step-start' },
    ...(thought ? [{ type: 'reasoning', text: thought, state: 'done' }] : []),
    ...(text ? [{ type: 'text', text, state: 'done', ...markAuthor(message?.from) }] : []),
    ...calls.map(toolPart),
  ];
}

function toolPart(call: ShownCall): UiPart {
  const { id, tool, args, approval, result } = call;
  const decision = decisionOn(call);
  const waiting = decision ? 'approval-responded' : 'approval-requested';
  return {
    type: `tool-${tool}`,
    toolCallId: id,
    input: args,
    providerExecuted: call.pageJob === undefined,
    ...(approval && { approval: { id: approval.id, descriptor: approval, ...decision } }),
    ...(result ? toOutput(call, result) : { state: approval ? waiting : 'input-available' }),
  };
}

/** The AI SDK has no state for a request that expired or was cancelled, so such a one counts as denied. */
export function decisionOn({ approval, decision, result }: ShownCall): ShownCall['decision'] {
  return decision ?? (approval && result && !result.ok ? { approved: false } : undefined);
}

type Result = NonNullable<ShownCall['result']>;
type Output =
  | { state: 'output-available'; output: Json }
  | { state: 'output-error'; errorText: string }
  | { state: 'output-denied' };

export function toOutput(call: ShownCall, result: Result): Output {
  if (result.ok) return { state: 'output-available', output: jsonOrText(result.content) };
  if (decisionOn(call)?.approved === false) return { state: 'output-denied' };
  return { state: 'output-error', errorText: errorIn(result) };
}

function errorIn({ content }: Result): string {
  const message = parseFailure(content)?.message;
  return typeof message === 'string' ? message : content;
}
