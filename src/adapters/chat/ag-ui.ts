// The updates of a conversation as AG-UI 1.0 events. That protocol has no event that takes text back, so a retraction
// is a snapshot of the messages without it.

import { canonical, toJson } from '../../core/base/json.js';
import type { LiveReply } from '../../core/contracts/conversation.js';
import type { Part } from '../../core/contracts/model.js';
import type { Pending } from '../../core/contracts/outcome.js';
import { filesIn, textOf } from '../../core/contracts/parts.js';
import type { AnswerEntry, Conversation, Entry } from '../../core/conversation/conversation.js';
import { listSteps } from '../../core/conversation/live.js';
import { type Update, Updater } from '../../core/conversation/updates.js';
import type { SubAgentProgress, Viewer } from '../../core/conversation/visible.js';
import type { ShownCall, ShownStep } from '../../core/conversation/work.js';
import { waitingOn } from '../../core/log/waiting.js';
import type { FileUrl, Protocol, Unused } from './protocol.js';
import { buildMetadata } from './ui-messages.js';

export type AgUiEvent = { type: string } & Record<string, unknown>;

export interface AgUiRequest {
  threadId: string;
  runId: string;
  /** What the client shows now. */
  messages: readonly { id: string; role: string; content?: unknown }[];
  /** The user's new message. Without it, the stream goes on with the answer that the run is at. */
  messageId?: string;
  continues: string;
  /** The names of the tools that the client runs itself. */
  tools: readonly string[];
  viewer: Viewer;
  unused: Unused;
  urlOf: FileUrl;
}

const RESPONSE_SCHEMAS: Partial<Record<Pending['kind'], object>> = {
  approval: {
    type: 'object',
    properties: { approved: { type: 'boolean' }, reason: { type: 'string' }, args: { type: 'object' } },
    required: ['approved'],
  },
  question: { type: 'object', properties: { answer: { type: 'string' } }, required: ['answer'] },
  job: { type: 'object', properties: { result: {}, error: {} } },
};

export class AgUiStream implements Protocol<AgUiEvent> {
  private hasStarted = false;
  private answer: AnswerEntry | undefined;
  private outcome: AnswerEntry['outcome'];
  private updater = new Updater();
  private open: { type: 'thought' | 'text'; messageId: string } | undefined;
  /** The id of the last reasoning message that was begun. */
  private thoughtId: string | undefined;
  /** The open calls of the answers before the current one. */
  private earlierCalls: ShownCall[] = [];

  constructor(private readonly request: AgUiRequest) {}

  *show(conversation: Conversation, live?: LiveReply): Generator<AgUiEvent> {
    yield* this.start();
    const { entries } = conversation;
    const { messageId, continues } = this.request;
    const first = conversation.placeOf(conversation.answerTo(messageId ?? '')?.id ?? continues);
    const from = this.answer ? conversation.placeOf(this.answer.id) : Math.max(first, 0);
    for (const answer of entries.slice(from).filter((entry) => entry.role === 'assistant')) {
      const isAnswered = messageId !== undefined && answer !== this.answer && this.answer?.outcome;
      if (isAnswered || conversation.isAhead(answer)) break;
      const steps = listSteps(conversation, answer, this.request.viewer, live).map(withoutRequests);
      if (answer !== this.answer) yield* this.begin(conversation, answer, steps);
      for (const update of this.updater.updates(steps)) {
        if (update.type === 'retract') yield* this.retract(conversation, answer, steps.slice(0, update.place));
        else yield* this.translate(answer, update);
      }
    }
    yield* this.showEarlierResults();
    if (!this.answer || this.answer.outcome === this.outcome) return;
    this.outcome = this.answer.outcome;
    yield {
      type: 'CUSTOM',
      name: 'haltwise.outcome',
      value: buildMetadata(conversation, this.answer, this.request.viewer),
    };
  }

  showLive(conversation: Conversation, live: LiveReply): Iterable<AgUiEvent> {
    const { answer } = this;
    const updates = answer && this.updater.append(live, this.request.viewer);
    if (!updates) return this.show(conversation, live);
    return updates.flatMap((update) => [...this.translate(answer, update)]);
  }

  showProgress(value: SubAgentProgress): AgUiEvent {
    return { type: 'CUSTOM', name: 'haltwise.progress', value };
  }

  *finish(conversation: Conversation): Generator<AgUiEvent> {
    yield* this.close();
    const { threadId, runId } = this.request;
    const answer = this.answer ?? conversation.answer;
    const { status, reason, pending = [] } = answer.outcome ?? {};
    if (status === 'failed' && reason) return yield* this.fail(reason);
    // A client answers a call of its own tools with a tool message, and writes freely during a hand-over. An
    // interrupt would stand in the way of either.
    const ownCalls = conversation.work.pageCalls.filter(({ tool }) => this.request.tools.includes(tool));
    const interrupts = (status === 'waiting' ? pending : [])
      .filter(({ id, kind }) => kind !== 'person' && !ownCalls.some(({ pageJob }) => pageJob === id))
      .map((request) => toInterrupt(conversation, request));
    const success = {
      type: 'success',
      ...(ownCalls.length > 0 && { pendingToolCallIds: ownCalls.map(({ id }) => id) }),
    };
    const ending = reason?.code === 'aborted' ? { type: 'cancelled' } : success;
    const outcome = interrupts.length > 0 ? { type: 'interrupt', interrupts } : ending;
    const result = answer.outcome && {
      ...buildMetadata(conversation, answer, this.request.viewer),
      answer: answer.text,
    };
    yield { type: 'RUN_FINISHED', threadId, runId, outcome, result };
  }

