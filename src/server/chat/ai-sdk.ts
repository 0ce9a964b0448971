// Reads the requests of the AI SDK's `useChat`. Of its messages, only a last one from the user and the decisions on
// approvals are taken. The rest of the conversation comes from the log.
import { z } from 'zod';
import type { UiTarget } from '../../adapters/chat/ui-stream.js';
import { findLast } from '../../core/base/chain.js';
import { Refusal } from '../errors.js';
import { resumeBody } from '../requests.js';
import { type Chat, isBusy } from './chat.js';
import { contentOf, messageId, NO_CLIENT_TOOLS } from './content.js';
import { type ChatMessage, type ChatReply, isNewMessage, type Submission, stillWanted } from './send.js';
import { unusedFields, unusedMessages } from './unused.js';

const uiPart = z.looseObject({
  type: z.string(),
  text: z.string().optional(),
  url: z.string().optional(),
  mediaType: z.string().optional(),
  filename: z.string().optional(),
  toolCallId: z.string().optional(),
  state: z.string().optional(),
  approval: z
    .looseObject({ id: z.string(), approved: z.boolean().optional(), reason: z.string().optional() })
    .optional(),
});
const uiMessage = z.looseObject({ id: messageId, role: z.string(), parts: z.array(uiPart) });
type UiMessage = z.output<typeof uiMessage>;

export const chatBody = z.looseObject({
  id: z.string().min(1).describe("The chat's id, which is the run's. An id that you have no run for begins one."),
  messages: z.array(uiMessage).optional().describe("Only the user's last message and decisions on approvals are read."),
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
  const continued = messages.find(({ id, role }) => role === 'assistant' && id === body.messageId) ?? last;
  if (body.trigger !== 'regenerate-message' && continued?.role === 'assistant')
    return readAnswer(chat, body, continued);
  if (last?.role !== 'user') {
    throw new Refusal('BAD_REQUEST', "The last of messages must be the user's, or an answer with a decided approval.");
  }

  const message: ChatMessage = { id: last.id, content: contentOf(last.parts) };
  const target = { kind: 'answer', to: last.id } as const;
  const { replies = [], keepPending } = body;
  if (isNewMessage(chat, message)) {
    const decided = await stillWanted(chat, messages.flatMap(decisionsIn));
    return { target, submission: { message, keepPending, replies: withDecisions(replies, decided) } };
  }
  if (body.trigger !== 'regenerate-message') return { target, submission: { replies } };

  // Pages offer `regenerate` as the way to try again after an error.
  const { state, entries } = chat.conversation;
  const recovers = state.status === 'failed';
  if (entries.at(-2)?.id === last.id && (recovers || isBusy(state)))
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

function readAnswer({ conversation }: Chat, { replies = [] }: Body, answer: UiMessage): Reading {
  const { entries, state } = conversation;
  if (state.seq === 0) throw new Refusal('RUN_NOT_FOUND', 'This chat has no run yet. Begin it with a message.');
  const calls = answer.parts.filter(({ toolCallId }) => toolCallId !== undefined);
  const hasOutput = (part: (typeof calls)[number]): boolean => part.state?.startsWith('output-') ?? false;
  if (calls.some((part) => hasOutput(part) && state.calls.open.some(({ call }) => call.id === part.toolCallId))) {
    throw new Refusal('BAD_REQUEST', `A call's result cannot be sent: ${NO_CLIENT_TOOLS}.`);
  }
  // The client also holds the decisions that it was only told of.
  const decided = decisionsIn(answer).filter(
    ({ id, approved }) => findLast(state.calls.inputs, (input) => input.id === id)?.approved !== approved,
  );
  const submission = { replies: withDecisions(replies, decided) };
  const isKnown = entries[conversation.placeOf(answer.id)]?.role === 'assistant';
  if (!isKnown && decisionsIn(answer).length + replies.length === 0) {
    throw new Refusal('BAD_REQUEST', "An assistant's message cannot be added. Send a message from the user.");
  }
  const held = {
    steps: isKnown ? answer.parts.filter(({ type }) => type === 'step-start').length : 0,
    openCalls: calls.flatMap((part) => (hasOutput(part) ? [] : (part.toolCallId ?? []))),
  };
  return { submission, target: { kind: 'continuation', of: isKnown ? answer.id : conversation.answer.id, held } };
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
