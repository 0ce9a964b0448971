// Reads the answer out of a reply, and joins it with the model's earlier words that still stand.

import type { Json, JsonObject } from '../../core/base/json.js';
import type { Reading } from '../../core/contracts/reading.js';
import type { Step } from '../../core/log/state.js';
import { type State, turnObservations } from '../../core/log/state.js';
import { listChanges } from './facts/changes.js';
import { saysNothing } from './goals.js';
import { locateQuote } from './quotes.js';
import { drawsOn } from './sources.js';
import { NO_REASON_GIVEN } from './wording.js';

export interface Answer {
  /** The whole answer. */
  text: string;
  /** What this reply wrote. */
  written: string;
  /** What the reply says of goals and output, in the form of `finish`'s arguments. */
  args: JsonObject;
  handoff: string | undefined;
}

/** With `isAlone`, words that were written beside calls are left out, unless the reply has none of its own. */
export function answerIn(state: State, { reply }: Step, isAlone = false): Answer {
  const { draft, shown, holdsDraft, read } = state.turn;
  const args = state.calls.open[0]?.call.args ?? {};
  const written = (answerText(args.answer) || reply.text).trim();
  const beside = isAlone && written ? '' : answerBesideCalls(state, written);
  const pieces = [holdsDraft ? shown : '', beside, written].filter(Boolean);
  // A piece that another holds word for word is said once.
  const isRepeat = (piece: string, place: number): boolean =>
    pieces.some((other, at) =>
      other === piece ? at < place : other.startsWith(piece) || other.endsWith(`\n\n${piece}`),
    );
  const text = pieces.filter((piece, place) => !isRepeat(piece, place)).join('\n\n');
  // A model that gives nothing more keeps to its answer.
  const keepsDraft = !written && args.output === undefined && (read !== undefined || !text);
  return { text: keepsDraft ? draft : text, written, args, handoff: handoffIn(args) };
}

/**
 * Words beside calls usually lead up to them. They belong to the answer if the last reply passes on none of the results
 * that the model had by then, while they do, or while their calls did no work.
 */
function answerBesideCalls(state: State, written: string): string {
  const { aside } = state.turn;
  if (!aside) return '';
  const results = turnObservations(state).filter(({ step, result }) => step < aside.step && result.ok);
  const passesOn = (text: string): boolean => results.some(drawsOn(text, state.turn.task));
  return (!aside.isBesideWork || passesOn(aside.text)) && !passesOn(written) ? aside.text : '';
}

/** Whether an empty reply can be taken to mean "I have said it all". */
export function hasAnswerAlready(state: State): boolean {
  const { draft, read, retries } = state.turn;
  return (
    answerBesideCalls(state, '') !== '' || (draft !== '' && read !== undefined) || (retries > 0 && hasActed(state))
  );
}

/** With a change made, an answer without words still tells the user of that. */
export function hasActed(state: State): boolean {
  return listChanges(state).some(({ state }) => state === 'made');
}

/** The part of an answer that the user may read. It ends before a false claim, or before a call that is written out. */
export function wordsToShow({ config }: State, text: string, reading: Reading | undefined): string {
  if (reading?.ending === 'claims') return sentencesBefore(text, locateQuote(text, reading.about ?? '')?.[0] ?? 0);
  if (reading?.ending !== 'continues') return text;
  const names = config.tools.map(({ name }) => name).join('|');
  const call = text.search(new RegExp(`(?<![\\w.])(?:${names})\\([^)]|:\\s*"(?:${names})"`));
  return call < 0 || !names ? text : sentencesBefore(text, call);
}

function sentencesBefore(text: string, at: number): string {
  const ends = [...text.slice(0, at).matchAll(/[.!?](?=\s)|[。！？]|\n\n/g)];
  return text.slice(0, (ends.at(-1)?.index ?? -1) + 1).trim();
}

function answerText(value: Json | undefined): string {
  return typeof value === 'object' && value !== null ? JSON.stringify(value) : String(value ?? '').trim();
}

function handoffIn({ handoff }: JsonObject): string | undefined {
  if (handoff === true) return NO_REASON_GIVEN;
  return typeof handoff === 'string' && !saysNothing(handoff) ? handoff : undefined;
}