  *fail({ code, message }: { code: string; message: string }): Generator<AgUiEvent> {
    yield* this.start();
    yield* this.close();
    yield { type: 'RUN_ERROR', code, message };
  }

  private *start(): Generator<AgUiEvent> {
    if (this.hasStarted) return;
    this.hasStarted = true;
    const { threadId, runId } = this.request;
    const unused = this.request.unused();
    yield { type: 'RUN_STARTED', threadId, runId, protocolVersion: '1.0' };
    if (unused.length > 0) yield { type: 'CUSTOM', name: 'haltwise.unused', value: unused };
  }

  /** The steps that the client has already are not streamed again. If its messages differ from the log's, it is told. */
  private *begin(conversation: Conversation, answer: AnswerEntry, steps: ShownStep[]): Generator<AgUiEvent> {
    yield* this.close();
    const shown = this.answer ? [] : this.request.messages.filter(({ role }) => role !== 'activity');
    const has = new Set(shown.map(({ id }) => id));
    const isHeld = (step: ShownStep, place: number): boolean =>
      stepMessages(answer.id, step, place).some(({ id }) => has.has(id));
    const held = steps.slice(0, steps.findLastIndex(isHeld) + 1);
    const isFirst = !this.answer;
    this.answer = answer;
    this.updater = new Updater();
    Array.from(this.updater.updates(held));

    // The results that the client lacks are streamed, as it may be waiting for them.
    const results = held.flatMap(({ calls }) => calls.filter((call) => call.result && !has.has(resultId(call))));
    const messages = this.messagesUpTo(conversation, answer, held);
    const expected = messages.filter(({ id }) => !results.some((call) => resultId(call) === id));
    if (digest(expected) !== digest(shown)) {
      // A snapshot keeps the order of the messages that the client has, and puts the others after them.
      const kept = shown.filter(({ id }) => messages.some((message) => message.id === id));
      const isOutOfOrder = isFirst && kept.some(({ id }, place) => expected[place]?.id !== id);
      if (isOutOfOrder) yield { type: 'MESSAGES_SNAPSHOT', messages: [] };
      yield { type: 'MESSAGES_SNAPSHOT', messages };
    }
    for (const call of results) yield resultEvent(call);
    const earlier = conversation.entries.slice(conversation.firstUnsettled(), conversation.placeOf(answer.id));
    this.earlierCalls = earlier.flatMap(listCalls).filter(({ result }) => !result);
  }

  private *showEarlierResults(): Generator<AgUiEvent> {
    for (const call of this.earlierCalls) if (call.result) yield resultEvent(call);
    this.earlierCalls = this.earlierCalls.filter(({ result }) => !result);
  }

  private *retract(conversation: Conversation, answer: AnswerEntry, before: ShownStep[]): Generator<AgUiEvent> {
    yield* this.close();
    const messages = this.messagesUpTo(conversation, answer, before);
    // A client keeps its reasoning messages if a snapshot has none, so this one is emptied instead.
    const { thought: id } = makeIds(answer.id, before.length);
    if (this.thoughtId === id || this.request.messages.some((message) => message.id === id)) {
      messages.push({ id, role: 'reasoning', content: '' });
    }
    yield { type: 'MESSAGES_SNAPSHOT', messages };
  }

  /** The conversation before an answer, followed by these steps of it. */
  private messagesUpTo(conversation: Conversation, answer: AnswerEntry, steps: ShownStep[]): AgUiMessage[] {
    const earlier = conversation.entries.slice(0, conversation.placeOf(answer.id));
    const own = steps.flatMap((step, place) => stepMessages(answer.id, step, place));
    return [...toAgUiMessages(conversation, earlier, this.request.viewer, this.request.urlOf), ...own];
  }

  private *translate(answer: AnswerEntry, update: Update): Generator<AgUiEvent> {
    const ids = makeIds(answer.id, update.place);
    if (update.type === 'thought' || update.type === 'text') {
      const messageId = ids[update.type];
      if (this.open?.messageId !== messageId) yield* this.openMessage(update, messageId);
      const type = update.type === 'text' ? 'TEXT_MESSAGE_CONTENT' : 'REASONING_MESSAGE_CONTENT';
      yield { type, messageId, delta: update.text };
      if (update.from) yield* this.close();
    } else if (update.type === 'call') {
      const { id: toolCallId, tool: toolCallName, args } = update.call;
      yield* this.close();
      yield { type: 'TOOL_CALL_START', toolCallId, toolCallName, parentMessageId: ids.calls };
      yield { type: 'TOOL_CALL_ARGS', toolCallId, delta: JSON.stringify(args) };
      yield { type: 'TOOL_CALL_END', toolCallId };
    } else if (update.type === 'result') yield resultEvent(update.call);
  }

