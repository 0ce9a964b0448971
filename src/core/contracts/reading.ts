import type { Change } from './outcome.js';
import type { Effect } from './tool.js';

export const ENDINGS = ['done', 'asks', 'declined', 'failed', 'continues', 'claims', 'skips'] as const;

/**
 * How an answer ends its turn.
 * - `done`: it gives or reports all that was asked.
 * - `asks`: it needs the user's reply.
 * - `declined`: it says that the request is not allowed.
 * - `failed`: it says that all or part could not be done.
 * - `continues`: it announces a next step, writes a call as text, or is no answer.
 * - `claims`: it reports a change that no call made.
 * - `skips`: it leaves a part neither done nor mentioned.
 */
export type Ending = (typeof ENDINGS)[number];

/** What a reader made of an answer. It does not say whether the answer is right. */
export interface Reading {
  ending: Ending;
  /** What is claimed or skipped. If it quotes a claim, the sentences before that claim are still shown to the user. */
  about?: string;
  /** The ids of failed changes whose purpose a later change served. */
  madeUpFor?: string[];
  /** The ids of the listed goals that the answer does not meet, if it meets the others. */
  unmet?: string[];
  /** With `continues` or `claims`: this may be a misreading, so a change that follows the note needs a person's approval. */
  unsure?: true;
}

/** A call as a reader gets it. A read that succeeded is `made` too. */
export interface ReaderCall extends Change {
  /** Absent in another framework's run, if nothing says what the tool does. */
  effect?: Effect;
  /** The result, or its two ends. */
  result: string;
  /** It is a change from an earlier turn, which the answer may speak of. */
  earlier?: true;
}

export interface ReaderInput {
  /** The turn's task, followed by the questions that the model asked and the user's replies. */
  request: string;
  calls: ReaderCall[];
  answer: string;
  /** The listed and planned goals that are still open and have no check. */
  goals: { id: string; text: string }[];
}

/** One that throws, or gives no valid reading in time, leaves the facts to decide. */
export type Reader = (input: ReaderInput & { signal: AbortSignal }) => Reading | Promise<Reading>;
