// A run's log as its user sees it: their messages, and the work and the answer that follow each.
import { eventsAfterHalt } from '../../features/mailbox/messages.js';
import { estimateSize } from '../base/size.js';
import type { AnswerOutcome } from '../contracts/conversation.js';
import type { EventOf, RunEvent, StoredMessage } from '../contracts/events.js';
import type { Part } from '../contracts/model.js';
import { parts, textOf } from '../contracts/parts.js';
import { apply } from '../log/apply.js';
import { INITIAL, localeOfRun, type State } from '../log/state.js';
import { buildOutcome } from '../outcome/report.js';
import { reasonForOwner } from './to-owner.js';
import { visibleOutcome, visibleResult } from './visible.js';
import { type ShownStep, Work } from './work.js';

export interface UserEntry {
  role: 'user';
  id: string;
  at: number;
  content: Part[];
  /** It came while calls were open or waiting, so the answer before it has changed since, or still may. */
  isEarly?: boolean;
  refused?: true;
  answer?: AnswerEntry;
}

export interface AnswerEntry {
  role: 'assistant';
  id: string;
  at: number;
  /** The number of its turn in the run. An answer from the run's `history` has none. */
  turn?: number;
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
  /** The answer that the run is working on, or has given last. Messages that it has not heard yet come after it. */
  answer: AnswerEntry = { role: 'assistant', id: '', at: 0, steps: [], text: '' };
  readonly work = new Work();
  /** How the run last halted, until it goes on with the same answer. */
  private ending: Pick<AnswerEntry, 'text' | 'sharesStep' | 'outcome'> | undefined;

  /** The answers to the messages that came while the run was busy, until it turns to them. `seq` is the message's. */
  private readonly unheard: { seq: number; answer: AnswerEntry }[] = [];
  /** The writer's last event, and the one before its last reply. Mail from outside does not interrupt a reply. */
  readonly written = { last: 0, beforeReply: 0 };

  static of(log: readonly RunEvent[]): Conversation {
    const conversation = new Conversation();
    for (const event of log) conversation.add(event);
    return conversation;
  }

  add(event: RunEvent): void {
    const before = this.state;
    this.state = apply(before, event);
    this.bytes += estimateSize(event);
    this.work.add(before, event, this.state);
    if (event.type === 'model_replied') this.written.beforeReply = this.written.last;
    if (!event.mail) this.written.last = event.seq;
    switch (event.type) {
      case 'run_started':
        this.addHistory(event);
        break;
      case 'user_message':
        // A message that had to wait was added when it was stored.
        if (!event.joins && !event.wasQueued) this.addMessage(event, event.content);
        else if (this.unheard[0]?.seq === before.inbox[0]?.seq) this.turnToUnheard(1);
        this.answer.turn = this.state.tally.turn;
        break;
      case 'message_queued':
        if (event.refused === undefined) this.addMessage(event, event.content);
        else this.addRefusal(event, event.refused);
        break;
      case 'person_said':
        this.work.addMessage(event.text, { id: `person-${event.seq}`, at: event.at, from: 'person' });
        Object.assign(this.answer, { text: '', sharesStep: false });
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
      case 'call_corrected':
        this.correct(event);
        break;
      case 'halted':
        this.addEnding(event);
        break;
    }
  }

  /** Whether the run has work to do. At a halt with a message still unheard, it goes on at once. */
  get isBusy(): boolean {
    const { seq, status } = this.state;
    return seq > 0 && (status === 'running' || status === 'queued' || eventsAfterHalt(this.state).length > 0);
  }

  /** Whether the run has yet to turn to this answer. */
  isAhead(answer: AnswerEntry): boolean {
    return this.unheard.some((other) => other.answer === answer);
  }

