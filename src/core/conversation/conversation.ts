// A run's log as its user sees it: their messages, and the work and the answer that follow each.
import { sizeOf } from '../base/size.js';
import type { AnswerOutcome } from '../contracts/conversation.js';
import type { EventOf, RunEvent } from '../contracts/events.js';
import type { Part } from '../contracts/model.js';
import { parts, textOf } from '../contracts/parts.js';
import { apply } from '../log/apply.js';
import { INITIAL, type State } from '../log/state.js';
import { outcomeOf } from '../outcome/report.js';
import { type ShownStep, Work } from './work.js';

export interface UserEntry {
  role: 'user';
  id: string;
  at: number;
  content: Part[];
  /** It came while calls were open or waiting, so the answer before it has changed since, or still may. */
  isEarly?: boolean;
}

export interface AnswerEntry {
  role: 'assistant';
  id: string;
  at: number;
  steps: ShownStep[];
  /** Empty until the run halts. A draft is never put here. */
  text: string;
  /** The text comes from the same reply as the last step's thought, so they are shown as one step. */
  sharesStep?: boolean;
  outcome?: AnswerOutcome;
}

export type Entry = UserEntry | AnswerEntry;

/** Folds a log one event at a time. Each message that the user sends to the run is followed by one answer. */
export class Conversation {
  state: State = INITIAL;
  /** About how much memory the events take. */
  bytes = 0;
  readonly entries: Entry[] = [];
  /** The answer that the run is working on, or has given last. */
  answer: AnswerEntry = { role: 'assistant', id: '', at: 0, steps: [], text: '' };
  private readonly work = new Work();
  /** How the run last halted, until it goes on with the same answer. */
  private ending: Pick<AnswerEntry, 'text' | 'sharesStep' | 'outcome'> | undefined;

  static of(log: readonly RunEvent[]): Conversation {
    const conversation = new Conversation();
    for (const event of log) conversation.add(event);
    return conversation;
  }

  add(event: RunEvent): void {
    const before = this.state;
    this.state = apply(before, event);
    this.bytes += sizeOf(event);
    this.work.add(before, event, this.state);
    switch (event.type) {
      case 'run_started':
        this.addHistory(event);
        break;
      case 'user_message':
        // A message that joins its turn was added when it was stored.
        if (!event.joins) this.addMessage(event, event.content);
        break;
      case 'message_queued':
        this.addMessage(event, event.content);
        break;
      case 'queued':
      case 'resumed':
        Object.assign(this.answer, { text: '', outcome: undefined });
        break;
      case 'model_replied':
        this.ending = undefined;
        break;
      case 'input_received':
        this.addReply(event);
        break;
      case 'halted': {
        const { answer, status, reason, changes, doubts, pending, output } = outcomeOf(this.state);
        const outcome = { status, reason, changes, doubts, pending, ...(output !== undefined && { output }) };
        this.ending = { text: answer, sharesStep: this.work.endsWithThought, outcome };
        Object.assign(this.answer, this.ending, { at: event.at });
        break;
      }
    }
  }

  /** The place of a message among the entries, or -1. */
  placeOf(id: string): number {
    return this.entries.findLastIndex((entry) => entry.id === id);
  }

  /** The place of the latest answer, or of an earlier one whose calls were still open when the user wrote again. */
  firstUnsettled(): number {
    return this.entries.findLastIndex((entry) => entry.role === 'user' && !entry.isEarly) + 1;
  }

  private addHistory({ history = [], at }: EventOf<'run_started'>): void {
    for (const [place, { role, content }] of history.entries()) {
      const id = `history-${place + 1}`;
      this.entries.push(
        role === 'user' ? { role, id, at, content } : { role, id, at, steps: [], text: textOf(content) },
      );
    }
  }

  private addMessage({ seq, at, messageId }: RunEvent & { messageId?: string }, content: Part[]): void {
    // The answer before keeps its ending, unless that only said what the run was waiting for.
    const { text = '', outcome } = this.ending ?? {};
    const wasWaiting = outcome?.status === 'waiting' && outcome.reason.code !== 'question';
    if (outcome && !wasWaiting) Object.assign(this.answer, { text, outcome: { ...outcome, pending: [] } });
    this.ending = undefined;
    this.answer = { role: 'assistant', id: `answer-${seq}`, at, steps: this.work.beginAnswer(), text: '' };
    const id = messageId ?? `message-${seq}`;
    const isEarly = wasWaiting || this.state.calls.open.length > 0;
    this.entries.push({ role: 'user', id, at, content, isEarly }, this.answer);
  }

  private addReply(event: EventOf<'input_received'>): void {
    const { answer, content, messageId } = event;
    // One message may answer several questions.
    const isShown = messageId !== undefined && this.entries.at(-2)?.id === messageId;
    if (answer !== undefined && !isShown) this.addMessage(event, content ?? parts(answer));
  }
}
