// Reads the requests of AG-UI clients. Only a new last message from the user, `resume` and the results of the page's
// own tools are taken. The rest of the conversation comes from the log.
import { z } from 'zod';
import { resultId } from '../../adapters/chat/ag-ui.js';
import { findLast } from '../../core/base/chain.js';
import { isObject, type Json } from '../../core/base/json.js';
import { Refusal } from '../errors.js';
import { parse, resumeBody } from '../requests.js';
import type { Chat } from './chat.js';
import { type GivenPart, messageId, readContent, unusedFields, unusedMessages } from './content.js';
import {
  type ChatReply,
  checkRunsInPage,
  isNewMessage,
  repliesForResults,
  type Submission,
  stillWanted,
} from './send.js';

const part = z.looseObject({
  type: z.string(),
  text: z.string().optional(),
  source: z.looseObject({ type: z.string(), value: z.string(), mimeType: z.string().optional() }).optional(),
  metadata: z.unknown().optional(),
});
const userMessage = z.object({ content: z.union([z.string(), z.array(part)], 'must be text or a list of parts') });

const resumeEntry = z.looseObject({
  interruptId: z.string(),
  status: z.enum(['resolved', 'cancelled']),
  payload: z.unknown().optional().describe('{ approved, reason?, args? } for an approval, { answer } for a question.'),
});

export const agUiBody = z.looseObject({
  threadId: z.string().min(1).describe("The run's id. An id that you have no run for begins one."),
  runId: z.string().describe('Names this response. It is only sent back.'),
  parentRunId: z.string().nullish(),
  protocolVersion: z.string().nullish(),
  messages: z
    .array(z.looseObject({ id: messageId, role: z.string(), content: z.unknown().optional() }))
    .default([])
    .describe('Only a new last message from the user is read. Without one, the thread is sent as it stands.'),
  tools: z
    .array(z.looseObject({ name: z.string() }))
    .nullish()
    .describe("The tools that the client runs. Only the agent's own are offered to the model."),
  resume: z.array(resumeEntry).nullish(),
  forwardedProps: z.unknown().optional().describe('Only `keepPending` is used. `context` and `state` are not.'),
});
type Body = z.output<typeof agUiBody>;

export async function readAgUi(chat: Chat, body: Body): Promise<Submission> {
  const { messages, forwardedProps } = body;
  const resume = body.resume ?? [];
  const last = messages.findLast(({ role }) => role !== 'tool');
  // Beside a reply to an interrupt, some clients add a result of their own making for its call. That is passed over.
  if (resume.length === 0 && messages.at(-1)?.role === 'tool') checkRunsInPage(chat, messages.at(-1)?.toolCallId);
  if (last?.role === 'system' || last?.role === 'developer') {
    throw new Refusal('BAD_REQUEST', `A ${last.role} message cannot be sent. Give the agent instructions instead.`);
  }
  const given = last?.role === 'user' ? { id: last.id, content: readContent(readParts(last)) } : undefined;
  const message = given && isNewMessage(chat, given) ? given : undefined;

  // A client must settle every interrupt before it may go on. So cancelling one that is not the caller's leaves it be.
  const cancelled = resume.filter(({ status }) => status === 'cancelled');
  const rejections = cancelled.map(({ interruptId: id }) => ({ id, approved: false as const }));
  const resolved = resume.filter(({ status }) => status === 'resolved').map((entry) => readReply(chat, entry));
  const unresolved = resultsIn(chat, messages).filter(({ id }) => !resolved.some((reply) => reply.id === id));
  const keepPending = isObject(forwardedProps) ? forwardedProps.keepPending : undefined;
  const keeps = message !== undefined && keepPending === true;
  const replies = [...resolved, ...unresolved, ...(keeps ? [] : await stillWanted(chat, rejections))];
  return { message, replies, keepPending: typeof keepPending === 'boolean' ? keepPending : undefined };
}

export function unusedInAgUi({ conversation }: Chat, body: Body): string[] {
  const { threadId, runId, parentRunId, protocolVersion, messages, resume, tools, ...others } = body;
  const offered = conversation.state.config.tools.map(({ name }) => name);
  const unknown = (tools ?? []).filter(({ name }) => !offered.includes(name)).map(({ name }) => `tools.${name}`);
  const fields = unusedFields(others).filter((name) => name !== 'forwardedProps.keepPending');
  return [...fields, ...unknown, ...unusedMessages(conversation, messages)];
}

/** Leaves out the results that the server has sent. */
function resultsIn(chat: Chat, messages: Body['messages']): ChatReply[] {
  const results = messages
    .filter(({ id, role, toolCallId }) => role === 'tool' && id !== resultId({ id: toolCallId }))
    .map(({ toolCallId, content = null, error }) => {
      return [toolCallId, typeof error === 'string' && error.trim() ? { error } : { result: content as Json }] as const;
    });
  return repliesForResults(chat, new Map(results));
}

function readParts(message: object): GivenPart[] {
  const { content } = parse(userMessage, message);
  if (typeof content === 'string') return [{ type: 'text', text: content }];
  return content.map(({ type, text, source, metadata }) => {
    if (!source) return { type, text };
    const { value, mimeType: mediaType } = source;
    const filename = isObject(metadata) && typeof metadata.filename === 'string' ? metadata.filename : undefined;
    const url = source.type === 'data' && !value.startsWith('data:') ? `data:${mediaType};base64,${value}` : value;
    return { type: 'file', url, mediaType, filename };
  });
}

/** The field that a payload stands for if it is not an object. */
const BARE = { approval: 'approved', question: 'answer', job: 'result', person: 'say' };

function readReply({ conversation }: Chat, { interruptId: id, payload }: z.output<typeof resumeEntry>): ChatReply {
  const kind = findLast(conversation.state.calls.asked, (asked) => asked.id === id)?.kind;
  const { editedArgs, ...fields } = isObject(payload) ? payload : { [BARE[kind ?? 'approval']]: payload };
  // `editedArgs` is the name that AG-UI's own examples use.
  const reply = { ...fields, ...(editedArgs !== undefined && { args: editedArgs }), id };
  return parse(resumeBody, { replies: [reply] }).replies?.[0] as ChatReply;
}
