// Reads the requests of the AI SDK's `useChat`. Of its messages, only a last one from the user, the decisions on
// approvals and the results of the page's own tools are taken. The rest of the conversation comes from the log.
import { z } from 'zod';
import type { UiTarget } from '../../adapters/chat/ui-stream.js';
import { findLast } from '../../core/base/chain.js';
import type { Json } from '../../core/base/json.js';
import { Refusal } from '../errors.js';
import { resumeBody } from '../requests.js';
import type { Chat } from './chat.js';
import { messageId, readContent, unusedFields, unusedMessages } from './content.js';
import {
  type ChatMessage,
  type ChatReply,
  checkRunsInPage,
  isNewMessage,
  repliesForResults,
  type Submission,
  stillWanted,
} from './send.js';

const uiPart = z.looseObject({
  type: z.string(),
  text: z.string().optional(),
  url: z.string().optional(),
  mediaType: z.string().optional(),
  filename: z.string().optional(),
  toolCallId: z.string().optional(),
  state: z.string().optional(),
  output: z.unknown().optional(),
  errorText: z.string().optional(),
  approval: z
    .looseObject({ id: z.string(), approved: z.boolean().optional(), reason: z.string().optional() })
    .optional(),
});
const uiMessage = z.looseObject({ id: messageId, role: z.string(), parts: z.array(uiPart) });
type UiMessage = z.output<typeof uiMessage>;

export const chatBody = z.looseObject({
  id: z.string().min(1).describe("The chat's id, which is the run's. An id that you have no run for begins one."),
  messages: z
    .array(uiMessage)
    .optional()
    .describe("Only the user's last message, decisions and the results of the page's tools are read."),
  message: uiMessage.optional().describe('In place of `messages`, for a client that sends only the last.'),
  trigger: z.enum(['submit-message', 'regenerate-message']).optional(),
  messageId: z.string().optional(),
  replies: resumeBody.shape.replies.describe('As for `resume`, such as an approval with other arguments.'),
  keepPending: z.boolean().optional().describe('Default: true, unless the sender may decide all that is pending.'),
});
type Decision = Extract<ChatReply, { approved: boolean }>;
type Body = z.output<typeof chatBody>;

interface Reading {
  submission: Submission;
  target: UiTarget;
}

export async function readChat(chat: Chat, body: Body): Promise<Reading> {
  const messages = [...(body.messages ?? []), ...(body.message ? [body.message] : [])];
  const last = messages.at(-1);
  const { replies = [], keepPending } = body;
  const continued = messages.find(({ id, role }) => role === 'assistant' && id === body.messageId) ?? last;
  const continues = body.trigger !== 'regenerate-message' && continued?.role === 'assistant';
  const message: ChatMessage | undefined =
    last?.role === 'user' ? { id: last.id, content: readContent(last.parts) } : undefined;
  const withUnsent = async (): Promise<ChatReply[]> =>
    withDecisions(replies, [...(await stillWanted(chat, messages.flatMap(decisionsIn))), ...resultsIn(chat, messages)]);
  if (message && isNewMessage(chat, message)) {
    // A client that sends a message again may name an earlier answer, and then writes the response into that one.
    const target: UiTarget = continues ? findContinuation(chat, continued) : { kind: 'answer', to: message.id };
    return { target, submission: { message, keepPending, replies: await withUnsent() } };
  }
  if (continues) return readAnswer(chat, withDecisions(replies, resultsIn(chat, messages)), continued);
  if (!message) {
    throw new Refusal('BAD_REQUEST', "The last of messages must be the user's, or an answer with a decided approval.");
  }
  const target = { kind: 'answer', to: message.id } as const;
  // The first try may have stored the message, and failed before its decisions.
  if (body.trigger !== 'regenerate-message') return { target, submission: { replies: await withUnsent() } };

  // Pages offer `regenerate` as the way to try again after an error.
  const { conversation } = chat;
  const recovers = conversation.state.status === 'failed';
  if (conversation.answerTo(message.id) === conversation.answer && (recovers || conversation.isBusy))
    return { target, submission: { replies, recovers } };
  throw new Refusal(
    'BAD_REQUEST',
    'An answer cannot be regenerated, since the agent may have acted on the way to it. Ask again in a new message.',
  );
}

export function unusedInChat({ conversation }: Chat, body: Body): string[] {
  const { id, messages = [], message, trigger, messageId, replies, keepPending, ...others } = body;
  return [...unusedFields(others), ...unusedMessages(conversation, messages)];
}

function readAnswer(chat: Chat, replies: ChatReply[], answer: UiMessage): Reading {
  const { conversation } = chat;
  const { state } = conversation;
  if (state.seq === 0) throw new Refusal('RUN_NOT_FOUND', 'This chat has no run yet. Begin it with a message.');
  for (const part of answer.parts.filter(hasOutput)) checkRunsInPage(chat, part.toolCallId);
  if (conversation.placeOf(answer.id) < 0 && decisionsIn(answer).length + replies.length === 0) {
    throw new Refusal('BAD_REQUEST', "An assistant's message cannot be added. Send a message from the user.");
  }
  // The client also holds the decisions that it was only told of.
  const decided = decisionsIn(answer).filter(
    ({ id, approved }) => findLast(state.calls.inputs, (input) => input.id === id)?.approved !== approved,
  );
  return { submission: { replies: withDecisions(replies, decided) }, target: findContinuation(chat, answer) };
}

function findContinuation({ conversation }: Chat, { id, parts }: UiMessage): UiTarget {
  const isKnown = conversation.entries[conversation.placeOf(id)]?.role === 'assistant';
  const held = {
    steps: isKnown ? parts.filter(({ type }) => type === 'step-start').length : 0,
    openCalls: parts.flatMap((part) => (hasOutput(part) ? [] : (part.toolCallId ?? []))),
  };
  return { kind: 'continuation', of: isKnown ? id : conversation.answer.id, held };
}

function hasOutput({ state }: UiMessage['parts'][number]): boolean {
  return state?.startsWith('output-') ?? false;
}

function resultsIn(chat: Chat, messages: UiMessage[]): ChatReply[] {
  const results = messages
    .flatMap(({ parts }) => parts.filter(hasOutput))
    .map(({ toolCallId, state, output = null, errorText }) => {
      const given =
        state === 'output-available' ? { result: output as Json } : { error: errorText || 'The tool failed.' };
      return [toolCallId, given] as const;
    });
  return repliesForResults(chat, new Map(results));
}

function decisionsIn({ parts }: UiMessage): Decision[] {
  return parts.flatMap(({ state, approval }) => {
    if (state !== 'approval-responded' || approval?.approved === undefined) return [];
    return { id: approval.id, approved: approval.approved, reason: approval.reason } as Decision;
  });
}

/** A reply in the body says more than the client's own record of the same decision. */
function withDecisions(replies: ChatReply[], decided: ChatReply[]): ChatReply[] {
  return [...replies, ...decided.filter(({ id }) => !replies.some((reply) => reply.id === id))];
}
