import type { Part } from './model.js';
import type { Outcome } from './outcome.js';

/** How the work behind an answer ended, or what it waits for. */
export type AnswerOutcome = Pick<Outcome, 'status' | 'reason' | 'changes' | 'doubts' | 'pending' | 'output'>;

/** One message of the conversation as a user sees it. */
export interface ConversationMessage {
  /** A user's message keeps the `messageId` that it was sent with. */
  id: string;
  role: 'user' | 'assistant';
  /** A member of staff wrote it, during a hand-over. */
  from?: 'person';
  /** `beforeMessage` refused it. Its `content` is empty, so that it reaches no model as a part of a `history`. */
  refused?: true;
  /** The words alone. An assistant's are its outcome's `answer`. */
  text: string;
  /** The same text, or a list of parts if the message has files. */
  content: string | Part[];
  /** In epoch milliseconds. */
  at: number;
  /** On an answer of this run. A message from the run's `history` has none. */
  outcome?: AnswerOutcome;
}

/** What a model has written so far of its next reply. It is never stored. */
export interface LiveReply {
  /** The number of the run's last event when the reply began. */
  seq: number;
  thought: string;
  text: string;
  /** What it adds to the reply that was published before it. A reader who has that one need not compare the two. */
  added?: { kind: 'thought' | 'text'; text: string };
}

/** Carries live replies from a run's writer to its readers. Neither function may throw or make the caller wait. */
export interface LiveChannel {
  /** Called with the whole reply each time that it changes, and with `undefined` when the writer lets go of the run. */
  publish(runId: string, reply: LiveReply | undefined): void;
  /** Calls back with the reply so far, and then as it changes. Any of these calls may be left out. */
  watch(runId: string, onReply: (reply: LiveReply) => void): () => void;
}
