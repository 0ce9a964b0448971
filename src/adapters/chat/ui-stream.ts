// The updates of an answer as the chunks of the AI SDK's UI message stream.
import type { LiveReply } from '../../core/contracts/conversation.js';
import type { AnswerEntry, Conversation } from '../../core/conversation/conversation.js';
import { listSteps, type PageViewer } from '../../core/conversation/live.js';
import { type Held, type Update, Updater } from '../../core/conversation/updates.js';
import type { SubAgentProgress } from '../../core/conversation/visible.js';
import type { ShownCall } from '../../core/conversation/work.js';
import type { Protocol, Unused } from './protocol.js';
import { buildMetadata, decisionOn, markAuthor, toOutput } from './ui-messages.js';

export type UiChunk = { type: string } & Record<string, unknown>;

/** Which answers a stream carries. The client lets only a resumed stream move from one message to the next. */
export type UiTarget =
  /** The answer to this message of the user. */
  | { kind: 'answer'; to: string }
  /** More of an answer that the client holds. The answers that follow it when the stream begins are added to it. */
  | { kind: 'continuation'; of: string; held: Held }
  /** An answer together with all that follow it, for a stream that is the only one of its run. */
  | { kind: 'onward'; of: string; held?: Held }
  /** The latest answer from its beginning, after any earlier one that may have changed. */
  | { kind: 'replay' };

export class UiStream implements Protocol<UiChunk> {
  private answer: AnswerEntry | undefined;
  private updater = new Updater();
  private openPart: { kind: 'text' | 'reasoning'; id: string } | undefined;
  private isInStep = false;
  /** The calls that had no result when the stream moved on from their answer. */
  private leftOpen: { answer: AnswerEntry; call: ShownCall }[] = [];
  private outcome: AnswerEntry['outcome'];
  /** The id of the last entry that a continuation covers. A later message gets its answer on its own stream. */
  private last: string | undefined;

  constructor(
    private readonly target: UiTarget,
    private readonly viewer: PageViewer,
    private readonly unused: Unused = () => [],
  ) {}

  *show(conversation: Conversation, live?: LiveReply): Generator<UiChunk> {
    const { target } = this;
    // The client cannot be told of one call in an earlier message, so that message is sent again.
    const changed = this.leftOpen.find(({ call }) => call.result)?.answer;
    if (changed) this.leftOpen = [];
    const first = changed ?? this.answer;
    const from = first ? conversation.placeOf(first.id) : firstPlace(conversation, target);
    if (target.kind === 'continuation') this.last ??= conversation.entries.at(-1)?.id;
    const end = this.last === undefined ? undefined : conversation.placeOf(this.last) + 1;
    const answers = conversation.entries.slice(from, end).filter((entry) => entry.role === 'assistant');
    for (const answer of target.kind === 'replay'
      ? answers.filter((each) => !conversation.isAhead(each))
      : answers.slice(0, 1)) {
      if (answer !== this.answer) yield* this.begin(conversation, answer);
      const shown = 'of' in target ? answers : [answer];
      for (const update of this.updater.updates(
        shown.flatMap((each) => listSteps(conversation, each, this.viewer, live)),
      )) {
        yield* this.translate(update);
      }
      yield* this.report(conversation, shown.at(-1) ?? answer);
    }
  }

  showLive(conversation: Conversation, live: LiveReply): Iterable<UiChunk> {
    const updates = this.updater.append(live, this.viewer);
    return updates?.flatMap((update) => [...this.translate(update)]) ?? this.show(conversation, live);
  }

  showProgress(data: SubAgentProgress): UiChunk {
    return { type: 'data-haltwise-progress', data, transient: true };
  }

  *finish({ state: { status } }: Conversation): Generator<UiChunk> {
    yield* this.closeStep();
    // The turn has ended under a later message, and this one must not look busy for ever.
    if (!this.outcome) yield { type: 'message-metadata', messageMetadata: { status } };
    yield { type: 'finish', finishReason: chooseFinishReason(this.outcome) };
  }

  *fail({ message }: { message: string }): Generator<UiChunk> {
    yield { type: 'error', errorText: message };
  }

