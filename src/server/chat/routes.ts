// The routes of chat pages. A chat's id need not have a run yet, so its path has `:chat` and not `:id`.
import { AgUiStream } from '../../adapters/chat/ag-ui.js';
import type { FileUrl } from '../../adapters/chat/protocol.js';
import { toUiMessages } from '../../adapters/chat/ui-messages.js';
import { UiStream } from '../../adapters/chat/ui-stream.js';
import { Conversation } from '../../core/conversation/conversation.js';
import { messagesOf } from '../../core/conversation/messages.js';
import { keep } from '../../runtime/run/kept-conversations.js';
import type { ApiCode } from '../errors.js';
import { type Route, route } from '../route.js';
import { agUiBody, readAgUi, unusedInAgUi } from './ag-ui.js';
import { chatBody, readChat, unusedInChat } from './ai-sdk.js';
import { type Chat, learnWhoDecides, openChat } from './chat.js';
import { waitHeaders } from './content.js';
import { respond } from './respond.js';

const UI_STREAM = { headers: { 'x-vercel-ai-ui-message-stream': 'v1' }, last: '[DONE]' };

const SENDING_ERRORS: ApiCode[] = [
  'BAD_REPLY',
  'NOT_APPROVER',
  'APPROVAL_EXPIRED',
  'ABORTED_BY_OPERATOR',
  'RUN_NOT_FOUND',
  'CONFIG',
  'CONFLICT',
  'FORMAT',
  'WRONG_AGENT',
  'QUEUE_FULL',
  'TOO_MANY_STREAMS',
];

export const CHAT_ROUTES: Route[] = [
  route({
    name: 'listMessages',
    method: 'GET',
    path: '/v1/runs/:id/messages',
    summary: "Get a run's conversation as its user sees it",
    responses: { 200: ["The user's messages and the answers, oldest first.", 'Messages'] },
    handle: async ({ store, run }) =>
      Response.json({ messages: messagesOf(Conversation.of(await store.read(run.runId))) }),
  }),
  route({
    name: 'chat',
    method: 'POST',
    path: '/v1/chat',
    summary: "Send a message or a decision from the AI SDK's useChat",
    body: chatBody,
    hasHistory: true,
    headers: waitHeaders,
    responses: { 200: ['The UI message stream, until the run ends or waits.', 'events'] },
    errors: SENDING_ERRORS,
    async handle(call) {
      const { request, body, headers } = call;
      const chat = await openChat(call, body.id);
      const { submission, target } = await readChat(chat, body);
      const messageId = target.kind === 'answer' ? target.to : submission.message?.id;
      const protocol = new UiStream(target, chat.viewer, () => unusedInChat(chat, body));
      return respond({ ...UI_STREAM, chat, request, submission, protocol, messageId, wait: headers['Haltwise-Wait'] });
    },
  }),
  route({
    name: 'resumeChat',
    method: 'GET',
    path: '/v1/chat/:chat/stream',
    summary: "Get a chat's latest answer from its beginning, and follow it",
    headers: waitHeaders,
    responses: {
      200: ['The UI message stream, until the run ends or waits.', 'events'],
      204: ['The chat has no messages yet.'],
    },
    errors: ['BAD_REQUEST', 'RUN_NOT_FOUND', 'FORMAT', 'TOO_MANY_STREAMS'],
    async handle(call) {
      const { request, params, headers } = call;
      const chat = await openChat(call, params.chat ?? '');
      if (chat.conversation.state.seq === 0) return new Response(null, { status: 204 });
      // An answer that has ended is sent too, since it may have ended just after the page loaded its history.
      const protocol = new UiStream({ kind: 'replay' }, chat.viewer);
      return respond({ ...UI_STREAM, chat, request, protocol, wait: headers['Haltwise-Wait'] });
    },
  }),
  route({
    name: 'listChatMessages',
    method: 'GET',
    path: '/v1/chat/:chat/messages',
    summary: "Get a chat's history as useChat takes it",
    responses: { 200: ['UI messages, oldest first. A new chat has none.', 'UIMessages'] },
    errors: ['BAD_REQUEST', 'RUN_NOT_FOUND', 'FORMAT'],
    async handle(call) {
      const chat = await openChat(call, call.params.chat ?? '');
      await learnWhoDecides(chat);
      const messages = toUiMessages(chat.conversation, chat.viewer, fileUrls(call.basePath, chat));
      keep(chat.store, chat.conversation);
      return Response.json({ messages });
    },
  }),
  route({
    name: 'agUi',
    method: 'POST',
    path: '/v1/ag-ui',
    summary: 'Send a message, settle interrupts or follow a thread, in AG-UI 1.0',
    body: agUiBody,
    hasHistory: true,
    headers: waitHeaders,
    responses: { 200: ['AG-UI events, until the run ends or waits.', 'events'] },
    errors: SENDING_ERRORS,
    async handle(call) {
      const { request, body, headers } = call;
      const chat = await openChat(call, body.threadId);
      const submission = await readAgUi(chat, body);
      const messageId = submission.message?.id;
      const protocol = new AgUiStream({
        threadId: body.threadId,
        runId: body.runId,
        messages: body.messages,
        messageId,
        continues: chat.conversation.answer.id,
        tools: (body.tools ?? []).map(({ name }) => name),
        viewer: chat.viewer,
        unused: () => unusedInAgUi(chat, body),
        urlOf: fileUrls(call.basePath, chat),
      });
      return respond({ chat, request, submission, protocol, messageId, wait: headers['Haltwise-Wait'] });
    },
  }),
];

function fileUrls(basePath: string, { runId }: Chat): FileUrl {
  return ({ digest }) => `${basePath}/v1/runs/${encodeURIComponent(runId)}/files/${digest}`;
}
