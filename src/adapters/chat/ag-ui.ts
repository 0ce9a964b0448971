// The updates of a conversation as AG-UI 1.0 events. That protocol has no event that takes text back, so a retraction
// is a snapshot of the messages without it.
import { canonical, toJson } from '../../core/base/json.js';
import type { LiveReply } from '../../core/contracts/conversation.js';
import type { Pending } from '../../core/contracts/outcome.js';
import type { AnswerEntry, Conversation } from '../../core/conversation/conversation.js';
import { stepsOf } from '../../core/conversation/live.js';
import { type Update, Updater } from '../../core/conversation/updates.js';
import type { ShownCall, ShownStep } from '../../core/conversation/work.js';
import { type AgUiMessage, agUiMessagesOf, idsOf, resultId, stepMessages } from './ag-ui-messages.js';
import type { FileUrl, Protocol, Unused } from './protocol.js';
import { metadataOf } from './ui-messages.js';

export type AgUiEvent = { type: string } & Record<string, unknown>;

export interface AgUiRequest {
  threadId: string;
  runId: string;
  /** What the client shows now. */
  messages: readonly { id: string; role: string; content?: unknown }[];
  /** The answer that the request goes on with. Without it, the stream begins after the user's last message. */
  continues?: string;
  unused: Unused;
  urlOf: FileUrl;
}

const RESPONSE_SCHEMAS: Record<Pending['kind'], object> = {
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
    const known = this.answer?.id ?? this.request.continues;
    const from = known === undefined ? entries.length - 1 : conversation.placeOf(known);
    for (const answer of entries.slice(from).filter((entry) => entry.role === 'assistant')) {
      const steps = stepsOf(conversation, answer, live);
      if (answer !== this.answer) yield* this.begin(conversation, answer, steps);
      for (const update of this.updater.updates(steps)) {
        if (update.type === 'retract') yield* this.retract(conversation, answer, steps.slice(0, update.place));
        else yield* this.translate(answer, update);
      }
    }
    yield* this.showEarlierResults();
    if (conversation.answer.outcome === this.outcome) return;
    this.outcome = conversation.answer.outcome;
    yield { type: 'CUSTOM', name: 'haltwise.outcome', value: metadataOf(conversation, conversation.answer) };
  }

  *finish(conversation: Conversation): Generator<AgUiEvent> {
    yield* this.close();
    const { threadId, runId } = this.request;
    const { answer } = conversation;
    const { status, reason, pending = [] } = answer.outcome ?? {};
    if (status === 'failed' && reason) return yield* this.fail(reason);
    const interrupts = status === 'waiting' ? pending.map((request) => interruptOf(conversation, request)) : [];
    const ending = reason?.code === 'aborted' ? { type: 'cancelled' } : { type: 'success' };
    const outcome = interrupts.length > 0 ? { type: 'interrupt', interrupts } : ending;
    const result = answer.outcome && { ...metadataOf(conversation, answer), answer: answer.text };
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
    this.earlierCalls = earlier.flatMap(callsOf).filter(({ result }) => !result);
  }

  private *showEarlierResults(): Generator<AgUiEvent> {
    for (const call of this.earlierCalls) if (call.result) yield resultEvent(call);
    this.earlierCalls = this.earlierCalls.filter(({ result }) => !result);
  }

  private *retract(conversation: Conversation, answer: AnswerEntry, before: ShownStep[]): Generator<AgUiEvent> {
    yield* this.close();
    const messages = this.messagesUpTo(conversation, answer, before);
    // A client keeps its reasoning messages if a snapshot has none, so this one is emptied instead.
    const { thought: id } = idsOf(answer.id, before.length);
    if (this.thoughtId === id || this.request.messages.some((message) => message.id === id)) {
      messages.push({ id, role: 'reasoning', content: '' });
    }
    yield { type: 'MESSAGES_SNAPSHOT', messages };
  }

  /** The conversation before an answer, followed by these steps of it. */
  private messagesUpTo(conversation: Conversation, answer: AnswerEntry, steps: ShownStep[]): AgUiMessage[] {
    const earlier = conversation.entries.slice(0, conversation.placeOf(answer.id));
    const own = steps.flatMap((step, place) => stepMessages(answer.id, step, place));
    return [...agUiMessagesOf(conversation, earlier, this.request.urlOf), ...own];
  }

  private *translate(answer: AnswerEntry, update: Update): Generator<AgUiEvent> {
    const ids = idsOf(answer.id, update.place);
    if (update.type === 'thought' || update.type === 'text') {
      const messageId = ids[update.type];
      if (this.open?.messageId !== messageId) yield* this.openMessage(update.type, messageId);
      const type = update.type === 'text' ? 'TEXT_MESSAGE_CONTENT' : 'REASONING_MESSAGE_CONTENT';
      yield { type, messageId, delta: update.text };
    } else if (update.type === 'call') {
      const { id: toolCallId, tool: toolCallName, args } = update.call;
      yield* this.close();
      yield { type: 'TOOL_CALL_START', toolCallId, toolCallName, parentMessageId: ids.calls };
      yield { type: 'TOOL_CALL_ARGS', toolCallId, delta: JSON.stringify(args) };
      yield { type: 'TOOL_CALL_END', toolCallId };
    } else if (update.type === 'result') yield resultEvent(update.call);
  }

  private *openMessage(type: 'thought' | 'text', messageId: string): Generator<AgUiEvent> {
    yield* this.close();
    this.open = { type, messageId };
    if (type === 'text') return yield { type: 'TEXT_MESSAGE_START', messageId, role: 'assistant' };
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

function callsOf(entry: Conversation['entries'][number]): ShownCall[] {
  return entry.role === 'assistant' ? entry.steps.flatMap(({ calls }) => calls) : [];
}

function resultEvent(call: ShownCall): AgUiEvent {
  const content = call.result?.content;
  return { type: 'TOOL_CALL_RESULT', messageId: resultId(call), toolCallId: call.id, role: 'tool', content };
}

function interruptOf(conversation: Conversation, request: Pending): object {
  const { id, kind } = request;
  const call = conversation.state.calls.open.find((open) => open.request?.id === id)?.call;
  const toolCallId = kind === 'approval' && id.includes('.') ? id : call?.id;
  const common = { id, responseSchema: RESPONSE_SCHEMAS[kind], metadata: request };
  if (request.kind === 'question') return { ...common, reason: 'input_required', message: request.question };
  const expiresAt = request.expiresAt === undefined ? undefined : new Date(request.expiresAt).toISOString();
  const reason = kind === 'approval' ? 'tool_call' : `haltwise:${kind}`;
  return { ...common, reason, message: conversation.answer.text, toolCallId, expiresAt };
}