  answerTo(messageId: string): AnswerEntry | undefined {
    const entry = this.entries[this.placeOf(messageId)];
    return entry?.role === 'user' ? entry.answer : undefined;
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

  private makeEntries(event: RunEvent & StoredMessage, content: Part[]): [UserEntry, AnswerEntry] {
    const { seq, at, mail, messageId: id = `message-${seq}`, refused } = event;
    const { turn } = this.state.tally;
    const answer: AnswerEntry = { role: 'assistant', id: `answer-${seq}`, at, turn, steps: [], text: '' };
    const isEarly = mail || this.wasWaiting() || this.state.calls.open.length > 0;
    return [
      { role: 'user', id, at, content, isEarly, answer, ...(refused !== undefined && { refused: true }) },
      answer,
    ];
  }

  private addMessage(event: RunEvent & StoredMessage, content: Part[]): void {
    const { seq, mail } = event;
    const [message, answer] = this.makeEntries(event, content);
    this.entries.push(message, answer);
    this.unheard.push({ seq, answer });
    if (mail && this.state.inbox.at(-1)?.seq === seq) return;
    // While a person has taken over, the run stores a message and does not move. Its wait goes under that message.
    const ending = this.state.status === 'waiting' ? this.ending : undefined;
    if (ending) Object.assign(this.answer, { text: '', outcome: undefined });
    this.work.placeWaiting();
    this.turnToUnheard();
    if (!ending) return;
    this.ending = ending;
    answer.outcome = ending.outcome;
  }

  /** The run goes on as if the message had not come. So unless it waits, the refusal goes before the answer in hand. */
  private addRefusal(event: EventOf<'message_queued'>, text: string): void {
    const { seq, at, content } = event;
    if (this.state.status === 'waiting') {
      this.addMessage(event, content);
      this.work.addMessage(text, { id: `refusal-${seq}`, at });
      return;
    }
    const [message, answer] = this.makeEntries(event, content);
    const reason = {
      code: 'guardrail',
      message: reasonForOwner('guardrail', localeOfRun(this.state)),
      recoverable: true,
    };
    Object.assign(answer, { text, outcome: { status: 'stopped', reason, changes: [], doubts: [], pending: [] } });
    this.entries.splice(this.placeOf(this.answer.id), 0, { ...message, isEarly: true }, answer);
  }

  private wasWaiting(): boolean {
    const { status, reason } = this.ending?.outcome ?? {};
    return status === 'waiting' && reason?.code !== 'question';
  }

  /** Moves on by so many answers. The one that is left keeps its ending, unless that only said what the run waited for. */
  private turnToUnheard(count = this.unheard.length): void {
    const next = this.unheard.splice(0, count).at(-1);
    if (!next) return;
    const { text, outcome } = this.ending ?? {};
    if (outcome && !this.wasWaiting()) Object.assign(this.answer, { text, outcome: { ...outcome, pending: [] } });
    this.ending = undefined;
    this.answer = next.answer;
    this.work.beginAnswer(next.answer.steps);
  }

  /** If the run stays halted, its ending goes under the last message. Otherwise it is the answer to the one before. */
  private addEnding({ at }: EventOf<'halted'>): void {
    const goesOn = this.isBusy;
    if (!goesOn) this.turnToUnheard();
    const { answer, status, reason, changes, doubts, pending, output } = visibleOutcome(buildOutcome(this.state));
    const outcome = { status, reason, changes, doubts, pending, ...(output !== undefined && { output }) };
    this.ending = { text: answer, sharesStep: this.work.endsWithThought, outcome };
    // The halt after a refused message repeats the refusal.
    const { message, text } = this.answer.steps.at(-1) ?? {};
    Object.assign(this.answer, this.ending, { at }, message && text === answer && { text: '' });
    if (goesOn) this.turnToUnheard(1);
  }

  private correct(event: EventOf<'call_corrected'>): void {
    const calls = this.entries.flatMap((entry) =>
      entry.role === 'user' ? [] : entry.steps.flatMap(({ calls }) => calls),
    );
    const call = calls.findLast(({ id }) => id === event.call);
    if (call) call.result = { ok: event.ok, content: visibleResult(event, this.state) };
  }

  private addReply(event: EventOf<'input_received'>): void {
    const { answer, content, messageId } = event;
    // One message may answer several questions.
    const isShown = messageId !== undefined && this.entries.at(-2)?.id === messageId;
    if (answer !== undefined && !isShown) this.addMessage(event, content ?? parts(answer));
  }
}