  private *openMessage(
    { type, from }: { type: 'thought' | 'text'; from?: string },
    messageId: string,
  ): Generator<AgUiEvent> {
    yield* this.close();
    this.open = { type, messageId };
    if (type === 'text') return yield { type: 'TEXT_MESSAGE_START', messageId, role: 'assistant', name: from };
    this.thoughtId = messageId;
    yield { type: 'REASONING_START', messageId };
    yield { type: 'REASONING_MESSAGE_START', messageId, role: 'reasoning' };
  }

  private *close(): Generator<AgUiEvent> {
    const { type, messageId } = this.open ?? {};
    this.open = undefined;
    if (type === 'text') yield { type: 'TEXT_MESSAGE_END', messageId };
    if (type !== 'thought') return;
    yield { type: 'REASONING_MESSAGE_END', messageId };
    yield { type: 'REASONING_END', messageId };
  }
}

/** A message with files is known by its id alone, since the client holds their data and the log their addresses. */
function digest(messages: readonly { id: string; role: string; content?: unknown; toolCalls?: unknown }[]): string {
  const fields = messages.map(({ id, role, content, toolCalls }) => [
    id,
    role,
    typeof content === 'string' ? content : '',
    toolCalls,
  ]);
  return canonical(toJson(fields));
}

/** Requests are sent as interrupts, so a change in them is no change of the messages. */
function withoutRequests(step: ShownStep): ShownStep {
  return { ...step, calls: step.calls.map(({ id, tool, args, result }) => ({ id, tool, args, result })) };
}

function listCalls(entry: Conversation['entries'][number]): ShownCall[] {
  return entry.role === 'assistant' ? entry.steps.flatMap(({ calls }) => calls) : [];
}

function resultEvent(call: ShownCall): AgUiEvent {
  const content = call.result?.content;
  return { type: 'TOOL_CALL_RESULT', messageId: resultId(call), toolCallId: call.id, role: 'tool', content };
}

function toInterrupt(conversation: Conversation, request: Pending): object {
  const { id, kind } = request;
  const call = conversation.state.calls.open.find((open) => waitingOn(open).some((one) => one.id === id))?.call;
  const toolCallId = id.includes('.') && conversation.work.open.has(id) ? id : call?.id;
  const common = { id, responseSchema: RESPONSE_SCHEMAS[kind], metadata: request };
  if (request.kind === 'question') return { ...common, reason: 'input_required', message: request.question };
  const expiresAt =
    request.kind === 'person' || request.expiresAt === undefined
      ? undefined
      : new Date(request.expiresAt).toISOString();
  const reason = kind === 'approval' ? 'tool_call' : `haltwise:${kind}`;
  return { ...common, reason, message: conversation.answer.text, toolCallId, expiresAt };
}

// The conversation as AG-UI's messages. An answer becomes several: its thoughts, its calls, their results and its text.

type AgUiMessage = { id: string; role: string } & Record<string, unknown>;

function toAgUiMessages(
  conversation: Conversation,
  entries: readonly Entry[],
  viewer: Viewer,
  urlOf: FileUrl,
): AgUiMessage[] {
  return entries.flatMap((entry) => {
    if (entry.role === 'user') return { id: entry.id, role: 'user', content: toContent(entry.content, urlOf) };
    return listSteps(conversation, entry, viewer).flatMap((step, place) => stepMessages(entry.id, step, place));
  });
}

function toContent(content: readonly Part[], urlOf: FileUrl): string | object[] {
  if (filesIn(content).length === 0) return textOf(content);
  return content.map((part) => {
    if (part.type === 'text') return { type: 'text', text: part.text };
    const type = /^(image|audio|video)\//.exec(part.mediaType)?.[1] ?? 'document';
    const source = { type: 'url', value: urlOf(part), mimeType: part.mediaType };
    return { type, source, ...(part.name && { metadata: { filename: part.name } }) };
  });
}

function makeIds(answer: string, place: number): Record<'thought' | 'text' | 'calls', string> {
  return { thought: `${answer}-thought-${place}`, calls: `${answer}-calls-${place}`, text: `${answer}-text-${place}` };
}

export function resultId({ id }: { id: unknown }): string {
  return `result-${id}`;
}

function stepMessages(answer: string, { thought, calls, text, message }: ShownStep, place: number): AgUiMessage[] {
  const ids = makeIds(answer, place);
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
    ...(text ? [{ id: ids.text, role: 'assistant', content: text, name: message?.from }] : []),
    ...(calls.length > 0 ? [{ id: ids.calls, role: 'assistant', toolCalls }, ...results] : []),
  ];
}