  private *begin(conversation: Conversation, answer: AnswerEntry): Generator<UiChunk> {
    yield* this.closeStep();
    const left = this.answer;
    for (const call of left?.steps.flatMap(({ calls }) => calls) ?? []) {
      if (left && !call.result) this.leftOpen.push({ answer: left, call });
    }
    this.answer = answer;
    this.outcome = undefined;
    this.updater = new Updater('of' in this.target ? this.target.held : undefined);
    const isOpen = answer === conversation.answer || conversation.isAhead(answer) || 'of' in this.target;
    const running = { runId: conversation.state.header.runId, turn: answer.turn, status: 'running', pending: [] };
    yield { type: 'start', messageId: answer.id, ...(isOpen && { messageMetadata: running }) };
    const unused = left ? [] : this.unused();
    if (unused.length > 0) yield { type: 'data-haltwise-unused', data: unused, transient: true };
  }

  /** The outcome is sent at each halt, since a stream may stay open while the run waits. */
  private *report(conversation: Conversation, answer: AnswerEntry): Generator<UiChunk> {
    if (answer.outcome === this.outcome) return;
    this.outcome = answer.outcome;
    yield {
      type: 'message-metadata',
      messageMetadata: buildMetadata(conversation, answer, this.viewer) ?? { pending: [] },
    };
  }

  private *translate(update: Update): Generator<UiChunk> {
    switch (update.type) {
      case 'step':
        yield* this.closeStep();
        this.isInStep = true;
        return yield { type: 'start-step' };
      case 'retract':
        this.openPart = undefined;
        return yield { type: 'reset-step' };
      case 'thought':
      case 'text': {
        const kind = update.type === 'text' ? 'text' : 'reasoning';
        const id = `${kind}-${update.place}`;
        if (this.openPart?.id !== id) {
          yield* this.closePart();
          this.openPart = { kind, id };
          yield { type: `${kind}-start`, id, ...markAuthor(update.from) };
        }
        yield { type: `${kind}-delta`, id, delta: update.text };
        // What a person has written is whole, though the stream may stay open for long.
        return update.from ? yield* this.closePart() : undefined;
      }
      case 'call':
        yield* this.closePart();
        return yield* callChunks(update.type, update.call);
      default:
        return yield* callChunks(update.type, update.call);
    }
  }

  private *closePart(): Generator<UiChunk> {
    if (this.openPart) yield { type: `${this.openPart.kind}-end`, id: this.openPart.id };
    this.openPart = undefined;
  }

  private *closeStep(): Generator<UiChunk> {
    yield* this.closePart();
    if (this.isInStep) yield { type: 'finish-step' };
    this.isInStep = false;
  }
}

function firstPlace(conversation: Conversation, target: UiTarget): number {
  if (target.kind === 'answer') return conversation.placeOf(conversation.answerTo(target.to)?.id ?? '');
  return 'of' in target ? conversation.placeOf(target.of) : conversation.firstUnsettled();
}

function* callChunks(type: 'call' | 'approval' | 'decision' | 'result', call: ShownCall): Generator<UiChunk> {
  const { id: toolCallId, tool: toolName, args: input, approval, result } = call;
  const approvalId = approval?.id;
  // Without `providerExecuted` the client runs the call itself, and sends its result back.
  const providerExecuted = call.pageJob === undefined;
  if (type === 'call') yield { type: 'tool-input-available', toolCallId, toolName, input, providerExecuted };
  if (type === 'approval')
    yield { type: 'tool-approval-request', toolCallId, approvalId, approvalDescriptor: approval };
  const decision = decisionOn(call);
  if (type === 'decision' || (type === 'result' && decision && !call.decision)) {
    yield { type: 'tool-approval-response', approvalId, ...decision };
  }
  if (type !== 'result' || !result) return;
  const { state, ...output } = toOutput(call, result);
  yield { type: `tool-${state}`, toolCallId, ...output };
}

function chooseFinishReason(outcome: AnswerEntry['outcome']): string {
  if (outcome?.status === 'failed') return 'error';
  if (outcome?.status === 'done' || outcome?.reason.code === 'question') return 'stop';
  return outcome?.status === 'waiting' ? 'tool-calls' : 'other';
}
